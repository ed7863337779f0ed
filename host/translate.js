// dsh's event shapes, of every version that we know, as `HostEvent`s.

/** @import { ContentBlock, StreamChunk, ToolResultBlock } from '@deepseek-ai/dsh-llm' */
/** @import {} from '@deepseek-ai/dsh-llm-retry' */
/** @import { SessionEvent, SessionEventMap, TurnEndReason } from '@deepseek-ai/dsh-session' */
/** @import { EndReason } from '../types/EndReason.js' */
/** @import { HostEvent } from '../types/HostEvent.js' */

/** @param {SessionEvent} event @returns {HostEvent | undefined} */
export function fromSessionEvent({ type, data }) {
  switch (type) {
    case 'turn/start':
      return { kind: 'turnStarted' }
    case 'step/start':
      return { kind: 'attemptStarted' }
    case 'llm/retry':
      return { kind: 'retryScheduled' }
    case 'assistant/chunk':
      return fromChunk(data.chunk)
    case 'assistant/message':
      return fromAnswer(data)
    case 'tool/call':
      return { kind: 'toolCalled', id: data.callId, name: data.name, arguments: data.arguments }
    case 'tool/result':
      return { kind: 'toolReturned', id: data.message.source.callId, failed: hasFailed(data) }
    case 'todo/write':
      return { kind: 'todos', items: data.todos }
    case 'turn/end':
      return { kind: 'turnEnded', reason: fromEndReason(data.reason) }
    default:
      return undefined
  }
}

/** @param {{content: readonly ContentBlock[]}} message */
export const textOf = ({ content }) => content.map(block => (block.type === 'text' ? block.text : '')).join('')

/**
 * @param {SessionEventMap['user/message']} taken
 * @param {string} [message] the id that Rust knows it by
 * @returns {HostEvent[]}
 */
export function fromClaim(taken, message = taken.id) {
  const claimed = /** @type {const} */ ({ kind: 'claimed', message, byPerson: taken.source.kind === 'user' })
  return claimed.byPerson ? [claimed, { kind: 'typed', message, text: textOf(taken) }] : [claimed]
}

/** @param {import('./later-dsh.js').StreamFrame} frame @returns {HostEvent | undefined} */
export function fromStreamFrame(frame) {
  if (frame.type === 'start') return { kind: 'attemptStarted' }
  return frame.type === 'chunk' ? fromChunk(frame.chunk) : undefined
}

/** @param {StreamChunk} chunk @returns {HostEvent | undefined} */
function fromChunk(chunk) {
  if (chunk.type === 'text-delta') return { kind: 'textDelta', text: chunk.text }
  return chunk.type === 'block-start' && chunk.blockType === 'reasoning' ? { kind: 'reasoning' } : undefined
}

/** @param {SessionEventMap['assistant/message']} answer @returns {HostEvent} */
function fromAnswer({ message, usage }) {
  return {
    kind: 'stepAnswered',
    text: textOf(message),
    model: message.source.model ?? null,
    usage: {
      input: (usage?.inputTokens ?? 0) + (usage?.cacheReadTokens ?? 0) + (usage?.cacheWriteTokens ?? 0),
      output: usage?.outputTokens ?? 0,
    },
  }
}

/** @param {SessionEventMap['tool/result']} event */
function hasFailed({ message }) {
  // From dsh 0.1.7 on, the result is the message itself, not its one block.
  const flat = /** @type {ToolResultBlock} */ (/** @type {unknown} */ (message))
  const result = 'toolCallId' in message ? flat : message.content[0]
  const last = result.content.at(-1)
  // To dsh a command that exits with 1 is no error, but it is to the person who reads the list.
  return Boolean(result.isError) || (last?.type === 'text' && /\[exit code: \d+\]\s*$/.test(last.text.slice(-40)))
}

/** @param {TurnEndReason} reason @returns {EndReason} */
function fromEndReason(reason) {
  switch (reason.kind) {
    case 'completed':
    case 'interrupted':
    case 'blocked':
      return { kind: reason.kind }
    case 'max-tokens':
      return { kind: 'outputLimit' }
    case 'aborted':
      return { kind: reason.reason.kind === 'disposed' ? 'interrupted' : 'stopped' }
    case 'error':
      return { kind: 'failed', code: reason.error.code, message: reason.error.message }
    default:
      return { kind: 'failed', code: 'UNKNOWN', message: JSON.stringify(reason) }
  }
}
