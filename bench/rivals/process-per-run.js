// The plain way to delegate to opencode: a dsh provider that starts `opencode acp` for each run and ends it afterwards.
// It checks no permissions and keeps no history, so it does less than ours.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

export const inject = ['subagents']

async function converse(child, cwd, prompt) {
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  let text = ''
  async function call(id, method, params) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`)
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = JSON.parse(line.value)
      if (message.error) throw new Error(message.error.message)
      if (message.id === id && !message.method) return message.result
      if (message.params?.update?.sessionUpdate === 'agent_message_chunk') text += message.params.update.content.text
    }
    throw new Error('opencode has ended')
  }
  await call(1, 'initialize', { protocolVersion: 1, clientCapabilities: {} })
  const { sessionId } = await call(2, 'session/new', { cwd, mcpServers: [] })
  await call(3, 'session/prompt', { sessionId, prompt })
  return { stopReason: 'completed', output: [{ type: 'text', text }] }
}

export function apply(ctx) {
  ctx.subagents.registerProvider({
    name: 'process-per-run',
    capabilities: {},
    inheritsParentContext: false,
    async start({ prompt, parent }) {
      const { cwd } = parent.session.header
      const child = spawn('opencode', ['acp'], { cwd, stdio: ['pipe', 'pipe', 'ignore'] })
      const exited = once(child, 'exit')
      const result = converse(child, cwd, prompt).catch(error => ({
        stopReason: 'error',
        output: [],
        diagnostic: error.message,
      }))
      async function dispose() {
        child.kill()
        await exited
      }
      return { id: randomUUID(), result, dispose }
    },
  })
}
