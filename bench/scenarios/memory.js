// What a connected, idle bridge adds to dsh's resident memory.
import { setTimeout as sleep } from 'node:timers/promises'
import { pluginRow, startContender } from '../lib/contenders.js'
import { interleaved } from '../lib/measure.js'
import { amount, table, targetTable, withRatio } from '../lib/report.js'

const IDLE_MS = 2000
const PROBE = pluginRow('memory-probe', new URL('../lib/memory-probe.js', import.meta.url))

async function measure(name) {
  const { dsh, close } = await startContender(name, { patch: [PROBE] })
  try {
    await sleep(IDLE_MS)
    process.kill(dsh.pid, 'SIGUSR2')
    const [, bytes] = await dsh.untilStderr(/resident: (\d+) bytes/)
    return { megabytes: bytes / 1e6 }
  } finally {
    await close()
  }
}

export async function run({ repeats }) {
  const { floor, sdk, balanced } = await interleaved(['floor', 'sdk', 'balanced'], repeats, measure)
  const added = contender => contender.megabytes - floor.megabytes
  const rows = [
    ['Resident', ...[floor, sdk, balanced].map(contender => amount(contender.megabytes, 'MB'))],
    ['Over dsh alone', '', amount(added(sdk), 'MB'), withRatio(added(balanced), added(sdk), 'MB')],
  ]
  return [
    '## Idle memory',
    'The dsh process, connected and idle, after a full garbage collection. The ratio is to the SDK.',
    table(['', 'dsh alone', 'Official SDK', 'dsh-lark-rs'], rows),
    targetTable([['Idle memory over dsh alone', added(balanced), 12, 'MB']]),
  ].join('\n\n')
}
