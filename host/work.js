// How dsh names work that acts later: when a tool starts it, and when it comes back as a message.

/** @import { LimitedWork } from '../types/LimitedWork.js' */

/** In one reminder or a batch. A reminder's own text is JSON there, so its quotes can't match. */
const SCHEDULE_ID = /(?:^schedule_id_json: |"schedule_id":)"([^"]+)"/gm

/**
 * @param {string} session
 * @param {string} tool
 * @param {any} value the call's result
 * @returns {LimitedWork | undefined}
 */
export function startedBy(session, tool, value) {
  if (typeof value?.jobId === 'string') return { kind: 'job', id: [session, value.jobId] }
  if (/^schedule_(create|update)$/.test(tool) && value?.id) return { kind: 'schedule', id: [session, value.id] }
  if (['create_goal', 'update_goal'].includes(tool) && value?.goal) return { kind: 'goal', id: value.goal.id }
  return undefined
}

/**
 * A job's or a reminder's id is only in the text, and the kind of their source differs between versions of dsh.
 * @param {string} session
 * @param {import('@deepseek-ai/dsh-llm').UserMessage} message
 * @returns {LimitedWork[]}
 */
export function causesOf(session, { id, source, content: [first] }) {
  if (source.kind === 'user') return [{ kind: 'message', id }]
  if ('goalId' in source) return [{ kind: 'goal', id: String(source.goalId) }]
  if ('senderSessionId' in source) return [{ kind: 'subagent', id: String(source.senderSessionId) }]
  const text = first?.type === 'text' ? first.text : ''
  const job = /^background job (\S+)/.exec(text)?.[1]
  if (job) return [{ kind: 'job', id: [session, job] }]
  const schedules = text.startsWith('[SCHEDULE REMINDER') ? [...text.matchAll(SCHEDULE_ID)] : []
  return schedules.map(([, schedule]) => ({ kind: 'schedule', id: [session, schedule] }))
}

/**
 * The session that gives a subagent a task with this message. From dsh 0.2.1 on, any agent of its tree can.
 * @param {import('@deepseek-ai/dsh-session').SessionHeader} header the receiver's
 * @param {import('@deepseek-ai/dsh-llm').UserMessage} message
 */
export function briefer({ origin, parentSession }, { source }) {
  if (origin !== 'subagent') return undefined
  if (source.kind === 'user') return parentSession
  if (!('senderSessionId' in source)) return undefined
  const sender = String(source.senderSessionId)
  return sender === parentSession || String(source.kind) === 'agent-message' ? sender : undefined
}
