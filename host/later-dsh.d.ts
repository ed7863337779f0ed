// What later versions of dsh add to the types of the pinned one.
import type { IncomingMessage } from 'node:http'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { StreamChunk } from '@deepseek-ai/dsh-llm'
import type { Session } from '@deepseek-ai/dsh-session'
import type { ToolDefinition } from '@deepseek-ai/dsh-tools'
import type { AskUserQuestionAnswer, AskUserQuestionRequest } from '@deepseek-ai/dsh-user-questions'
import type { ModelChoice } from '../types/ModelChoice.js'

export type StreamFrame = { type: 'start' } | { type: 'chunk'; chunk: StreamChunk } | { type: 'end' }

declare module '@deepseek-ai/dsh-agent' {
  interface Agent {
    readonly model?: { current(): ModelChoice | undefined; select(choice: ModelChoice): void }
  }
}

declare module '@deepseek-ai/dsh-tools' {
  interface ToolRuntime {
    register(definition: ToolDefinition, options: { when(step: { agent: Agent }): unknown }): () => void
  }
}

/** The login of dsh's web UI. `admit` replaces `requestRejection`, and also admits people other than dsh's owner. */
export interface Connection {
  requestRejection?(request: IncomingMessage): number | undefined
  admit?(request: IncomingMessage): { rejection: number } | { peer: { principal?: { kind: string } } }
}

declare module '@deepseek-ai/cordis' {
  interface Context {
    workingDirectory: { get(session: Session): string }
  }
  interface Events {
    'agent/assistant-stream'(payload: { agent: Agent; frame: StreamFrame }): void
    'user-questions/request'(
      request: AskUserQuestionRequest,
      next: () => Promise<AskUserQuestionAnswer>,
    ): Promise<AskUserQuestionAnswer>
  }
}
