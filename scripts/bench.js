// Runs `bench/scenarios/<name>.js`, or all but the slow ones. A scenario exports `run({repeats})`, which gives
// Markdown. The report goes to stdout and the progress to stderr.
import { readdirSync } from 'node:fs'
import { availableParallelism, cpus } from 'node:os'
import { basename } from 'node:path'
import { parseArgs } from 'node:util'
import { fail } from './lib/checkout.js'
import { buildRelease, cargo } from './lib/native.js'

/** Each takes over ten minutes, and runs only when it is named. */
const SLOW = ['long-turn', 'soak']

const scenarioDir = new URL('../bench/scenarios/', import.meta.url)
const known = readdirSync(scenarioDir).map(file => basename(file, '.js'))
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { repeats: { type: 'string', default: '5' } },
})
const repeats = Number(values.repeats)
if (!Number.isInteger(repeats) || repeats < 1) fail('--repeats takes a whole number from 1')
const unknown = positionals.find(name => !known.includes(name))
if (unknown) fail(`There is no scenario "${unknown}". There are: ${known.join(', ')}`)

await buildRelease()
// A debug build of the simulator would add milliseconds to every call.
cargo(['build', '--release', '--package', 'sim'], 'release')

console.log(
  `Release build, Node ${process.versions.node}, ${availableParallelism()} cores of ` +
    `${cpus()[0].model}. Against the simulator, with ${repeats} repeats.`,
)
for (const name of positionals.length > 0 ? positionals : known.filter(it => !SLOW.includes(it))) {
  const scenario = await import(new URL(`${name}.js`, scenarioDir).href)
  console.log(`\n${await scenario.run({ repeats })}`)
}
