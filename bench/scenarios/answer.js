// One 8-second answer: each of our paces beside the official SDK.
import { measureAnswer } from '../lib/answer.js'
import { ROUND_TRIP_MS } from '../lib/conditions.js'
import { startContender } from '../lib/contenders.js'
import { interleaved } from '../lib/measure.js'
import { amount, table, targetTable, withRatio } from '../lib/report.js'

const ANSWER = { tokens: 400, tokensPerSecond: 50, firstTokenMs: 300 }
const PACES = ['balanced', 'smooth', 'frugal']
const FIGURES = [
  ['firstFeedback', 'First feedback', 'ms'],
  ['firstText', 'First text', 'ms'],
  ['calls', 'API calls', ''],
  ['lag', 'Median token lag', 'ms'],
  ['finish', 'Last token to finished card', 'ms'],
  ['kilobytes', 'Sent', 'kB'],
]

export async function run({ repeats }) {
  const worlds = new Map()
  try {
    for (const name of ['sdk', ...PACES]) {
      worlds.set(name, await startContender(name))
      await measure(name, worlds.get(name), { ...ANSWER, tokens: 20 })
    }
    return report(await interleaved([...worlds.keys()], repeats, name => measure(name, worlds.get(name))))
  } finally {
    await Promise.all([...worlds.values()].map(world => world.close()))
  }
}

/** A hiccup of the machine can push the SDK over the rate limit. It gets more tries; we get none. */
async function measure(name, world, answer = ANSWER, tries = name === 'sdk' ? 3 : 1) {
  try {
    return await measureAnswer(world, answer)
  } catch (error) {
    if (tries === 1) throw error
    console.error(`  ${name} did not deliver the answer, and tries again`)
    return measure(name, world, answer, tries - 1)
  }
}

function report(results) {
  const { sdk, balanced } = results
  const rows = FIGURES.map(([figure, label, unit]) => [
    label,
    amount(sdk[figure], unit),
    ...PACES.map(pace => withRatio(results[pace][figure], sdk[figure], unit)),
  ])
  const targets = [
    ['First feedback within 1.5 round trips', balanced.firstFeedback, 1.5 * ROUND_TRIP_MS, 'ms'],
    ["First text no later than the SDK's, with 5% for noise", balanced.firstText, 1.05 * sdk.firstText, 'ms'],
    ["At most a third of the SDK's calls", balanced.calls, sdk.calls / 3, ''],
    ['Median token lag', balanced.lag, 250, 'ms'],
  ]
  return [
    '## One streamed answer',
    `${ANSWER.tokens} tokens at ${ANSWER.tokensPerSecond} a second, the first after ${ANSWER.firstTokenMs} ms, in a ` +
      `session that is already open. Documented limits, ${ROUND_TRIP_MS} ms round trip. Ratios are to the SDK.`,
    table(['', 'Official SDK', ...PACES.map(pace => `\`${pace}\``)], rows),
    "The SDK is fed text just inside a card's 10 calls a second, since it gives a card up at its first refusal. Its " +
      'time to the finished card includes waiting for room under that limit.',
    'Targets for the default pace, `balanced`:',
    targetTable(targets),
  ].join('\n\n')
}
