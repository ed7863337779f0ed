// What a bridge adds to dsh before anyone writes to it: boot time, memory and files.
import { globSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fixture } from '../../scripts/lib/checkout.js'
import { withContenders } from '../lib/contenders.js'
import { interleaved, timed } from '../lib/measure.js'
import { holdings } from '../lib/probe.js'
import { amount, figureTable, targetTable } from '../lib/report.js'

const IDLE_MS = 2000
const COLUMNS = { floor: 'dsh alone', sdk: 'Official SDK', balanced: 'dsh-lark-rs' }
const NAMES = Object.keys(COLUMNS)
const FIGURES = [
  ['bootMs', 'Start to serving and connected', 'ms'],
  ['residentMb', 'Resident memory, idle', 'MB'],
  ['untrimmedMb', 'The same, with the free pages that malloc keeps', 'MB'],
]

/** The directories of a package and of all that it needs at run time. */
function packagesOf(dir, found = new Set()) {
  const real = realpathSync(dir)
  if (found.has(real)) return found
  found.add(real)
  const { dependencies = {} } = JSON.parse(readFileSync(join(real, 'package.json'), 'utf8'))
  const { resolve } = createRequire(join(real, 'package.json'))
  for (const name of Object.keys(dependencies)) {
    const places = resolve.paths(`${name}/package.json`).map(modules => join(modules, name))
    packagesOf(places.find(place => statSync(place, { throwIfNoEntry: false })), found)
  }
  return found
}

function installed(dir) {
  const packages = [...packagesOf(dir)]
  const filesIn = cwd => globSync('**', { cwd, exclude: ['node_modules'] }).map(path => statSync(join(cwd, path)))
  const files = packages.flatMap(filesIn)
  return { packages: packages.length, megabytes: files.reduce((sum, it) => sum + (it.isFile() ? it.size : 0), 0) / 1e6 }
}

async function boot({ dsh, restart }) {
  const bootMs = await timed(restart)
  await sleep(IDLE_MS)
  const { residentMb, untrimmedMb } = await holdings(dsh)
  await dsh.stop()
  return { bootMs, residentMb, untrimmedMb }
}

export function run({ repeats }) {
  return withContenders(NAMES, { start: false }, async worlds => {
    // The first start sets up the profile.
    for (const name of NAMES) await boot(worlds[name])
    const results = await interleaved(NAMES, 2 * repeats, name => boot(worlds[name]))
    const added = (name, figure) => results[name][figure] - results.floor[figure]
    const theirs = installed(join(fixture, 'node_modules/@larksuiteoapi/node-sdk'))
    const ours = installed(worlds.balanced.dsh.pluginDir)
    return [
      '## Boot, memory and size',
      `Medians of ${2 * repeats} starts. Memory is read after a full garbage collection. The SDK installs ` +
        `${amount(theirs.megabytes, 'MB')} in ${theirs.packages} packages.`,
      figureTable(COLUMNS, FIGURES, results),
      targetTable([
        ["Time added to the boot, half of the SDK's", added('balanced', 'bootMs'), added('sdk', 'bootMs') / 2, 'ms'],
        ['Idle memory over dsh alone', added('balanced', 'residentMb'), 12, 'MB'],
        ["The same, with malloc's free pages", added('balanced', 'untrimmedMb'), 12, 'MB'],
        ['Installed size', ours.megabytes, 15, 'MB'],
        ['Installed packages', ours.packages, 2, ''],
      ]),
    ].join('\n\n')
  })
}
