// What a turn's snapshot costs in a large repository, beside `git status`, and how a very large change fares.
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { openChat } from '../../__test__/support/chat.js'
import { commandMs } from '../lib/commands.js'
import { CHEAP_TOOL } from '../lib/conditions.js'
import { startContender } from '../lib/contenders.js'
import { interleaved, timed } from '../lib/measure.js'
import { amount, table, targetTable, withRatio } from '../lib/report.js'
import { repository } from '../lib/repository.js'

const FILES = 50_000
const CHANGED = 10
const MANY = 5000
const SLOW_MS = 120_000
/** Git reads every file again whose time is within a second of its index's. */
const SETTLE_MS = 1100

export async function run({ repeats }) {
  const world = await startContender('frugal')
  try {
    const { model, dsh } = world
    const dir = join(dsh.dir, 'large')
    const { change, git } = repository(dir, FILES)
    const status = () => git('--no-optional-locks', 'status', '--porcelain')
    const [plain, tracked] = [await openChat(world), await openChat(world)]
    await Promise.all([tracked.command(`/cd ${dir}`), sleep(SETTLE_MS)])
    git('status')
    let turns = 0

    /** From the model's tool call to the request that carries its result. `meanwhile` is the turn's work. */
    async function toolDelay(chat, meanwhile = () => {}) {
      const prompt = `turn ${++turns}.`
      await model.script(prompt, { tools: [CHEAP_TOOL] }, { gate: prompt, text: 'Done.' })
      const sent = await chat.say(prompt)
      await model.reached(prompt)
      meanwhile()
      await model.release(prompt)
      await chat.finished(sent, SLOW_MS)
      const [call, result] = await model.requests(prompt)
      return result.receivedAt - call.deltas.at(-1).at
    }

    await toolDelay(plain)
    const first = await toolDelay(tracked)
    const contenders = { status: () => timed(status), plain: () => toolDelay(plain), tracked: () => toolDelay(tracked) }
    const medians = await interleaved(Object.keys(contenders), repeats, async name => {
      change(CHANGED)
      return { ms: await contenders[name]() }
    })
    const [floor, snapshot] = [medians.status.ms, medians.tracked.ms - medians.plain.ms]

    let changedAt = 0
    await toolDelay(tracked, () => {
      change(MANY)
      changedAt = performance.now()
    })
    await tracked.sees(new RegExp(`${MANY} files changed`))
    const summary = performance.now() - changedAt
    const diff = await commandMs(tracked, '/diff', it => it.type === 'file')
    const undo = await commandMs(tracked, '/undo', /^Undone/)

    const rows = [
      [`\`git status\`, ${CHANGED} files changed`, amount(floor, 'ms')],
      [`A snapshot, ${CHANGED} files changed`, withRatio(snapshot, floor, 'ms')],
      ['The first snapshot (one run)', amount(first - medians.plain.ms, 'ms')],
      [`The summary of ${MANY} changed files (one run)`, amount(summary, 'ms')],
      ['Their `/diff` (one run)', amount(diff, 'ms')],
      ['Their `/undo` (one run)', amount(undo, 'ms')],
    ]
    return [
      '## Snapshots',
      `A repository of ${FILES} files. A snapshot costs what it adds to a turn's first tool call.`,
      table(['', 'Time'], rows),
      targetTable([['A snapshot, over `git status`', snapshot / floor, 3, '×']]),
    ].join('\n\n')
  } finally {
    await world.close()
  }
}
