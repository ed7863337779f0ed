// From a command's arrival to its reply leaving, with 1,000 stored sessions.
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { isFinished, openChat } from '../../__test__/support/chat.js'
import { until } from '../../__test__/support/until.js'
import { commandMs, PAUSE_MS } from '../lib/commands.js'
import { startContender } from '../lib/contenders.js'
import { median } from '../lib/measure.js'
import { amount, table, targetTable } from '../lib/report.js'

const SESSIONS = 1000
const LIMIT_MS = 20
const SETUP_MS = 600_000

/** Each step is `[command, what its reply must say]`. In this order they leave the chat as they found it. */
const round = session => [
  ['/help', /From dsh/],
  ['/status', /Idle/],
  ['/ps', /Nothing is running/],
  ['/stop', /Nothing is running/],
  ['/timeout 10', /10 min/],
  ['/config', /Pace/],
  ['/config pace balanced', /Pace/],
  ['/model', /Now/],
  ['/model flash', /next step/],
  ['/permission', /workspace-write/],
  ['/stauts', /Did you mean/],
  ['/ws save bench', /Saved/],
  ['/ws', /bench/],
  ['/resume', /The latest 8 of 1\d\d\d/],
  ['/resume task 999', /Stored task 999/],
  ['/fork', /Forked/],
  ['/cd ~/other', /Workspace changed/],
  ['/ws use bench', /Back in/],
  ['/new', /new session/],
  [`/resume ${session}`, /resumed/, '/resume <id>'],
]

export async function run({ repeats }) {
  const world = await startContender('balanced', { feishu: { roundTripMs: 0, rateLimits: false } })
  try {
    await storeSessions(world)
    const chat = await openChat(world)
    const listed = async () => (await chat.command('/resume')).text.includes(`of ${SESSIONS}.`)
    await until(() => sleep(PAUSE_MS).then(listed), 'the sessions to be listed', SETUP_MS)
    await world.model.script('warm up', 'Ready.')
    const samples = new Map()
    const wakings = []
    for (let count = 0; count < repeats; count++) {
      const { at: askedAt } = await chat.say('warm up')
      const { sessionId, receivedAt } = await world.model.untilRequest('warm up', (_, index) => index === count)
      await chat.until(async () => isFinished((await chat.botMessages()).at(-1)))
      wakings.push(receivedAt - askedAt)
      for (const [command, expected, label = command] of round(sessionId)) {
        samples.set(label, [...(samples.get(label) ?? []), await commandMs(chat, command, expected)])
      }
    }
    return report([...samples].map(([label, times]) => [label, median(times)]), median(wakings))
  } finally {
    await world.close()
  }
}

async function storeSessions({ dsh, workspace, restart }) {
  mkdirSync(join(dsh.env.HOME, 'other'))
  const name = new URL('../lib/stored-sessions.js', import.meta.url).href
  dsh.patch([{ insert: [{ id: 'stored-sessions', name, config: { count: SESSIONS, cwd: workspace } }] }])
  // Without a Lark app the plugin does not see them being made, and has to find them at its next start.
  const appId = dsh.env.DSH_LARK_APP_ID
  await dsh.restart({ DSH_LARK_APP_ID: undefined })
  await until(() => dsh.stderr.includes('stored-sessions: done'), () => `the sessions: ${dsh.stderr}`, SETUP_MS)
  await dsh.stop()
  dsh.patch([])
  await restart({ DSH_LARK_APP_ID: appId })
}

function report(medians, waking) {
  const [slowest, time] = medians.reduce((a, b) => (b[1] > a[1] ? b : a))
  return [
    '## Commands',
    `From the simulator sending a command to it receiving the reply, with ${SESSIONS} stored sessions and no network ` +
      "delay. The times include storing the command and its reply, and dsh's share of the work.",
    table(['Command', 'Reply after'], medians.map(([label, ms]) => [`\`${label}\``, amount(ms, 'ms')])),
    `The first message to a session that dsh has put away reaches the model after ${amount(waking, 'ms')}.`,
    targetTable([[`The slowest command, \`${slowest}\``, time, LIMIT_MS, 'ms']]),
  ].join('\n\n')
}
