// Someone at the desk: a dsh plugin that starts agents and delegations, and the client that drives it.
import { randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

/** The patch entry that loads this file into dsh. */
export const DESK = { insert: [{ id: 'desk', name: import.meta.url }] }
export const DESK_READY = /desk: (\S+)\n/
export const WITHOUT_LARK = { DSH_LARK_APP_ID: undefined, DSH_LARK_APP_SECRET: undefined }

/** Calls one of the operations below, in the dsh that runs now. */
export async function atDesk(dsh, operation, request) {
  const [, url] = await dsh.untilStderr(DESK_READY)
  const response = await fetch(`${url}/${operation}`, { method: 'POST', body: JSON.stringify(request) })
  if (!response.ok) throw new Error(await response.text())
  return response.json()
}

export const inject = ['agents', 'subagents', 'agentDefaultModel', 'permissionPresets']

export function apply(ctx) {
  async function open({ session, resume, directory, preset }) {
    const live = ctx.agents.get(session)
    if (live) return live
    const presets = ctx.get('agentPresets')
    const common = {
      agentOptions: { ...ctx.agentDefaultModel.currentSelection() },
      setup: async scope => void (await presets?.mount(scope, 'standard')),
    }
    const { agent } = resume
      ? await ctx.agents.resume({ resumeSessionId: resume, ...common })
      : await ctx.agents.create({ sessionId: session ?? randomUUID(), meta: { cwd: directory }, ...common })
    await (await ctx.get('workspaceRegistry')?.create(agent.session.header.cwd))?.attachSession(agent.id)
    if (preset) ctx.permissionPresets.set(agent.session, preset)
    return agent
  }

  const operations = {
    /** Runs one turn. */
    async say({ text, ...where }) {
      const agent = await open(where)
      agent.followup({ id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } })
      await agent.whenIdle()
      return {}
    },

    /**
     * Delegates as dsh does from 0.2.1 on, for the live session with this in its id: there is no job and no waiting
     * call, and the output alone comes back, as a message from the run's id.
     */
    async activate({ session, task }) {
      const parent = ctx.agents.list().find(({ id }) => id.includes(session))
      const request = { prompt: [{ type: 'text', text: task }], parent, cwd: parent.session.header.cwd }
      const run = await ctx.subagents.start('opencode', { ...request, signal: new AbortController().signal })
      run.result.then(({ output, stopReason }) => {
        const source = { kind: 'subagent-settled', form: 'notice', summary: stopReason, senderSessionId: run.id }
        parent.followup({ id: randomUUID(), role: 'user', content: output, source })
        return run.dispose()
      })
      return { id: run.id }
    },

    /** Calls a provider as dsh's tool does, and times it from its start to its result. */
    async delegate({ provider = 'opencode', task, cwd, ...where }) {
      const request = { prompt: [{ type: 'text', text: task }], parent: await open(where), cwd }
      const began = performance.now()
      const run = await ctx.subagents.start(provider, { ...request, signal: new AbortController().signal })
      const result = await run.result
      const ms = performance.now() - began
      await run.dispose()
      return { ...result, id: run.id, text: result.output.map(block => block.text).join(''), ms }
    },
  }

  const server = createServer(async (request, response) => {
    try {
      response.end(JSON.stringify(await operations[request.url.slice(1)](await json(request))))
    } catch (error) {
      response.writeHead(500).end(error.stack)
    }
  })
  const announce = () => console.error(`desk: http://127.0.0.1:${server.address().port}`)
  ctx.get('loader').await().then(() => server.listen(0, '127.0.0.1', announce))
  ctx.effect(() => () => void server.close())
}
