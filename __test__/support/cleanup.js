// Whatever a test leaves behind goes when its process ends, by a failure or Ctrl-C too.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'

/** @type {Set<() => void>} */
const pending = new Set()

process.on('exit', () => {
  for (const cleanUp of [...pending].toReversed()) cleanUp()
})

for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => {
    // A script that listens for the signal itself ends in its own time.
    if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal])
  })
}

/**
 * Runs `action` once: when the returned function is called, or else at exit.
 * @param {() => void} action
 */
export function atExitOrSooner(action) {
  const cleanUp = () => {
    if (pending.delete(cleanUp)) action()
  }
  pending.add(cleanUp)
  return cleanUp
}

/**
 * A new directory. By default it is outside the checkout, so that no program finds the checkout's git or packages.
 * @param {string} [parent]
 */
export function scratchDir(parent = tmpdir()) {
  mkdirSync(parent, { recursive: true })
  const path = realpathSync(mkdtempSync(join(parent, 'dsh-lark-rs-')))
  return { path, remove: atExitOrSooner(() => rmSync(path, { recursive: true, force: true, maxRetries: 5 })) }
}
