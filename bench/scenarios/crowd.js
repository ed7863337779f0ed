// A hundred chats ask at the same moment.
import { answerAtDesk, answerIn, USUAL } from '../lib/answer.js'
import { withContender } from '../lib/contenders.js'
import { interleaved, median } from '../lib/measure.js'
import { withCost } from '../lib/probe.js'
import { amount, figureTable, targetTable } from '../lib/report.js'

const CHATS = 100
const GREETING = { ...USUAL, tokens: 5 }
/** Long enough for every card to wait its turn for progress several times. */
const SLOW = { ...USUAL, tokensPerSecond: 16 }
const RUNS = {
  floor: ['floor', 'documented', USUAL],
  sdk: ['sdk', 'documented', USUAL],
  ours: ['balanced', 'documented', USUAL],
  harsh: ['balanced', 'harsh', SLOW],
}
const COLUMNS = { sdk: 'Official SDK', ours: '`balanced`', harsh: '`balanced`, harshest limits, 25 s answers' }
const FIGURES = [
  ['clean', 'Clean answers', ''],
  ['refused', 'Refused calls', ''],
  ['calls', 'API calls', ''],
  ['lag', 'Median token lag', 'ms'],
  ['behind', 'Furthest behind, of the clean answers', 'ms'],
  ['cpuMs', 'Processor time of dsh', 'ms'],
  ['workMs', "The same, without V8's helper threads", 'ms'],
]

function measure(label) {
  const [name, limits, shape] = RUNS[label]
  return withContender(name, { feishu: { limits } }, async world => {
    const open = async (_, n) => (name === 'floor' ? `desk-${n}` : world.feishu.newChat())
    const chats = await Promise.all(Array.from({ length: CHATS }, open))
    const answer = (some, it) =>
      name === 'floor' ? answerAtDesk(world, it, some) : answerIn(world, some, it).then(sum)
    await answer(chats, GREETING)
    const callsBefore = (await world.feishu.calls()).length
    const figures = await withCost(world.dsh, () => answer(chats, shape))
    const calls = (await world.feishu.calls()).slice(callsBefore)
    // Garbage collection varies between equal runs by more than a bridge takes.
    const workMs = figures.cpuMs - figures.v8Ms
    return { ...figures, workMs, calls: calls.length, refused: calls.filter(call => call.code !== 0).length }
  })
}

function sum(answers) {
  const clean = answers.filter(answer => answer.clean)
  return { clean: clean.length, lag: median(clean.map(it => it.lag)), behind: Math.max(...clean.map(it => it.behind)) }
}

export async function run({ repeats }) {
  const results = await interleaved(Object.keys(RUNS), repeats, measure)
  const { floor, sdk, ours, harsh } = results
  const each = ({ workMs, clean }) => (workMs - floor.workMs) / clean
  return [
    `## ${CHATS} chats at once`,
    'Each gets the 8 s answer in an open session. A clean answer has every word once and in order, and no card ' +
      `left streaming. dsh alone takes ${amount(floor.cpuMs, 'ms')} of processor time for the same turns, or ` +
      `${amount(floor.workMs, 'ms')} without V8's helper threads, which the target leaves out.`,
    figureTable(COLUMNS, FIGURES, results),
    targetTable([
      ['Harshest limits: answers that are not clean', CHATS - harsh.clean, 0, ''],
      ['Harshest limits: refused calls', harsh.refused, 0, ''],
      ['Harshest limits: furthest behind', harsh.behind, 10_000, 'ms'],
      ["Processor time over dsh alone for each clean answer, a fifth of the SDK's", each(ours), each(sdk) / 5, 'ms'],
    ]),
  ].join('\n\n')
}
