// Passes on what happens in the sessions that Rust follows. dsh contains a throw in these listeners.
import { fromClaim, fromSessionEvent, fromStreamFrame } from './translate.js'

/** @import { HostEvent } from '../types/HostEvent.js' */

/** @type {import('../types/HostGap.js').HostGap} */
const NO_STREAM = { feature: 'streaming', lacks: 'agent/assistant-stream' }

/** @type {import('./lifecycle.js').Seam} */
export function sessionEvents({ ctx, on, plugin, pool, gaps }) {
  let hasStreamed = false

  /** @param {string} session @param {HostEvent | undefined} event */
  function pass(session, event) {
    if (!event || !plugin.emit(session, event)) return
    hasStreamed ||= event.kind === 'textDelta'
    if (event.kind === 'stepAnswered' && event.text) gaps[hasStreamed ? 'delete' : 'add'](NO_STREAM)
  }

  on.sessionEvent((session, event) => pass(session.id, fromSessionEvent(event)))
  on.streamFrame(({ agent, frame }) => pass(agent.id, fromStreamFrame(frame)))
  ctx.on('agent/inbox/claimed', ({ agent, message }) => {
    const id = pool.spokenFor.get(message.id) ?? message.id
    pool.spokenFor.delete(message.id)
    for (const event of fromClaim(message, id)) pass(agent.id, event)
  })
  ctx.on('agent/disposed', ({ agent }) => pass(agent.id, { kind: 'agentDisposed' }))
}
