// One 8-second answer: each of our paces beside the official SDK.
import { answerAtDesk, measureAnswer, USUAL } from '../lib/answer.js'
import { ROUND_TRIP_MS } from '../lib/conditions.js'
import { withContenders } from '../lib/contenders.js'
import { interleaved } from '../lib/measure.js'
import { amount, table, targetTable, withRatio } from '../lib/report.js'

const PACES = ['balanced', 'smooth', 'frugal']
const NAMES = ['floor', 'sdk', ...PACES]
const FIGURES = [
  ['firstFeedback', 'First feedback', 'ms'],
  ['firstText', 'First text', 'ms'],
  ['calls', 'API calls', ''],
  ['lag', 'Median token lag', 'ms'],
  ['finish', 'Last token to finished card', 'ms'],
  ['kilobytes', 'Sent', 'kB'],
]

export function run({ repeats }) {
  return withContenders(NAMES, {}, async worlds => {
    for (const name of NAMES) await measure(name, worlds[name], { ...USUAL, tokens: 20 })
    return report(await interleaved(NAMES, repeats, name => measure(name, worlds[name])))
  })
}

/** A hiccup of the machine can push the SDK over the rate limit. It gets more tries; we get none. */
async function measure(name, world, shape = USUAL, tries = name === 'sdk' ? 3 : 1) {
  if (name === 'floor') return answerAtDesk(world, { ...shape, tokens: 20 })
  const figures = await measureAnswer(world, shape)
  if (figures.clean) return figures
  if (tries === 1) throw new Error(`${name} did not deliver the answer`)
  return measure(name, world, shape, tries - 1)
}

function report(results) {
  const { floor, sdk, balanced, smooth, frugal } = results
  const soonestText = floor.firstToken + ROUND_TRIP_MS
  const rows = FIGURES.map(([figure, label, unit]) => [
    label,
    amount(sdk[figure], unit),
    ...PACES.map(pace => withRatio(results[pace][figure], sdk[figure], unit)),
  ])
  return [
    '## One streamed answer',
    `${USUAL.tokens} tokens at ${USUAL.tokensPerSecond} a second, the first after ${USUAL.firstTokenMs} ms, in a ` +
      'session that is already open. Lag runs from the model sending a token to Lark accepting it. Ratios are to the ' +
      `SDK. The floor of feedback is one round trip; that of text is dsh alone and one round trip, ` +
      `${amount(soonestText, 'ms')}.`,
    table(['', 'Official SDK', ...PACES.map(pace => `\`${pace}\``)], rows),
    targetTable([
      ['`balanced`: first feedback within 1.25 times the floor', balanced.firstFeedback, 1.25 * ROUND_TRIP_MS, 'ms'],
      ['`balanced`: first text within 1.1 times the floor', balanced.firstText, 1.1 * soonestText, 'ms'],
      ["`balanced`: first text within 5% of the SDK's", balanced.firstText, 1.05 * sdk.firstText, 'ms'],
      ["`balanced`: 28 calls, and a third of the SDK's", balanced.calls, Math.min(28, sdk.calls / 3), ''],
      ['`balanced`: median lag', balanced.lag, 250, 'ms'],
      ["`smooth`: median lag within 10% of the SDK's", smooth.lag, 1.1 * sdk.lag, 'ms'],
      ["`smooth`: calls within 10% of the SDK's", smooth.calls, 1.1 * sdk.calls, ''],
      ["`smooth`: finished card in half the SDK's time", smooth.finish, sdk.finish / 2, 'ms'],
      ['`frugal`: calls', frugal.calls, 3, ''],
    ]),
  ].join('\n\n')
}
