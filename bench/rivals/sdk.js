// The thinnest dsh plugin that streams answers through the official SDK's LarkChannel, set up for speed: no inbound
// batching, and the reaction, the card and the turn all start at once. It keeps nothing on disk and checks no rights.
import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import { ROUND_TRIP_MS } from '../lib/conditions.js'

const { createLarkChannel, LoggerLevel } = createRequire(new URL('../../__test__/fixture/', import.meta.url))(
  '@larksuiteoapi/node-sdk',
)

export const name = 'sdk-rival'
export const inject = ['agents']

/** A card takes 10 calls a second. The extra 30 ms absorb jitter. */
const CALLS_IN_WINDOW = 10
const WINDOW_MS = 1030

const report = error => console.error('sdk-rival:', error)

export function apply(ctx) {
  const channel = createLarkChannel({
    appId: process.env.DSH_LARK_APP_ID,
    appSecret: process.env.DSH_LARK_APP_SECRET,
    domain: process.env.DSH_LARK_DOMAIN,
    loggerLevel: LoggerLevel.warn,
    safety: { batch: { text: { delayMs: 0 } } },
  })
  /** The running turn of each session. */
  const turns = new Map()

  async function answer({ chatId, messageId, content: text }) {
    channel.addReaction(messageId, 'OnIt').catch(report)
    const turn = { text: '', ended: false, changed: () => {} }
    turns.set(chatId, turn)
    const markdown = card => writeTurn(turn, card)
    const message = { id: messageId, role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } }
    await Promise.all([
      channel.stream(chatId, { markdown }, { replyTo: messageId }),
      agentFor(ctx, chatId).then(agent => agent.followup(message)),
    ])
  }

  channel.on('message', message => answer(message).catch(report))
  ctx.on('session/event', (session, { type, data }) => {
    const turn = turns.get(session.header.id)
    if (!turn) return
    if (type === 'turn/end') turn.ended = true
    if (type === 'assistant/chunk' && data.chunk.type === 'text-delta') turn.text += data.chunk.text
    turn.changed()
  })
  ctx.effect(() => {
    channel.connect().then(() => console.error('sdk-rival: connected'), report)
    return () => channel.disconnect()
  })
}

/**
 * `setContent` bypasses the SDK's throttle, and the SDK gives a card up at its first refusal. Called for every token,
 * it loses the answer after a second. So this keeps just inside the limit, with the first text written at once.
 */
async function writeTurn(turn, card) {
  const writtenAt = []
  let written = ''
  while (!turn.ended) {
    const wait = (writtenAt.at(-1) ?? 0) + WINDOW_MS / CALLS_IN_WINDOW - Date.now()
    if (turn.text !== written && wait <= 0) {
      written = turn.text
      writtenAt.push(Date.now())
      await card.setContent(written)
    } else {
      await new Promise(resolve => {
        turn.changed = resolve
        if (wait > 0) setTimeout(resolve, wait)
      })
    }
  }
  // The SDK ends with two calls, a round trip apart, and the window must have room for both.
  const roomAt = (writtenAt.at(1 - CALLS_IN_WINDOW) ?? 0) + WINDOW_MS - ROUND_TRIP_MS
  if (roomAt > Date.now()) await sleep(roomAt - Date.now())
  await card.setContent(turn.text)
}

async function agentFor(ctx, sessionId) {
  const live = ctx.agents.get(sessionId)
  if (live) return live
  await ctx.get('loader').await()
  const presets = ctx.get('agentPresets')
  const { id: agentPreset } = await presets.resolve()
  const { provider, model } = ctx.get('agentDefaultModel').currentSelection()
  const { agent } = await ctx.agents.create({
    sessionId,
    meta: { cwd: process.env.DSH_LARK_WORKSPACE, agentPreset },
    agentOptions: { provider, model },
    setup: async agentCtx => {
      await presets.mount(agentCtx, agentPreset)
    },
  })
  return agent
}
