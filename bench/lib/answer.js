// Plays one streamed answer and measures it from the records of the model and of Feishu, which share a clock.
import { setTimeout as sleep } from 'node:timers/promises'
import { median } from './measure.js'

const TOKENS_IN_PARAGRAPH = 50
/** How long after the last token the calls still count, such as one that takes a reaction off. */
const AFTERMATH_MS = 1500
const FEEDBACK = ['reaction.add', 'message.send', 'message.reply']

let questions = 0

const wordsIn = text => text.match(/\bw\d{5}\b/g) ?? []

/** Every token is a word of its own, so that it can be found in a call. Throws unless the answer arrives whole. */
export async function measureAnswer({ feishu, model }, { tokens, firstTokenMs, tokensPerSecond }) {
  const words = Array.from({ length: tokens }, (_, index) => `w${String(index).padStart(5, '0')}`)
  const text = words.map((word, index) => (index === 0 ? '' : index % TOKENS_IN_PARAGRAPH ? ' ' : '\n\n') + word)
  const prompt = `Question ${++questions}.`
  await model.script(prompt, { text, firstTokenMs, tokensPerSecond })
  const callsBefore = (await feishu.calls()).length

  const asked = await feishu.say(prompt)
  // Watching the stream would take processor time from it.
  await sleep(firstTokenMs + (tokens / tokensPerSecond) * 1000 + AFTERMATH_MS / 2)
  const { deltas } = await model.untilRequest(prompt, request => request.finished)
  const replies = await feishu.until(async function theWholeAnswerIsShown() {
    const sent = (await feishu.botMessages(asked.chat)).filter(message => message.at >= asked.at)
    const shown = sent.flatMap(message => wordsIn(message.text))
    return shown.join() === words.join() && !sent.some(message => message.card?.streaming) && sent
  })
  await sleep(AFTERMATH_MS / 2)

  const calls = (await feishu.calls()).slice(callsBefore)
  const accepted = calls.filter(call => call.code === 0)
  const shownAt = firstShown(accepted, replies)
  const lastWrite = accepted.findLast(call => /^(card|message)\./.test(call.endpoint))
  return {
    firstFeedback: accepted.find(call => FEEDBACK.includes(call.endpoint)).at - asked.at,
    firstText: shownAt.get(words[0]) - asked.at,
    calls: calls.length,
    lag: median(words.map((word, index) => shownAt.get(word) - deltas[index].at)),
    finish: lastWrite.at - deltas.at(-1).at,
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
