import { setTimeout as sleep } from 'node:timers/promises'

/** Long enough for a busy machine: only a failing test waits this long. */
export const PATIENCE_MS = 60_000

/**
 * Waits until `probe` gives a truthy value, and returns it.
 * @template T
 * @param {() => T | Promise<T>} probe
 * @param {string | (() => string)} what names the condition in the error
 * @returns {Promise<Exclude<NonNullable<T>, false>>}
 */
export async function until(probe, what, timeoutMs = PATIENCE_MS) {
  const deadline = Date.now() + timeoutMs
  do {
    const value = await probe()
    if (value) return /** @type {Exclude<NonNullable<T>, false>} */ (value)
    await sleep(20)
  } while (Date.now() < deadline)
  throw new Error(`Gave up after ${timeoutMs} ms waiting for ${typeof what === 'string' ? what : what()}`)
}
