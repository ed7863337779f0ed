// Delegation to the real opencode: our warm process beside a process for each run. Memory is read from Linux's /proc.
import { execFileSync } from 'node:child_process'
import { mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import { atDesk, DESK, DESK_READY, WITHOUT_LARK } from '../../__test__/support/desk.js'
import { procFile, startedBy } from '../../__test__/support/processes.js'
import { until } from '../../__test__/support/until.js'
import { startWorld } from '../../__test__/support/world.js'
import { pluginRow, SIMULATOR } from '../lib/contenders.js'
import { interleaved } from '../lib/measure.js'
import { holdings, PROBE } from '../lib/probe.js'
import { amount, table, targetTable } from '../lib/report.js'

const [OURS, RIVAL] = ['opencode', 'process-per-run']
const AT_ONCE = 8
const WARM_UP_RUNS = 50
const GROWTH_RUNS = 200
/** Two readings of an idle dsh differ by about this much. */
const GROWTH_NOISE_MB = 3
const PATCH = [
  DESK,
  pluginRow('rival', new URL('../rivals/process-per-run.js', import.meta.url)),
  PROBE,
]
const WORLD = {
  profile: 'base',
  opencode: true,
  patch: PATCH,
  ready: DESK_READY,
  env: WITHOUT_LARK,
  feishu: { binary: SIMULATOR },
}

export async function run({ repeats }) {
  if (process.platform !== 'linux') return '## Delegation\n\nThis scenario needs Linux.'
  const world = await startWorld(WORLD)
  try {
    await world.model.script('quick task', 'Done.')
    const known = repository(world)
    // The very first start sets up opencode's database, which is nobody's to pay for.
    await delegate(world, RIVAL, known)
    // The rival goes first, since our process stays.
    const crowded = { [RIVAL]: await manyAtOnce(world, RIVAL), [OURS]: await manyAtOnce(world, OURS) }
    await delegate(world, OURS, known)
    const times = await interleaved([OURS, RIVAL], repeats, async provider => ({
      known: await delegate(world, provider, known),
      fresh: await delegate(world, provider, repository(world)),
    }))
    return report(times, crowded, await growth(world, known))
  } finally {
    await world.close()
  }
}

function repository({ dsh }) {
  const directory = mkdtempSync(join(dsh.dir, 'project-'))
  execFileSync('git', ['init', '--quiet', directory])
  return directory
}

/** Gives the milliseconds from the provider's start to its result. Each directory has one parent session. */
async function delegate({ dsh }, provider, directory, task = 'quick task') {
  const session = directory.split('/').at(-1)
  const { text, diagnostic, ms } = await atDesk(dsh, 'delegate', { provider, task, directory, session })
  if (!text.startsWith('Done.')) throw new Error(`${provider} did not answer: ${diagnostic}`)
  return ms
}

/** The PSS in MB of all opencode processes, while each run waits for its model. */
async function manyAtOnce(world, provider) {
  const { dsh, model } = world
  await until(() => startedBy(dsh).length === 0, 'earlier processes to end')
  const task = `held task of ${provider}`
  await model.script(task, { text: ['Done', { gate: provider }, '.'] })
  const runs = Promise.all(Array.from({ length: AT_ONCE }, () => delegate(world, provider, repository(world), task)))
  await Promise.race([runs, model.untilRequest(task, (_, index) => index === AT_ONCE - 1)])
  const kilobytes = startedBy(dsh).map(pid => Number(procFile(pid, 'smaps_rollup').match(/^Pss: +(\d+)/m)?.[1] ?? 0))
  await model.release(provider)
  await runs
  return (kilobytes.reduce((sum, size) => sum + size) * 1024) / 1e6
}

/** How many MB dsh, with the addon in it, grows by. */
async function growth(world, directory) {
  async function residentAfter(runs) {
    for (let done = 0; done < runs; done++) await delegate(world, OURS, directory)
    return (await holdings(world.dsh)).residentMb
  }
  const before = await residentAfter(WARM_UP_RUNS)
  return (await residentAfter(GROWTH_RUNS)) - before
}

function report({ [OURS]: ours, [RIVAL]: rival }, crowded, grown) {
  const gain = (theirs, own) => `${(theirs / own).toFixed(1)}×`
  const row = (label, theirs, own, unit) => [label, amount(theirs, unit), amount(own, unit), gain(theirs, own)]
  return [
    '## Delegation to opencode',
    "The real opencode with a model that answers at once, timed from the provider's start to its result. Ours runs " +
      'guarded, as for a workspace-write parent. Memory is measured once, with each run in a directory of its own.',
    table(
      ['', 'A process for each run', 'dsh-lark-rs', 'Gain'],
      [
        row('Repeat in a known directory', rival.known, ours.known, 'ms'),
        row('Repeat in a new directory', rival.fresh, ours.fresh, 'ms'),
        row(`${AT_ONCE} at once (PSS)`, crowded[RIVAL], crowded[OURS], 'MB'),
      ],
    ),
    targetTable([
      ['10 times faster in a known directory', ours.known, rival.known / 10, 'ms'],
      ['4 times faster in a new directory', ours.fresh, rival.fresh / 4, 'ms'],
      [`${AT_ONCE} at once in a third of the memory`, crowded[OURS], crowded[RIVAL] / 3, 'MB'],
      [`No growth of dsh over ${GROWTH_RUNS} runs, with ${GROWTH_NOISE_MB} MB for noise`, grown, GROWTH_NOISE_MB, 'MB'],
    ]),
  ].join('\n\n')
}
