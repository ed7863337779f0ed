// A streamed answer that is several cards long.
import { measureAnswer } from '../lib/answer.js'
import { withContender } from '../lib/contenders.js'
import { fewer, interleaved } from '../lib/measure.js'
import { figureTable, targetTable } from '../lib/report.js'

const SHAPE = { tokens: 2000, tokenBytes: 50, tokensInParagraph: 5, tokensPerSecond: 200, firstTokenMs: 300 }
const COLUMNS = { sdk: 'Official SDK', balanced: '`balanced`', smooth: '`smooth`' }
const FIGURES = [
  ['arrived', 'Text that arrives', '%'],
  ['kilobytes', 'Sent', 'kB'],
  ['calls', 'API calls', ''],
  ['refused', 'Refused calls', ''],
]

export async function run({ repeats }) {
  const measure = name => withContender(name, {}, world => measureAnswer(world, SHAPE))
  const results = await interleaved(Object.keys(COLUMNS), fewer(repeats), measure)
  return [
    '## A 100 KB answer',
    `Paragraphs of 250 bytes, streamed in ${SHAPE.tokens / SHAPE.tokensPerSecond} s.`,
    figureTable(COLUMNS, FIGURES, results),
    targetTable(
      ['balanced', 'smooth'].flatMap(pace => [
        [`\`${pace}\`: answers not whole, once and in order`, 1 - results[pace].clean, 0, ''],
        [`\`${pace}\`: sent`, results[pace].kilobytes, 1000, 'kB'],
      ]),
    ),
  ].join('\n\n')
}
