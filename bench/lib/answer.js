// Plays streamed answers and measures them from the records of the model and of Feishu, which share a clock.
import { setTimeout as sleep } from 'node:timers/promises'
import { openChat } from '../../__test__/support/chat.js'
import { atDesk } from '../../__test__/support/desk.js'
import { median, now } from './measure.js'

/** The answer of most scenarios: eight seconds long. */
export const USUAL = { tokens: 400, tokensPerSecond: 50, firstTokenMs: 300 }

/** Longer than any pause between the calls that end an answer, and than its wait for Lark's limits. */
const QUIET_MS = 2000
const PATIENCE_MS = 180_000
const FEEDBACK = ['reaction.add', 'message.send', 'message.reply']

let questions = 0

const wordsIn = text => text.match(/\bw\d{5}\b/g) ?? []

/** Text in which every token starts with a word of its own, so that it can be found in a call. */
export function numbered({ tokens, from = 0, tokenBytes = 7, tokensInParagraph = 50 }) {
  const filler = ' and so on'.repeat(tokenBytes).slice(0, tokenBytes - 7)
  return Array.from({ length: tokens }, (_, index) => {
    const gap = index % tokensInParagraph ? ' ' : '\n\n'
    return `${index === 0 ? '' : gap}w${String(from + index).padStart(5, '0')}${filler}`
  })
}

/** Gives a new prompt that the model answers with these steps. */
export async function scripted(model, ...steps) {
  const prompt = `Question ${++questions}.`
  await model.script(prompt, ...steps)
  return prompt
}

const streamOf = ({ firstTokenMs, tokensPerSecond, ...shape }) => ({
  text: numbered(shape),
  firstTokenMs,
  tokensPerSecond,
})

/** The answer in dsh alone, in each of these sessions at once. Gives the time to the first session's first token. */
export async function answerAtDesk({ dsh, model, workspace }, shape, sessions = ['desk']) {
  const prompts = await Promise.all(sessions.map(() => scripted(model, streamOf(shape))))
  const askedAt = now()
  const say = (session, n) => atDesk(dsh, 'say', { text: prompts[n], session, directory: workspace })
  await Promise.all(sessions.map(say))
  const [{ deltas }] = await model.requests(prompts[0])
  return { firstToken: deltas[0].at - askedAt }
}

/** The answer in each of these chats at once. Gives the figures of each. */
export async function answerIn(world, chats, shape) {
  const prompts = await Promise.all(chats.map(() => scripted(world.model, streamOf(shape))))
  return play(world, chats, prompts, shape.firstTokenMs + (shape.tokens / shape.tokensPerSecond) * 1000)
}

export const measureAnswer = async (world, shape) => (await answerIn(world, ['oc_owner'], shape))[0]

/** Sends each chat its prompt. Nothing is looked at for `leastMs`, since watching takes processor time. */
export async function play(world, chats, prompts, leastMs) {
  const { feishu, model, name } = world
  const questionsAsked = await Promise.all(chats.map((chat, n) => feishu.say(prompts[n], { chat })))
  await sleep(leastMs)
  for (const [n, asked] of questionsAsked.entries()) {
    // The SDK may give a card up, and then never finishes it.
    if (name === 'sdk') await model.untilRequest(prompts[n], request => request.finished)
    else await (await openChat(world, { id: asked.chat })).finished(asked, PATIENCE_MS)
  }
  const calls = await whenQuiet(feishu)
  return Promise.all(
    questionsAsked.map(async (asked, n) => {
      const replies = (await feishu.botMessages(asked.chat)).filter(message => message.at >= asked.at)
      const cards = new Set(replies.flatMap(message => message.card?.id ?? []))
      // With one chat, a call that names neither chat nor card is its own too.
      const isOwn = call => chats.length === 1 || call.chat === asked.chat || cards.has(call.card)
      const tokens = (await model.requests(prompts[n])).flatMap(it => it.deltas).filter(it => it.kind === 'text')
      return figures(asked, tokens, replies, calls.filter(call => call.at >= asked.at && isOwn(call)))
    }),
  )
}

/** Gives all calls, once they have stopped coming. */
async function whenQuiet(feishu) {
  for (let left = QUIET_MS; ; ) {
    await sleep(left)
    const calls = await feishu.calls()
    left = calls.at(-1).at + QUIET_MS - now()
    if (left <= 0) return calls
  }
}

function figures(asked, tokens, replies, calls) {
  const accepted = calls.filter(call => call.code === 0)
  const words = tokens.flatMap(token => wordsIn(token.text))
  const shown = replies.flatMap(message => wordsIn(message.text))
  const shownAt = firstShown(accepted, replies)
  const lags = tokens.map((token, index) => (shownAt.get(words[index]) ?? Infinity) - token.at)
  const at = call => call?.at ?? Infinity
  return {
    /** Every word once and in order, and no card left streaming. */
    clean: Number(shown.join() === words.join() && !replies.some(message => message.card?.streaming)),
    arrived: (100 * new Set(shown).size) / words.length,
    firstFeedback: at(accepted.find(call => FEEDBACK.includes(call.endpoint))) - asked.at,
    firstText: (shownAt.get(words[0]) ?? Infinity) - asked.at,
    calls: calls.length,
    refused: calls.length - accepted.length,
    lag: median(lags),
    behind: Math.max(...lags),
    finish: at(accepted.findLast(call => /^(card|message)\./.test(call.endpoint))) - tokens.at(-1).at,
    kilobytes: calls.reduce((sum, call) => sum + call.bytes, 0) / 1000,
  }
}

/** When each word could first be seen. Text in a card counts once the card is in the chat. */
function firstShown(accepted, replies) {
  const sentAt = new Map(replies.map(message => [message.card?.id, message.at]))
  const shownAt = new Map()
  for (const call of accepted) {
    const at = Math.max(call.at, call.card ? (sentAt.get(call.card) ?? Infinity) : 0)
    for (const word of wordsIn(call.text)) shownAt.set(word, Math.min(at, shownAt.get(word) ?? Infinity))
  }
  return shownAt
}
