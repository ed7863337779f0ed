// The `opencode` provider, and the tool that continues one of its runs.
import { AsyncLocalStorage } from 'node:async_hooks'
import { randomUUID } from 'node:crypto'
import { sessionId } from './agent-pool.js'
import { askerOf } from './decisions.js'
import { SENTENCE } from './offer-tool.js'
import { report } from './report.js'

/** @import { StreamChunk } from '@deepseek-ai/dsh-llm' */
/** @import {} from '@deepseek-ai/dsh-sandbox-policy' */
/** @import { Session } from '@deepseek-ai/dsh-session' */
/** @import { SubagentProvider } from '@deepseek-ai/dsh-subagent' */
/** @import { ToolDefinition, ToolExecution } from '@deepseek-ai/dsh-tools' */
/** @import { DelegationParent } from '../types/DelegationParent.js' */
/** @import { DelegationReply } from '../types/DelegationReply.js' */
/** @import { DelegationRequest } from '../types/DelegationRequest.js' */
/** @import { Host } from './lifecycle.js' */

/** As the row in cordis.patch.yml names it. */
const DELEGATE_TOOL = 'subagent_opencode'
const FOLLOW_UP_TOOL = 'opencode_followup'
/** The last two are known from dsh 0.2.1 on. */
const CAPABILITIES = {
  outputSchema: false,
  depthLimit: false,
  toolFilter: false,
  persona: false,
  agentOptions: false,
  agentPreset: false,
}

/** @type {import('./lifecycle.js').Seam} */
export function subagentProvider(host) {
  /** @param {'subagents' | 'tools'} service @param {(ctx: Host['ctx']) => unknown} register */
  const offer = (service, register) =>
    host.ctx.inject([service], ctx => {
      try {
        register(ctx)
      } catch (cause) {
        report('delegation to opencode is off', cause, 'Remove any other plugin that offers opencode.')
      }
    })
  offer('subagents', ctx => ctx.subagents.registerProvider(provider(host)))
  offer('tools', ctx => ctx.tools.register(followUpTool(host)))
  warmEarly(host)
}

/**
 * @param {Host} host
 * @param {Session} session
 * @param {{call?: string, cwd?: string}} [context]
 * @returns {DelegationParent}
 */
function parentOf({ ctx }, session, { call, cwd } = {}) {
  const sandbox = ctx.get('sandboxPolicy')?.resolve({ session })
  const workspace = sandbox?.workspaceRoot ?? session.header.cwd ?? process.cwd()
  return {
    asker: askerOf(ctx, session, call),
    // Without a sandbox to mirror, opencode asks.
    sandbox: sandbox?.mode ?? 'workspace-write',
    workspace,
    directory: cwd ?? ctx.get('workingDirectory')?.get(session) ?? workspace,
  }
}

/**
 * Never rejects. A cancel is a message of its own, since dropping the question would lose the partial answer.
 * @param {Host} host
 * @param {DelegationRequest} request
 * @param {AbortSignal} signal
 * @returns {Promise<DelegationReply>}
 */
async function delegate({ plugin }, request, signal) {
  const cancel = () => plugin.ask('delegations.stop', request.id).catch(() => {})
  try {
    const reply = plugin.ask('delegations.run', request)
    if (signal.aborted) cancel()
    signal.addEventListener('abort', cancel)
    return /** @type {DelegationReply} */ (await reply)
  } catch (cause) {
    return { stopReason: 'error', text: '', diagnostic: `The delegation was cut short: ${cause}` }
  } finally {
    signal.removeEventListener('abort', cancel)
  }
}

/** @param {Host} host @returns {SubagentProvider} */
function provider(host) {
  /** dsh does not tell a provider which tool call it serves. @type {AsyncLocalStorage<ToolExecution>} */
  const calls = new AsyncLocalStorage()
  host.ctx.on('tools/execute', (call, next) => (call.name === DELEGATE_TOOL ? calls.run(call, next) : next()))
  return {
    name: 'opencode',
    capabilities: CAPABILITIES,
    inheritsParentContext: false,
    async start(started) {
      const { prompt, parent, signal } = started
      const call = calls.getStore()
      // From dsh 0.2.1 on, a session can change its directory.
      const cwd = 'cwd' in started && typeof started.cwd === 'string' ? started.cwd : undefined
      const request = {
        id: randomUUID(),
        parent: parentOf(host, parent.session, { call: call?.rootCallId, cwd }),
        task: prompt.flatMap(block => (block.type === 'text' ? block.text : [])).join('\n'),
        continues: null,
        awaited: signal === call?.signal,
      }
      // From dsh 0.2.1 on, the answer comes back as a message from this id, and its turn has the rights of this one.
      /** @type {import('../types/LimitsStarted.js').LimitsStarted} */
      const run = { session: parent.id, work: { kind: 'subagent', id: request.id } }
      host.plugin.ask('limits.started', run).catch(() => {})
      const disposed = new AbortController()
      const result = delegate(host, request, AbortSignal.any([signal, disposed.signal])).then(reply => ({
        stopReason: reply.stopReason,
        output: [{ type: /** @type {const} */ ('text'), text: reply.text }],
        ...(reply.diagnostic && { diagnostic: reply.diagnostic }),
      }))
      async function dispose() {
        disposed.abort()
        await result
      }
      return { id: sessionId(request.id), localAgent: undefined, result, dispose }
    },
  }
}

/** @param {Host} host @returns {ToolDefinition} */
function followUpTool(host) {
  return {
    name: FOLLOW_UP_TOOL,
    description:
      `Continue a ${DELEGATE_TOOL} run that this conversation started. opencode still knows that task and what it ` +
      'did, so say only what is new. This call waits for its final answer.',
    parameters: {
      type: 'object',
      properties: {
        run: { type: 'string', description: 'The run id at the end of an earlier result.' },
        prompt: { type: 'string', description: 'What opencode should do or answer next.' },
      },
      required: ['run', 'prompt'],
    },
    output: SENTENCE,
    isConcurrencySafe: () => true,
    async execute(input, { agent, rootCallId, signal }) {
      const { run, prompt } = Object(input)
      if (typeof run !== 'string' || typeof prompt !== 'string') throw new Error('`run` and `prompt` must be strings.')
      if (!agent) throw new Error('Only an agent can follow up on a run.')
      const parent = parentOf(host, agent.session, { call: rootCallId })
      const request = { id: randomUUID(), parent, task: prompt, continues: run, awaited: true }
      const { text, diagnostic } = await delegate(host, request, signal)
      if (diagnostic) throw new Error(text ? `${diagnostic}\nPartial output:\n${text}` : diagnostic)
      return text
    },
  }
}

/** opencode starts while the model is still writing the task. @param {Host} host */
function warmEarly(host) {
  /** @type {WeakMap<Session, string>} */
  const latestCall = new WeakMap()
  /** @param {Session} session @param {StreamChunk} chunk */
  function watch(session, chunk) {
    if (chunk.type !== 'tool-call-delta' || latestCall.get(session) === chunk.id) return
    if (chunk.name !== DELEGATE_TOOL && chunk.name !== FOLLOW_UP_TOOL) return
    latestCall.set(session, chunk.id)
    // The run itself reports whatever goes wrong.
    host.plugin.ask('delegations.warm', parentOf(host, session)).catch(() => {})
  }
  host.on.sessionEvent((session, { type, data }) => type === 'assistant/chunk' && watch(session, data.chunk))
  host.on.streamFrame(({ agent, frame }) => {
    if (frame.type === 'chunk') watch(agent.session, frame.chunk)
  })
}
