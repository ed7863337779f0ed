// Rust's calls on a session's agent.
import { fromSessionEvent } from './translate.js'

/** @import { Agent } from '@deepseek-ai/dsh-agent' */
/** @import { ImageBlock, MessageId } from '@deepseek-ai/dsh-llm' */
/** @import { Cancel } from '../types/Cancel.js' */
/** @import { Prompt } from '../types/Prompt.js' */
/** @import { Release } from '../types/Release.js' */
/** @import { Replay } from '../types/Replay.js' */
/** @import { Wake } from '../types/Wake.js' */
/** @import { Withdraw } from '../types/Withdraw.js' */

/** @param {string} id */
const messageId = id => /** @type {MessageId} */ (id)

/** @param {unknown} stored @returns {ImageBlock} */
const imageBlock = stored => ({ type: 'image', attachment: /** @type {ImageBlock['attachment']} */ (stored) })

/** @type {import('./lifecycle.js').Seam} */
export function agentCalls({ ctx, plugin, pool }) {
  let moving = false

  /**
   * Takes a message out of the inbox only to put it back, which is not a discard.
   * @param {Agent} agent @param {string} id
   */
  function lift(agent, id) {
    const message = [...agent.inbox.nextStep, ...agent.inbox.nextTurn].find(pending => pending.id === id)
    moving = true
    try {
      if (message) agent.inbox.remove(message.id)
    } finally {
      moving = false
    }
    return message
  }

  ctx.on('agent/inbox/discarded', ({ agent, message }) => {
    if (!moving) plugin.emit(agent.id, { kind: 'discarded', message: message.id })
  })

  return {
    /** @param {Prompt} request */
    async 'agents.prompt'({ session, message, content, steer }) {
      const agent = await pool.open(session)
      pool.prompted.add(agent)
      // After a crash, dsh may still hold the message that we are sending again.
      lift(agent, message)
      // Later versions refuse to migrate a session whose `source` has any other field.
      agent[steer ? 'steer' : 'followup']({
        id: messageId(message),
        role: 'user',
        content: [{ type: 'text', text: content.text }, ...content.pictures.map(imageBlock)],
        source: { kind: 'user' },
      })
    },

    /** @param {Wake} request */
    'agents.wake'({ session, message }) {
      const agent = pool.live(session)
      if (!agent) return plugin.emit(session, { kind: 'discarded', message })
      const wake = () => {
        const parked = lift(agent, message)
        if (parked) agent.followup(parked)
      }
      agent.whenIdle().then(wake).catch(() => plugin.emit(session, { kind: 'discarded', message }))
    },

    /** @param {Withdraw} request */
    'agents.withdraw': ({ session, message }) => void pool.live(session)?.inbox.remove(messageId(message)),

    /** What someone has queued in the web UI is not ours to drop. @param {Cancel} request */
    'agents.cancel': ({ session }) => pool.live(session)?.cancel({ kind: 'user' }, { keepInbox: true }),

    /** @param {Release} request */
    'agents.release': ({ session, force }) => pool.release(session, force),

    /** @param {Replay} request */
    async 'agents.replay'({ session, message }) {
      const events = (await pool.read(session))?.events ?? []
      const start = events.findLastIndex(event => event.type === 'user/message' && event.data.id === message)
      if (start < 0) return []
      const end = events.findIndex((event, index) => index > start && event.type === 'turn/end')
      return events.slice(start, end < 0 ? undefined : end + 1).flatMap(event => fromSessionEvent(event) ?? [])
    },
  }
}
