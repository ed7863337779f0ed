// What the guardian must know of dsh's life: that it came through its boot, and that an error is ending it.
import { setTimeout as sleep } from 'node:timers/promises'

/** dsh checks its plugins only after the loader has settled, and unloads us if one of them failed. */
const BOOT_VERDICT_MS = 300

/** @type {import('./lifecycle.js').Seam} */
export function guardian({ ctx, plugin }) {
  /** @param {unknown} cause */
  function failing(cause) {
    const words = cause instanceof Error ? cause.message : typeof cause === 'string' ? cause : 'unhandled rejection'
    plugin.ask('guardian.failing', words).catch(() => {})
  }

  Promise.resolve()
    .then(() => ctx.get('loader')?.await())
    .catch(failing)
  ctx.effect(() => {
    process.on('uncaughtExceptionMonitor', failing)
    // As the only listener, ours would keep Node from ending.
    if (process.listenerCount('unhandledRejection') > 0) process.prependListener('unhandledRejection', failing)
    return () => void process.off('uncaughtExceptionMonitor', failing).off('unhandledRejection', failing)
  })

  return { 'guardian.booted': () => sleep(BOOT_VERDICT_MS, undefined, { ref: false }) }
}
