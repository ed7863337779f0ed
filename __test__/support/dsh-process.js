// One run of the real dsh.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { atExitOrSooner } from './cleanup.js'
import { dshEntry } from './install.js'
import { until } from './until.js'

/** dsh gives its plugins 5 s to unload. */
const STOP_LIMIT_MS = 20_000

/**
 * @param {object} options
 * @param {string} options.profile
 * @param {string} options.cwd
 * @param {NodeJS.ProcessEnv} options.env the whole environment
 * @param {boolean} [options.echo] shows dsh's stderr as it comes
 */
export function spawnDsh({ profile, cwd, env, echo }) {
  const args = [dshEntry, '--profile', profile, ...(profile === 'web' ? ['--no-open', '--port', '0'] : [])]
  const child = spawn(process.execPath, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] })
  const pid = /** @type {number} */ (child.pid)
  const output = { stdout: '', stderr: '' }
  for (const stream of /** @type {const} */ (['stdout', 'stderr'])) {
    child[stream].setEncoding('utf8').on('data', text => (output[stream] += text))
  }
  if (echo) child.stderr.pipe(process.stderr)

  let closed = false
  child.on('close', () => (closed = true))
  /** @type {Promise<{code: number | null, signal: string | null}>} */
  const exited = once(child, 'exit').then(([code, signal]) => ({ code, signal }))

  return {
    pid,
    output,
    exited,

    /** Kills dsh's process group. It is apart from `stop`, so that a test can see what outlives dsh. */
    sweep: atExitOrSooner(() => {
      try {
        process.kill(-pid, 'SIGKILL')
      } catch {
        // The group is already empty.
      }
    }),

    /** @param {NodeJS.Signals} signal */
    async stop(signal) {
      child.kill(signal)
      const lastResort = setTimeout(() => child.kill('SIGKILL'), STOP_LIMIT_MS)
      return exited.finally(() => clearTimeout(lastResort))
    },

    /**
     * @param {'stdout' | 'stderr'} stream
     * @param {RegExp | string} pattern
     * @param {number} [from] the offset at which to start looking
     */
    untilOutput(stream, pattern, from = 0) {
      const expression = typeof pattern === 'string' ? new RegExp(RegExp.escape(pattern)) : pattern
      const what = () => `${pattern} on dsh's ${stream}. Its stderr:\n${output.stderr}`
      return until(() => {
        const match = output[stream].slice(from).match(expression)
        if (!match && closed) throw new Error(`dsh ended without ${what()}`)
        return match
      }, what)
    },

    /** Waits until the web UI is served, and gives its address. */
    async webUrl() {
      return (await this.untilOutput('stdout', /dsh web: (\S+)\s/))[1]
    },
  }
}
