// What later versions of dsh add to the types of the pinned one.
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { StreamChunk } from '@deepseek-ai/dsh-llm'
import type { AskUserQuestionAnswer, AskUserQuestionRequest } from '@deepseek-ai/dsh-user-questions'

export type StreamFrame = { type: 'start' } | { type: 'chunk'; chunk: StreamChunk } | { type: 'end' }

declare module '@deepseek-ai/cordis' {
  interface Events {
    'agent/assistant-stream'(payload: { agent: Agent; frame: StreamFrame }): void
    'user-questions/request'(
      request: AskUserQuestionRequest,
      next: () => Promise<AskUserQuestionAnswer>,
    ): Promise<AskUserQuestionAnswer>
  }
}
