// What a chat needs to join a session or to hear of one, and the tool that notifies.
import { askerOf } from './decisions.js'
import { offerTool, SENTENCE } from './offer-tool.js'
import { fromClaim, fromSessionEvent, textOf } from './translate.js'

/** @import { Session, SessionEvent, SessionEventMap } from '@deepseek-ai/dsh-session' */
/** @import { ToolDefinition } from '@deepseek-ai/dsh-tools' */
/** @import { AnyTurnEnded } from '../types/AnyTurnEnded.js' */
/** @import { CatchUp } from '../types/CatchUp.js' */
/** @import { CaughtUp } from '../types/CaughtUp.js' */
/** @import { Exchange } from '../types/Exchange.js' */
/** @import { HostEvent } from '../types/HostEvent.js' */
/** @import { NotifyRequest } from '../types/NotifyRequest.js' */
/** @import { Host } from './lifecycle.js' */

/** Far more than a recap shows, so that a secret at its edge is still recognised. */
const RECAP_CHARS = 20_000

/** @param {Host} host @returns {ToolDefinition} */
const notifyTool = ({ ctx, plugin }) => ({
  name: 'lark_notify',
  description:
    'Send a short Feishu/Lark message now, to the owner or to the chat of this conversation. Use it when asked to ' +
    'notify, or for news that cannot wait. Your answer reaches the person who asked without it.',
  parameters: {
    type: 'object',
    properties: {
      message: { type: 'string', description: 'Markdown, up to 4,000 characters.' },
      to: {
        type: 'string',
        enum: ['owner', 'chat'],
        description: 'By default the chat, or the owner if there is none.',
      },
    },
    required: ['message'],
  },
  output: SENTENCE,
  async execute(args, { agent, callId, signal }) {
    const { message, to } = /** @type {{message?: unknown, to?: unknown}} */ (args ?? {})
    if (typeof message !== 'string' || !agent) throw new Error('Give the text as `message`, a string.')
    /** @type {NotifyRequest} */
    const request = { asker: askerOf(ctx, agent.session, callId), message, to: to ? String(to) : null }
    const outcome = /** @type {{Ok: string} | {Err: string}} */ (await plugin.ask('handoff.notify', request, signal))
    if ('Err' in outcome) throw new Error(outcome.Err)
    return outcome.Ok
  },
})

/** From dsh 0.1.2 on, the log is behind a method. @param {Session} session @returns {readonly SessionEvent[]} */
const logOf = session => /** @type {any} */ (session).snapshotEvents?.() ?? session.events

/** The events of the latest turns, the oldest first. @param {readonly SessionEvent[]} log @param {number} count */
function lastTurns(log, count) {
  const turns = []
  for (let [start, end] = [log.length - 1, log.length]; start >= 0 && turns.length < count; start--) {
    if (log[start].type !== 'turn/start') continue
    turns.unshift(log.slice(start, end))
    end = start
  }
  return turns
}

/** @param {SessionEvent[]} turn */
const hasEnded = turn => turn.some(({ type }) => type === 'turn/end')

/** @param {SessionEvent[]} turn @returns {Exchange} */
function exchangeOf(turn) {
  const typed = turn.flatMap(({ type, data }) => (type === 'user/message' && data.source.kind === 'user' ? [data] : []))
  const answers = turn.flatMap(({ type, data }) => (type === 'assistant/message' ? [data.message] : []))
  const [prompt = '', answer = ''] = [typed.map(textOf)[0], answers.map(textOf).findLast(Boolean)]
  return { prompt: prompt.slice(0, RECAP_CHARS), answer: answer.slice(0, RECAP_CHARS) }
}

/**
 * A running turn's events, as they would have been passed on.
 * @param {SessionEvent[]} turn
 * @param {SessionEventMap['user/message']} [claimed] its latest message, which may not be in the log yet
 * @returns {HostEvent[]}
 */
function replay(turn, claimed) {
  const answered = turn.findLastIndex(({ type }) => type === 'assistant/message')
  // A turn's claims come before its first step, but are logged inside it.
  const opening = turn.find(event => event.type === 'user/message')?.data ?? claimed
  const events = turn.flatMap((event, index) => {
    if (event.type === 'user/message') return event.data === opening ? [] : fromClaim(event.data)
    return event.type === 'assistant/chunk' && index < answered ? [] : (fromSessionEvent(event) ?? [])
  })
  return [...(opening ? fromClaim(opening) : []), ...events]
}

/** @type {import('./lifecycle.js').Seam} */
export function handoff(host) {
  const { ctx, on, plugin, pool } = host
  /**
   * When each session's running turn began, and the few events that say what it is about.
   * @type {WeakMap<Session, {began: number, events: SessionEvent[], claimed?: SessionEventMap['user/message']}>}
   */
  const running = new WeakMap()

  offerTool(host, notifyTool(host), () => plugin.ask('handoff.canNotify', null).then(Boolean, () => false))

  ctx.on('agent/inbox/claimed', ({ agent, message }) => {
    const turn = running.get(agent.session)
    if (turn) turn.claimed = message
  })

  // First, so that a conversation still has the turn when Rust looks whether it was shown.
  on.sessionEvent(
    (session, event) => {
      if (session.header.origin === 'subagent') return
      if (event.type === 'turn/start') running.set(session, { began: Date.now(), events: [] })
      if (event.type === 'user/message' || event.type === 'assistant/message') running.get(session)?.events.push(event)
      if (event.type !== 'turn/end') return
      const [turn, end] = [running.get(session), fromSessionEvent(event)]
      running.delete(session)
      if (!turn || end?.kind !== 'turnEnded') return
      const ms = Math.max(0, Date.now() - turn.began)
      /** @type {AnyTurnEnded} */
      const ended = { session: session.id, ms, reason: end.reason, exchange: exchangeOf(turn.events) }
      plugin.ask('handoff.turnEnded', ended).catch(() => {})
    },
    { first: true },
  )

  return {
    /** @param {CatchUp} request */
    async 'handoff.catchUp'({ session, turns: count }) {
      const stored = pool.live(session) ? undefined : await pool.read(session)
      // Nothing waits from here on, so no event falls between the log and those that follow it.
      const agent = pool.live(session)
      const turns = lastTurns(agent ? logOf(agent.session) : (stored?.events ?? []), count + 1)
      const open = agent?.status === 'running' && turns.slice(-1).find(turn => !hasEnded(turn))
      const recap = turns.filter(hasEnded).slice(-count).map(exchangeOf)
      /** @type {CaughtUp} */
      const caughtUp = { session, recap, running: open ? replay(open, running.get(agent.session)?.claimed) : [] }
      await plugin.ask('handoff.caughtUp', caughtUp)
    },
  }
}
