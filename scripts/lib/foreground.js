import { fail } from './checkout.js'

/**
 * Waits for Ctrl-C or for dsh to end by itself, then closes and exits.
 * @param {Promise<{code: number | null, signal: string | null}>} dshExited
 * @param {() => Promise<unknown>} close
 */
export async function stayUntilInterrupted(dshExited, close) {
  /** @type {Promise<undefined>} */
  const interrupted = new Promise(resolve => {
    // The listeners stay: one Ctrl-C arrives several times, from the terminal and from each parent process.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(undefined))
  })
  const exit = await Promise.race([interrupted, dshExited])
  await close()
  if (exit) fail(`dsh ended by itself (${exit.signal ?? `exit code ${exit.code}`}).`)
  process.exit(0)
}
