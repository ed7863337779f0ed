// Ten minutes of work at the default pace. Each step writes for five seconds and then runs a command for one.
import { bash } from '../../__test__/support/chat.js'
import { numbered, play, scripted } from '../lib/answer.js'
import { withContender } from '../lib/contenders.js'
import { amount, targetTable } from '../lib/report.js'

const STEPS = 100
const TOKENS = 25
const TURN_MS = 600_000

export function run() {
  return withContender('balanced', {}, async world => {
    const text = step => numbered({ tokens: TOKENS, from: step * TOKENS })
    const steps = Array.from({ length: STEPS }, (_, step) => ({
      text: text(step),
      tokensPerSecond: 5,
      tools: [bash(`sleep 1 && echo step ${step}`)],
    }))
    const prompt = await scripted(world.model, ...steps, { text: text(STEPS) })
    const [turn] = await play(world, ['oc_owner'], [prompt], TURN_MS)
    return [
      '## A 10-minute turn',
      `One run of ${STEPS} tool calls at the default pace, with text streaming between them. The median lag is ` +
        `${amount(turn.lag, 'ms')}.`,
      targetTable([
        ['Answers not whole, once and in order', 1 - turn.clean, 0, ''],
        ['API calls', turn.calls, 200, ''],
        ['Furthest behind', turn.behind, 10_000, 'ms'],
      ]),
    ].join('\n\n')
  })
}
