// Finds a session's agent, or brings it to life. Agents are never cached: a disposed one ignores messages silently.
import { report } from './report.js'

/** @import { Context } from '@deepseek-ai/cordis' */
/** @import { Agent, AgentHandle, CreateAgentOptions } from '@deepseek-ai/dsh-agent' */
/** @import { SessionEvent, SessionId } from '@deepseek-ai/dsh-session' */
/** @import {} from '@deepseek-ai/dsh-agent-default-model' */
/** @import {} from '@deepseek-ai/dsh-agent-presets' */
/** @import {} from '@deepseek-ai/dsh-jobs' */
/** @import {} from '@deepseek-ai/dsh-session-query' */
/** @import {} from '@deepseek-ai/dsh-workspace' */
/** @import { SessionSpec } from '../types/SessionSpec.js' */

/** @param {string} id */
export const sessionId = id => /** @type {SessionId} */ (id)

/** @param {Context} ctx */
export function agentPool(ctx) {
  /** The agents that we started, and so may dispose. @type {Map<string, AgentHandle>} */
  const owned = new Map()
  /** @type {Map<string, Promise<Agent>>} */
  const opening = new Map()

  /** @param {string} id */
  const live = id => ctx.agents.get(sessionId(id))

  /** A session's log, or nothing if dsh has never stored it. @param {string} id */
  async function read(id) {
    try {
      return await ctx.get('sessionQuery')?.readSession(sessionId(id))
    } catch (error) {
      if (/not found/i.test(String(error))) return undefined
      throw error
    }
  }

  /** @param {SessionSpec} spec @param {string | undefined} wanted */
  async function composition({ model }, wanted) {
    const presets = ctx.get('agentPresets')
    const preset = (await presets?.resolve(wanted))?.id
    const choice = model ?? ctx.get('agentDefaultModel')?.currentSelection()
    return {
      preset,
      agentOptions: { ...choice },
      // In the web profile an agent has no tools until a preset is mounted.
      setup: async (/** @type {Context} */ agentCtx) => void (await presets?.mount(agentCtx, preset)),
    }
  }

  /** @param {SessionSpec} spec @param {Partial<CreateAgentOptions>} [extra] */
  async function create(spec, extra) {
    const { preset, ...common } = await composition(spec, extra?.meta?.agentPreset)
    const meta = { ...extra?.meta, cwd: spec.cwd, ...(preset && { agentPreset: preset }) }
    const handle = await ctx.agents.create({ ...extra, sessionId: sessionId(spec.id), meta, ...common })
    owned.set(spec.id, handle)
    fileUnderWorkspace(spec).catch(cause => report('a session could not be filed under its workspace', cause))
    return handle.agent
  }

  /** @param {SessionSpec} spec */
  async function fileUnderWorkspace({ id, cwd }) {
    await (await ctx.get('workspaceRegistry')?.create(cwd))?.attachSession(sessionId(id))
  }

  /** @param {SessionSpec} spec */
  async function revive(spec) {
    const log = spec.fresh ? undefined : await read(spec.id)
    if (!log) return create(spec)
    const { agentOptions, setup } = await composition(spec, selectedPreset(log.events) ?? log.session.agentPreset)
    const handle = await ctx.agents.resume({ resumeSessionId: sessionId(spec.id), agentOptions, setup })
    owned.set(spec.id, handle)
    return handle.agent
  }

  /** @param {SessionSpec} spec @returns {Promise<Agent>} */
  async function open(spec) {
    const agent = live(spec.id) ?? opening.get(spec.id)
    if (agent) return agent
    const revived = revive(spec)
      // Merely viewing the session in the web UI makes it live, and that can happen meanwhile.
      .catch(error => live(spec.id) ?? Promise.reject(error))
      .finally(() => opening.delete(spec.id))
    opening.set(spec.id, revived)
    return revived
  }

  /** @param {Agent} agent */
  function hasWork(agent) {
    const isChild = (/** @type {Agent} */ other) => other.session.header.parentSession === agent.id
    return (
      [agent, ...ctx.agents.list().filter(isChild)].some(({ status }) => status === 'running') ||
      Boolean(ctx.get('jobs')?.list(agent).some(job => job.status === 'running'))
    )
  }

  /** @param {string} id @param {boolean} force */
  async function release(id, force) {
    const handle = owned.get(id)
    if (handle && !force && live(id) === handle.agent && hasWork(handle.agent)) return false
    owned.delete(id)
    await handle?.dispose()
    return true
  }

  return { live, read, open, create, release }
}

/** @param {readonly SessionEvent[]} events */
function selectedPreset(events) {
  const selected = events.findLast(event => event.type === 'agent-preset/selected')
  return selected?.data.agentPreset
}

/** @typedef {ReturnType<typeof agentPool>} AgentPool */
