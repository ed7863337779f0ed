// What the plugin costs a session that has nothing to do with Lark.
import { atDesk, DESK } from '../../__test__/support/desk.js'
import { numbered, scripted } from '../lib/answer.js'
import { CHEAP_TOOL } from '../lib/conditions.js'
import { withContender } from '../lib/contenders.js'
import { interleaved, timed } from '../lib/measure.js'
import { figureTable } from '../lib/report.js'

const TOKENS = 10_000
const TOOL_CALLS = 100
const COLUMNS = { floor: 'dsh alone', ours: 'With dsh-lark-rs' }
const FIGURES = [
  ['tokensMs', `A turn of ${TOKENS} tokens`, 'ms'],
  ['toolsMs', `A turn of ${TOOL_CALLS} tool calls`, 'ms'],
]

async function measure({ dsh, model, workspace }) {
  async function turn(...steps) {
    const text = await scripted(model, ...steps)
    return timed(() => atDesk(dsh, 'say', { text, directory: workspace }))
  }
  return {
    tokensMs: await turn({ text: numbered({ tokens: TOKENS }) }),
    toolsMs: await turn({ tools: Array.from({ length: TOOL_CALLS }, () => CHEAP_TOOL) }, 'Done.'),
  }
}

export function run({ repeats }) {
  return withContender('floor', {}, floor =>
    withContender('balanced', { patch: [DESK] }, async ours => {
      const worlds = { floor, ours }
      for (const world of [floor, ours]) await measure(world)
      return [
        '## Sessions that are not ours',
        'Turns typed in dsh itself, with a model and a tool that answer at once.',
        figureTable(COLUMNS, FIGURES, await interleaved(Object.keys(worlds), repeats, name => measure(worlds[name]))),
      ].join('\n\n')
    }),
  )
}
