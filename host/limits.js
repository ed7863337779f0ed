// Members' limits, enforced at the tool call. A turn with nobody from the chat behind it never crosses into Rust here.
import { AsyncLocalStorage } from 'node:async_hooks'
import { askerOf } from './decisions.js'
import { anchored, anchoredArguments, isSearch } from './directory.js'
import { briefer, causesOf, startedBy } from './work.js'

/** @import { Agent } from '@deepseek-ai/dsh-agent' */
/** @import { ToolExecution, ToolExecutionResult } from '@deepseek-ai/dsh-tools' */
/** @import { GateAnswer } from '../types/GateAnswer.js' */
/** @import { GatedCall } from '../types/GatedCall.js' */
/** @import { LimitsBehind } from '../types/LimitsBehind.js' */
/** @import { LimitsBriefed } from '../types/LimitsBriefed.js' */
/** @import { LimitsClaimed } from '../types/LimitsClaimed.js' */
/** @import { LimitsStarted } from '../types/LimitsStarted.js' */
/** @import { SearchFinds } from '../types/SearchFinds.js' */

const UNCHECKED = 'The limits of this chat could not be checked, so the call was refused.'

/** @type {import('./lifecycle.js').Seam} */
export function toolLimits({ ctx, plugin, pool }) {
  /**
   * Who is behind each agent's latest turn: `null` if Rust could not say.
   * @type {WeakMap<Agent, Promise<unknown[] | null>>}
   */
  const behind = new WeakMap()
  /** @type {Set<Agent>} */
  const limited = new Set()
  /** Who is behind the tool call that the present code descends from. @type {AsyncLocalStorage<unknown[]>} */
  const calling = new AsyncLocalStorage()
  /** @type {WeakSet<ToolExecution>} */
  const admitted = new WeakSet()

  /** Rust fails to take a note only while it closes. @param {string} name @param {unknown} note */
  const tell = (name, note) => void plugin.ask(name, note).catch(() => {})

  /** @param {Agent} agent */
  async function isChecked(agent) {
    const speakers = await behind.get(agent)
    if (speakers !== null) return Boolean(speakers?.length)
    return limited.has(agent) || plugin.follows(askerOf(ctx, agent.session).root)
  }

  ctx.on('agent/inbox/claimed', ({ agent, message, turn }) => {
    /** @type {LimitsClaimed} */
    const claimed = { session: agent.id, turn, causes: causesOf(agent.id, message) }
    const answer = /** @type {Promise<LimitsBehind>} */ (plugin.ask('limits.claimed', claimed))
    const speakers = answer.then(({ speakers, limited: isLimited }) => {
      limited[isLimited ? 'add' : 'delete'](agent)
      return speakers
    })
    behind.set(agent, speakers.catch(() => null))
  })

  ctx.on('agent/inbox/inserted', ({ agent, message }) => {
    const parent = briefer(agent.session.header, message)
    if (!parent) return
    const speakers = calling.getStore() ?? []
    tell('limits.briefed', /** @satisfies {LimitsBriefed} */ ({ session: agent.id, parent, speakers }))
  })

  ctx.on('agent/disposed', ({ agent }) => {
    limited.delete(agent)
    tell('limits.disposed', agent.id)
  })

  /** @param {Agent} agent @param {ToolExecution} exec @returns {Promise<string | undefined>} why it may not run */
  async function objection(agent, exec) {
    // dsh has not said which message this turn took, so it may be a member's.
    if (pool.prompted.has(agent) && !behind.has(agent)) return UNCHECKED
    if (!(await isChecked(agent))) return undefined
    /** @type {GatedCall} */
    const call = {
      asker: askerOf(ctx, agent.session, exec.rootCallId),
      cwd: agent.session.header.cwd ?? '',
      tool: exec.name,
      arguments: JSON.stringify(anchoredArguments(ctx, agent.session, exec) ?? null),
    }
    const answer = /** @type {GateAnswer} */ (await plugin.ask('limits.admit', call, exec.signal))
    if (answer.kind !== 'stop') return answer.kind === 'deny' ? answer.reason : undefined
    agent.cancel({ kind: 'user' }, { keepInbox: true })
    return 'The person who asked for this no longer has access.'
  }

  ctx.on(
    'tools/pre-execute',
    async (exec, next) => {
      const reason = exec.agent && (await objection(exec.agent, exec).catch(() => UNCHECKED))
      if (reason !== undefined) return { kind: 'deny', reason }
      admitted.add(exec)
      return next()
    },
    { prepend: true },
  )

  /**
   * dsh renders the new value before it counts, shortens or spills anything, so no trace of the rest is left.
   * @param {Agent} agent @param {any} args @param {ToolExecutionResult} result @returns {Promise<ToolExecutionResult>}
   */
  async function withoutSecrets(agent, args, result) {
    if (result.isError) return result
    const value = /** @type {Record<string, (string | { path: string })[]>} */ (result.value)
    const list = 'matches' in value ? 'matches' : 'paths'
    /** @param {string | { path: string }} find */
    const pathOf = find => anchored(ctx, agent.session, typeof find === 'string' ? find : find.path)
    const paths = [...new Set(value[list].map(pathOf))]
    /** @type {SearchFinds} */
    const finds = { session: agent.id, cwd: agent.session.header.cwd ?? '', root: pathOf(args.path ?? '.'), paths }
    const answer = /** @type {string[] | null} */ (await plugin.ask('limits.withheld', finds))
    const withheld = new Set(answer ?? paths)
    return { ...result, value: { ...value, [list]: value[list].filter(find => !withheld.has(pathOf(find))) } }
  }

  // dsh turns a rejection here into the call's error, and shows nothing of its result.
  ctx.on('tools/execute', async (exec, next) => {
    const { agent, name } = exec
    if (!agent) return next()
    // Another plugin's listener can allow a call before ours has seen it.
    const reason = admitted.has(exec) ? undefined : await objection(agent, exec).catch(() => UNCHECKED)
    if (reason !== undefined) throw new Error(reason)
    const result = await calling.run((await behind.get(agent)) ?? [], next)
    const work = result.isError ? undefined : startedBy(agent.id, name, result.value)
    if (work) tell('limits.started', /** @satisfies {LimitsStarted} */ ({ session: agent.id, work }))
    return isSearch(name) && (await isChecked(agent)) ? withoutSecrets(agent, exec.arguments, result) : result
  })

  // An agent that the web UI holds outlives this plugin, and must not finish a member's turn unchecked.
  ctx.effect(() => () => {
    for (const agent of limited) if (agent.status === 'running') agent.cancel({ kind: 'disposed' }, { keepInbox: true })
  })
}
