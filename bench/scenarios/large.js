// Inputs at a tenth of a large size and at that size, to show how time and memory grow.
import { randomBytes, randomUUID } from 'node:crypto'
import { globSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { openChat } from '../../__test__/support/chat.js'
import { atDesk } from '../../__test__/support/desk.js'
import { answerAtDesk, answerIn, scripted } from '../lib/answer.js'
import { CHEAP_TOOL } from '../lib/conditions.js'
import { withContender } from '../lib/contenders.js'
import { timed } from '../lib/measure.js'
import { withCost } from '../lib/probe.js'
import { amount, table } from '../lib/report.js'

const SLOW_MS = 180_000

/** Streams in five seconds, whatever its size. */
function answer(tokensInParagraph) {
  const shape = kilobytes => ({
    tokens: kilobytes * 2,
    tokenBytes: 500,
    tokensInParagraph,
    tokensPerSecond: (kilobytes * 2) / 5,
    firstTokenMs: 0,
  })
  return {
    floor: (world, kilobytes) => answerAtDesk(world, shape(kilobytes), [randomUUID()]),
    async ours(world, kilobytes) {
      const [{ clean, behind }] = await answerIn(world, [await world.feishu.newChat()], shape(kilobytes))
      if (!clean) throw new Error(`An answer of ${kilobytes} kB did not arrive whole`)
      return { ms: behind }
    },
  }
}

const toolSteps = count => [
  { tools: Array.from({ length: 10 }, () => CHEAP_TOOL), times: count / 10 },
  { text: 'Done.' },
]

const toolCalls = {
  floor: async ({ dsh, model, workspace }, count) =>
    atDesk(dsh, 'say', { text: await scripted(model, ...toolSteps(count)), directory: workspace }),
  async ours(world, count) {
    const [chat, prompt] = [await openChat(world), await scripted(world.model, ...toolSteps(count))]
    return { ms: await timed(async () => chat.reply(await chat.say(prompt), it => it.text.includes('Done.'), SLOW_MS)) }
  },
}

const upload = {
  async ours(world, megabytes) {
    const [chat, name, bytes] = [await openChat(world), `${megabytes}.bin`, randomBytes(megabytes * 1e6)]
    const prompt = await scripted(world.model, 'Got it.')
    const sent = await chat.say({ file: { name, bytes } })
    const { at } = await chat.finished(await chat.say(prompt), SLOW_MS)
    const [saved] = globSync([`**/*${name}`, `.*/**/*${name}`], { cwd: world.workspace })
    const file = statSync(join(world.workspace, saved))
    if (file.size !== bytes.length) throw new Error(`${name} was not saved whole`)
    return { ms: Math.max(at, file.mtimeMs) - sent.at }
  },
}

const INPUTS = [
  ['An answer', answer(1), 1000, 'kB'],
  ['An answer of one line', answer(Infinity), 1000, 'kB'],
  ['A turn', toolCalls, 1000, 'tool calls'],
  ['An upload', upload, 100, 'MB'],
]

/** In a dsh of its own, since a process's peak memory never falls. */
function costs(name, work, sizes) {
  return withContender(name, {}, async world => {
    await work(world, sizes[0])
    const cost = size => withCost(world.dsh, () => work(world, size))
    return [await cost(sizes[0]), await cost(sizes[1])]
  })
}

export async function run() {
  const rows = []
  for (const [label, { ours, floor }, large, unit] of INPUTS) {
    const sizes = [large / 10, large]
    const [own, alone] = [await costs('balanced', ours, sizes), floor && (await costs('floor', floor, sizes))]
    for (const [n, size] of sizes.entries()) {
      const beside = (figure, of) => amount(own[n][figure], of) + (alone ? ` (${amount(alone[n][figure], '')})` : '')
      const cells = [amount(own[n].ms, 'ms'), beside('cpuMs', 'ms'), beside('stallMs', 'ms'), beside('peakMb', 'MB')]
      rows.push([`${label}, ${size} ${unit}`, ...cells])
      console.error(`  ${rows.at(-1).join(', ')}`)
    }
  }
  return [
    '## Large inputs',
    'One run each, at the default pace, with dsh alone in brackets. An answer streams in 5 s, and its time is how ' +
      'far the chat falls behind. The other times are of the whole job.',
    table(['', 'Time', 'Processor time', 'Longest stall of the event loop', 'Rise of peak memory'], rows),
  ].join('\n\n')
}
