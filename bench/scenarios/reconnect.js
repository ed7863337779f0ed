// The socket is reset, and someone writes as soon as the bot can be reached again.
import { setTimeout as sleep } from 'node:timers/promises'
import { measureAnswer, scripted, USUAL } from '../lib/answer.js'
import { withContender } from '../lib/contenders.js'
import { fewer, interleaved, now } from '../lib/measure.js'
import { figureTable, targetTable } from '../lib/report.js'

const COLUMNS = { sdk: 'Official SDK', balanced: 'dsh-lark-rs' }
const FIGURES = [
  ['connectedMs', 'Reset to connected', 'ms'],
  ['textMs', 'Reset to answer text', 'ms'],
]
const PATIENCE = { timeout: 180_000 }
/** A link that has only just come up counts as flapping, and backs off. */
const STEADY_MS = 2000

async function measure(world) {
  const { feishu, model } = world
  await measureAnswer(world, { ...USUAL, tokens: 5 })
  await sleep(STEADY_MS)
  const prompt = await scripted(model, { text: 'Back again.', firstTokenMs: USUAL.firstTokenMs })
  const [{ opened }, resetAt] = [await feishu.status(), now()]
  await feishu.resetSockets()
  await feishu.until(async () => (await feishu.status()).opened > opened, PATIENCE)
  const connectedMs = now() - resetAt
  await feishu.say(prompt)
  await feishu.until(async () => (await feishu.botMessages()).some(it => it.text.includes('Back again.')), PATIENCE)
  return { connectedMs, textMs: now() - resetAt }
}

export async function run({ repeats }) {
  const results = await interleaved(Object.keys(COLUMNS), fewer(repeats), name => withContender(name, {}, measure))
  return [
    '## A reset socket',
    `The next message is sent as soon as the socket is back, and the model takes ${USUAL.firstTokenMs} ms.`,
    figureTable(COLUMNS, FIGURES, results),
    targetTable([['Reset to answer text', results.balanced.textMs, 1000, 'ms']]),
  ].join('\n\n')
}
