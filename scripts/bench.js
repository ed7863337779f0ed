// Runs `bench/scenarios/<name>.js`, or all of them. A scenario exports `run({repeats})`, which gives Markdown.
// The report goes to stdout and the progress to stderr.
import { readdirSync } from 'node:fs'
import { availableParallelism, cpus } from 'node:os'
import { basename } from 'node:path'
import { parseArgs } from 'node:util'
import { fail } from './lib/checkout.js'
import { buildDebug, buildRelease } from './lib/native.js'

const scenarioDir = new URL('../bench/scenarios/', import.meta.url)
const known = readdirSync(scenarioDir).map(file => basename(file, '.js'))
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { debug: { type: 'boolean' }, repeats: { type: 'string', default: '5' } },
})
const repeats = Number(values.repeats)
if (!Number.isInteger(repeats) || repeats < 1) fail('--repeats takes a whole number from 1')
const unknown = positionals.find(name => !known.includes(name))
if (unknown) fail(`There is no scenario "${unknown}". There are: ${known.join(', ')}`)

await buildDebug()
if (!values.debug) await buildRelease()

console.log(
  `${values.debug ? 'Debug' : 'Release'} addon, Node ${process.versions.node}, ${availableParallelism()} cores of ` +
    `${cpus()[0].model}. Medians of ${repeats} interleaved runs against the simulator.`,
)
for (const name of positionals.length > 0 ? positionals : known) {
  const scenario = await import(new URL(`${name}.js`, scenarioDir).href)
  console.log(`\n${await scenario.run({ repeats })}`)
}
