// dsh's stored sessions: what there is, what runs in them, and copies.
import { selectedPreset, sessionId } from './agent-pool.js'
import { report } from './report.js'

/** @import { SessionEvent, SessionHeader } from '@deepseek-ai/dsh-session' */
/** @import {} from '@deepseek-ai/dsh-session-title' */
/** @import { ForkSession } from '../types/ForkSession.js' */
/** @import { InspectWork } from '../types/InspectWork.js' */
/** @import { SessionFacts } from '../types/SessionFacts.js' */
/** @import { SurveySessions } from '../types/SurveySessions.js' */

/** @param {SessionHeader} header */
const isResumable = header => header.origin !== 'subagent' && header.cwd !== undefined

/** @param {SessionHeader} header @returns {SessionFacts} */
const factsOf = ({ id, cwd = '', createdAt }) => ({ id, cwd, activeMs: createdAt })

/** @param {SessionEvent} event @returns {Partial<SessionFacts> | undefined} */
function newsIn({ type, data }) {
  if (type === 'session/title') return { title: data.title }
  if (type !== 'request/header') return type === 'turn/end' ? {} : undefined
  const { provider, model } = data.header.config
  return { model: { provider, model } }
}

/** @param {SessionEvent} event */
const opensTurn = ({ type }) => type === 'agent/inbox/spliced' || type === 'turn/start'

/** @type {import('./lifecycle.js').Seam} */
export function storedSessions({ ctx, on, plugin, pool }) {
  on.sessionEvent(({ header }, event) => {
    const news = newsIn(event)
    if (!news || !isResumable(header)) return
    plugin
      .ask('sessions.changed', { ...factsOf(header), activeMs: Date.now(), ...news })
      .catch(cause => cause?.message === 'aborted' || report('the list of sessions missed a change', cause))
  })

  return {
    /** @param {SurveySessions} request */
    async 'sessions.survey'({ known }) {
      const query = ctx.get('sessionQuery')
      if (!query) throw new Error('this dsh does not list its sessions')
      const headers = (await query.listSessions()).map(({ header }) => header).filter(isResumable)
      const unread = new Set(headers.map(({ id }) => id)).difference(new Set(known))
      const read = await query.readTitleSnapshots([...unread])
      const titles = new Map(read.map(it => [it.sessionId, it.status === 'fulfilled' ? it.value.title : undefined]))
      return headers.map(header => {
        const { title, updatedAt = header.createdAt } = titles.get(header.id) ?? {}
        return Object.assign(factsOf(header), { title, activeMs: updatedAt })
      })
    },

    'sessions.archived': () => ctx.get('workspaceRegistry')?.archivedSessionIds ?? [],

    /** @param {InspectWork} request */
    'sessions.work': ({ sessions }) => Promise.all(sessions.map(pool.work)),

    /** @param {ForkSession} request */
    async 'sessions.fork'({ from, into }) {
      const log = await pool.read(from)
      const lastEnd = log?.events.findLastIndex(event => event.type === 'turn/end') ?? -1
      if (!log || lastEnd < 0) return false
      // What was set after the last turn, such as the permission preset, goes along. The next turn's message does not.
      const cut = log.events.findIndex((event, index) => index > lastEnd && opensTurn(event))
      const seed = log.events.slice(0, cut < 0 ? undefined : cut)
      // From dsh 0.1.5 on, a seed is declared differently.
      const later = 'isSeeded' in log.session
      const meta = {
        parentSession: sessionId(from),
        agentPreset: selectedPreset(log),
        ...(later ? { isSeeded: true } : { seedLength: seed.length }),
      }
      const agent = await pool.create(into, { seed, meta, ...(later && { inheritedEventCount: seed.length }) })
      // Messages that were queued behind the last turn belong to the original.
      for (const { id } of [...agent.inbox.nextStep, ...agent.inbox.nextTurn]) agent.inbox.remove(id)
      await ctx.get('sessions')?.flush(agent.session)
      return true
    },
  }
}
