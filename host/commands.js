// The slash commands of dsh and its other plugins.
import { AsyncLocalStorage } from 'node:async_hooks'

/** @import {} from '@deepseek-ai/dsh-commands' */
/** @import { HostCommand } from '../types/HostCommand.js' */
/** @import { ListCommands } from '../types/ListCommands.js' */
/** @import { RunCommand } from '../types/RunCommand.js' */
/** @import { StopCommands } from '../types/StopCommands.js' */

/** They only tell the web UI's page to do something. */
const BROWSER_ONLY = new Set(['export'])
const DEADLINE_MS = 9 * 60_000

/** @type {import('./lifecycle.js').Seam} */
export function hostCommands({ ctx, on, pool }) {
  /** @type {AsyncLocalStorage<{session: string, message?: string}>} */
  const running = new AsyncLocalStorage()
  /** @type {HostCommand[] | undefined} */
  let lastSeen
  /** @type {Set<{session: string, name: string, stop: AbortController}>} */
  const unfinished = new Set()

  // dsh marks the text of `/plan <text>` as typed by a person, which would leave its turn to the web UI.
  on.sessionEvent((session, { type, data }) => {
    if (type !== 'agent/inbox/spliced') return
    const command = running.getStore()
    if (command?.session !== session.id || !command.message) return
    for (const { id, source } of data.inserted) if (source.kind === 'user') pool.spokenFor.set(id, command.message)
  })

  return {
    /** @param {ListCommands} request */
    async 'commands.list'({ session, open }) {
      const commands = ctx.get('commands')
      if (!commands) return []
      const own = open ? await pool.open(open) : pool.live(session ?? '')
      const agent = own ?? ctx.agents.list().find(other => other.session.header.origin !== 'subagent')
      if (!agent) return lastSeen
      lastSeen = commands
        .list(agent)
        .filter(({ name }) => !BROWSER_ONLY.has(name))
        .map(({ name, description, input }) => ({ name, description, usage: input?.hint ?? '' }))
      return lastSeen
    },

    /** @param {RunCommand} request */
    async 'commands.run'({ session, line, message }) {
      const stop = new AbortController()
      /** @type {{session: string, name: string, stop: AbortController, message?: string}} */
      const command = { session: session.id, name: line.split(' ')[0], stop, message }
      unfinished.add(command)
      try {
        const agent = await pool.open(session)
        const signal = AbortSignal.any([stop.signal, AbortSignal.timeout(DEADLINE_MS)])
        const done = await running.run(command, () => ctx.get('commands')?.execute(agent, line, [], signal))
        return done && { failed: done.result.kind === 'error', stopped: false, text: done.result.text ?? '' }
      } catch (error) {
        if (!stop.signal.aborted) throw error
        return { failed: false, stopped: true, text: '' }
      } finally {
        unfinished.delete(command)
        // A turn that the command started inherits its context.
        command.message = undefined
      }
    },

    /** @param {StopCommands} request */
    'commands.stop'({ session }) {
      const its = [...unfinished].filter(command => command.session === session)
      for (const { stop } of its) stop.abort()
      return its.map(({ name }) => name)
    },
  }
}
