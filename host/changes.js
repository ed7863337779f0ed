// Holds each tool call until its turn's snapshot is taken, and says where agents are at work.
import { askerOf } from './decisions.js'
import { directoryOf } from './directory.js'

/** @import { ToolAboutToRun } from '../types/ToolAboutToRun.js' */

/** @type {import('./lifecycle.js').Seam} */
export function changeTracking({ ctx, plugin }) {
  // Not `tools/pre-execute`, where another listener's verdict would skip this one.
  // First among the listeners, so that the tool's time limit is not running yet.
  ctx.on(
    'tools/execute',
    async (exec, next) => {
      const session = exec.agent?.session
      if (session?.header.cwd) {
        /** @type {ToolAboutToRun} */
        const call = { session: askerOf(ctx, session).root, cwd: session.header.cwd }
        // A turn that can't be recorded still runs.
        const snapshot = plugin.ask('changes.beforeTool', call, exec.signal).catch(() => {})
        if (plugin.follows(call.session)) await snapshot
      }
      return next()
    },
    { prepend: true },
  )

  return {
    'changes.busyDirectories': () =>
      ctx.agents.list().flatMap(({ status, session }) => (status === 'running' && directoryOf(ctx, session)) || []),
  }
}
