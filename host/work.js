// How dsh names work that acts later: when a tool starts it, and when it comes back as a message.

/** @import { LimitedWork } from '../types/LimitedWork.js' */

/** @param {string} session @param {string} tool @param {any} value the call's result @returns {LimitedWork | undefined} */
export function startedBy(session, tool, value) {
  if (typeof value?.jobId === 'string') return { kind: 'job', id: [session, value.jobId] }
  if (tool === 'schedule_create' && value?.id) return { kind: 'schedule', id: [session, value.id] }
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
  const schedules = text.startsWith('[SCHEDULE REMINDER') ? text.match(/\bschedule-\d+/g) : null
  return schedules?.map(schedule => ({ kind: 'schedule', id: [session, schedule] })) ?? []
}
