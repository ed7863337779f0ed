// The guardian's cost, and how long the bot is deaf around a crash. Memory is read from Linux's /proc.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { openChat } from '../../__test__/support/chat.js'
import { atExitOrSooner } from '../../__test__/support/cleanup.js'
import { cliPath, runCli } from '../../__test__/support/cli.js'
import { procFile } from '../../__test__/support/processes.js'
import { CONNECTED } from '../../__test__/support/world.js'
import { scripted } from '../lib/answer.js'
import { commandMs } from '../lib/commands.js'
import { withContender } from '../lib/contenders.js'
import { fewer, interleaved, now, timed } from '../lib/measure.js'
import { figureTable } from '../lib/report.js'

const SETTLE_MS = 1000
const FIGURES = [
  ['watchingMb', 'Resident memory while it watches', 'MB'],
  ['notice', "`kill -9` of dsh, to the owner's notice", 'ms'],
  ['status', 'Its `/status`', 'ms'],
  ['kept', 'A message, to the reply that it is kept', 'ms'],
  ['onDutyMb', 'Resident memory while it stands in', 'MB'],
  ['cli', '`dsh-lark-rs guardian status`', 'ms'],
  ['back', "dsh's start, to the kept message reaching the model", 'ms'],
]

const residentMb = pid => (Number(procFile(pid, 'status').match(/VmRSS:\s+(\d+)/)[1]) * 1024) / 1e6

async function crashAndReturn({ dsh, model }, owner, pid) {
  await sleep(SETTLE_MS)
  const figures = { watchingMb: residentMb(pid) }
  const killedAt = now()
  await dsh.kill()
  const isNotice = message => message.at > killedAt && /dsh has crashed/.test(message.text)
  figures.notice = (await owner.until(async () => (await owner.botMessages()).find(isNotice))).at - killedAt
  figures.status = await commandMs(owner, '/status', /crashed/)
  const prompt = await scripted(model, 'Done.')
  figures.kept = await commandMs(owner, prompt, /is kept/)
  figures.onDutyMb = residentMb(pid)
  figures.cli = await timed(() => runCli(dsh, ['guardian', 'status']))
  const startedAt = now()
  await dsh.start()
  await dsh.untilStderr(CONNECTED)
  return { ...figures, back: (await model.untilRequest(prompt)).receivedAt - startedAt }
}

export function run({ repeats }) {
  if (process.platform !== 'linux') return '## The guardian\n\nThis scenario needs Linux.'
  return withContender('balanced', {}, async world => {
    const guardian = spawn(cliPath(world.dsh), ['guardian', 'run'], { env: world.dsh.env, stdio: 'ignore' })
    const [exited, end] = [once(guardian, 'exit'), atExitOrSooner(() => guardian.kill('SIGKILL'))]
    try {
      const owner = await openChat(world, { id: 'oc_owner' })
      const results = await interleaved(['ours'], fewer(repeats), () => crashAndReturn(world, owner, guardian.pid))
      return ['## The guardian', figureTable({ ours: '' }, FIGURES, results)].join('\n\n')
    } finally {
      end()
      await exited
    }
  })
}
