// Finds a session's agent, or brings it to life. Agents are never cached: a disposed one ignores messages silently.
import { report } from './report.js'

/** @import { Context } from '@deepseek-ai/cordis' */
/** @import { Agent, AgentHandle, CreateAgentOptions } from '@deepseek-ai/dsh-agent' */
/** @import { SessionId } from '@deepseek-ai/dsh-session' */
/** @import {} from '@deepseek-ai/dsh-agent-default-model' */
/** @import {} from '@deepseek-ai/dsh-agent-presets' */
/** @import {} from '@deepseek-ai/dsh-host-apiproxy' */
/** @import {} from '@deepseek-ai/dsh-jobs' */
/** @import {} from '@deepseek-ai/dsh-session-persistence' */
/** @import { SessionLogSnapshot } from '@deepseek-ai/dsh-session-query' */
/** @import {} from '@deepseek-ai/dsh-workspace' */
/** @import { ModelChoice } from '../types/ModelChoice.js' */
/** @import { SessionSpec } from '../types/SessionSpec.js' */

/** @param {string} id */
export const sessionId = id => /** @type {SessionId} */ (id)

/** @param {ModelChoice} a @param {ModelChoice} b */
export const sameModel = (a, b) => a.provider === b.provider && a.model === b.model

/** @param {unknown} error */
const isUnknown = error => /not found/i.test(String(error))

/** @param {Context} ctx */
export function agentPool(ctx) {
  /** The agents that we started, and so may dispose. @type {Map<string, AgentHandle>} */
  const owned = new Map()
  /** @type {Map<string, Promise<Agent>>} */
  const opening = new Map()
  /** @type {Map<string, Promise<unknown>>} */
  const closing = new Map()
  /**
   * By session, a model that dsh has not taken over yet.
   * @type {Map<string, {model: ModelChoice, instead?: ModelChoice}>}
   */
  const wantedModels = new Map()
  /** For a message that a dsh command wrote, the chat message that ran it. @type {Map<string, string>} */
  const spokenFor = new Map()
  /** The agents that have been given a message from the chat. @type {WeakSet<Agent>} */
  const prompted = new WeakSet()

  /** @param {string} id */
  const live = id => ctx.agents.get(sessionId(id))

  /** A session's log, or nothing if dsh has never stored it. @param {string} id */
  async function read(id) {
    try {
      // `readSession` first opens every stored session, one after another.
      const stored = await ctx.get('sessionPersistence')?.inspect?.(sessionId(id))
      if (stored?.meta) return { session: stored.meta, events: [...stored.events] }
      return await ctx.get('sessionQuery')?.readSession(sessionId(id))
    } catch (error) {
      if (isUnknown(error)) return undefined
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
    if (spec.fresh) return create(spec)
    const log = await read(spec.id)
    if (log) return resume({ ...spec, model: spec.model ?? lastModel(log) }, selectedPreset(log))
    if (ctx.get('sessionQuery')) return create(spec)
    // Without a way to read logs, only trying tells whether there is one.
    return resume(spec).catch(error => (isUnknown(error) ? create(spec) : Promise.reject(error)))
  }

  /** @param {SessionSpec} spec @param {string} [preset] */
  async function resume(spec, preset) {
    const { agentOptions, setup } = await composition(spec, preset)
    const handle = await ctx.agents.resume({ resumeSessionId: sessionId(spec.id), agentOptions, setup })
    owned.set(spec.id, handle)
    return handle.agent
  }

  /** @param {SessionSpec} spec */
  async function open(spec) {
    await closing.get(spec.id)
    const agent = await find(spec)
    // An agent that the web UI brought to life knows nothing of a choice made before the restart.
    const [{ model }, last] = [spec, agent.session.requestHeader()?.config]
    if (model && !(last && sameModel(model, last)) && !wantedModels.has(spec.id)) wantedModels.set(spec.id, { model })
    handOverModel(spec.id)
    return agent
  }

  /** From dsh 0.2.1 on, an agent keeps its own choice, and a request's model may not be changed. @param {string} id */
  function handOverModel(id) {
    const [choice, wanted] = [live(id)?.model, wantedModels.get(id)]
    if (!choice || !wanted) return
    wantedModels.delete(id)
    choice.select(wanted.model)
  }

  /** @param {SessionSpec} spec @returns {Promise<Agent>} */
  async function find(spec) {
    const agent = live(spec.id) ?? opening.get(spec.id)
    if (agent) return agent
    const revived = revive(spec)
      // Merely viewing the session in the web UI makes it live, and that can happen meanwhile.
      .catch(error => live(spec.id) ?? Promise.reject(error))
      .finally(() => opening.delete(spec.id))
    opening.set(spec.id, revived)
    return revived
  }

  /** The model of the session's next request. @param {SessionSpec} spec @returns {Promise<Partial<ModelChoice>>} */
  async function nextModel(spec) {
    const agent = await open(spec)
    // Only the web UI's own service knows what its picker has chosen.
    const picker = async () => {
      const request = { rpcId: /** @type {never} */ (crypto.randomUUID()), payload: { sessionId: agent.id } }
      const answer = (await ctx.get('apiProxy')?.sessions.models(request))?.result
      return answer?.ok ? answer.value.current : undefined
    }
    const last = agent.session.requestHeader()?.config
    // Asked about a session without a request, the picker would impose dsh's default on it.
    const picked = last && (await picker().catch(() => undefined))
    const { provider, model } =
      wantedModels.get(spec.id)?.model ?? agent.model?.current() ?? picked ?? last ?? agent.options
    return { provider, model }
  }

  /** The later registry, which has `readAt`, knows an owner by its session's id. @param {string} id @returns {any} */
  const jobOwner = id => ('readAt' in (ctx.get('jobs') ?? {}) ? id : live(id))

  /** @param {string} id */
  const runningJobs = id =>
    (ctx.get('jobs')?.list(jobOwner(id)) ?? []).filter(job => {
      return job.status === 'running' && ('owner' in job ? job.owner : job.ownerSession) === id
    })

  /** @param {string} id @returns {import('../types/SessionWork.js').SessionWork} */
  function workNow(id) {
    const agent = live(id)
    if (!agent) return { running: false, jobs: [] }
    // A fork has a parent too.
    const subagents = ctx.agents.list().filter(({ status, session: { header } }) => {
      return status === 'running' && header.origin === 'subagent' && header.parentSession === id
    })
    const labels = [...runningJobs(id).map(job => job.label), ...subagents.map(() => 'subagent')]
    return { running: agent.status === 'running', jobs: labels }
  }

  /** @param {string} id */
  async function work(id) {
    await closing.get(id)
    return workNow(id)
  }

  /** @param {string} id @param {boolean} force */
  async function release(id, force) {
    const handle = owned.get(id)
    const { running, jobs } = workNow(id)
    if (!force && (running || jobs.length > 0)) return false
    if (handle || force) wantedModels.delete(id)
    if (handle) {
      owned.delete(id)
      const disposed = handle.dispose().catch(cause => report('an agent did not close', cause))
      closing.set(id, disposed.finally(() => closing.delete(id)))
    } else if (force) {
      // The agent is the web UI's and stays, but its work ends as that of our own would.
      live(id)?.cancel({ kind: 'user' }, { keepInbox: true })
      for (const job of runningJobs(id)) ctx.get('jobs')?.kill(job.id, jobOwner(id))
    }
    await closing.get(id)
    return true
  }

  return { live, read, open, create, nextModel, work, release, wantedModels, handOverModel, spokenFor, prompted }
}

/** @param {SessionLogSnapshot} log */
export function selectedPreset({ session, events }) {
  return events.findLast(event => event.type === 'agent-preset/selected')?.data.agentPreset ?? session.agentPreset
}

/** @param {SessionLogSnapshot} log */
function lastModel({ events }) {
  const config = events.findLast(event => event.type === 'request/header')?.data.header.config
  return config ? { provider: config.provider, model: config.model } : null
}

/** @typedef {ReturnType<typeof agentPool>} AgentPool */
