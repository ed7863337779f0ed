// Starts the addon, joins it to each of dsh's seams, and takes it all down again.
import { homedir } from 'node:os'
import { REMEDY, startPlugin, thisProgram } from './addon.js'
import { agentCalls } from './agent-calls.js'
import { agentPool } from './agent-pool.js'
import { changeTracking } from './changes.js'
import { hostCommands } from './commands.js'
import { credentials } from './credentials.js'
import { decisions } from './decisions.js'
import { fileTools } from './files.js'
import { hostGaps } from './gaps.js'
import { guardian } from './guardian.js'
import { handoff } from './handoff.js'
import { toolLimits } from './limits.js'
import { sharedListeners } from './listeners.js'
import { models } from './models.js'
import { settingsPage } from './page.js'
import { report } from './report.js'
import { sessionEvents } from './session-events.js'
import { storedSessions } from './sessions.js'
import { subagentProvider } from './subagents.js'

/** @import { Context } from '@deepseek-ai/cordis' */

/**
 * @typedef {object} Host
 * @property {Context} ctx
 * @property {ReturnType<typeof sharedListeners>} on
 * @property {import('./addon.js').Plugin} plugin
 * @property {import('./agent-pool.js').AgentPool} pool
 * @property {Set<import('../types/HostGap.js').HostGap>} gaps what this dsh has shown that it lacks
 * @typedef {Record<string, (request: any) => unknown>} Calls what Rust may call, by name
 * @typedef {(host: Host) => Calls | void} Seam
 */

/** @type {Seam[]} */
const SEAMS = [
  sessionEvents,
  agentCalls,
  credentials,
  decisions,
  fileTools,
  handoff,
  toolLimits,
  changeTracking,
  storedSessions,
  models,
  hostCommands,
  subagentProvider,
  hostGaps,
  guardian,
  settingsPage,
]

const never = () => new Promise(() => {})

/**
 * @param {Context} ctx
 * @returns {() => Promise<void>} resolves once sockets, tasks and locks are gone
 */
export function load(ctx) {
  /** @type {Calls} */
  const calls = {}
  let unloading = false
  // Most of dsh's services do not exist yet while plugins are being applied.
  const booted = Promise.resolve()
    .then(() => ctx.get('loader')?.await())
    .catch(() => {})

  /** @param {string} name @param {unknown} request */
  async function answer(name, request) {
    const outcome = booted.then(() => (unloading ? undefined : calls[name](request)))
    await outcome.catch(() => {})
    // A call that fails because dsh is going down must not count as the message's failure.
    return unloading ? never() : outcome
  }

  let plugin
  try {
    const stateDir = ctx.get('dshHomePath')('lark')
    plugin = startPlugin({ stateDir, homeDir: homedir(), environment: process.env, program: thisProgram() }, answer)
  } catch (cause) {
    report('the native addon did not load, so the plugin is off', cause, REMEDY)
    return async () => {}
  }

  Object.assign(calls, join(ctx, plugin))

  return () => {
    unloading = true
    return plugin.close().catch(cause => report('unloading failed', cause))
  }
}

/** Joins the plugin to each seam that this dsh has. @param {Context} ctx @param {Host['plugin']} plugin */
export function join(ctx, plugin) {
  /** @type {Host} */
  const host = { ctx, on: sharedListeners(ctx), plugin, pool: agentPool(ctx), gaps: new Set() }
  /** @type {Calls} */
  const calls = {}
  for (const seam of SEAMS) {
    try {
      Object.assign(calls, seam(host))
    } catch (cause) {
      host.gaps.add({ feature: 'other', lacks: seam.name })
      report(`this dsh does not offer what ${seam.name} needs, so that part is off`, cause)
    }
  }
  return calls
}
