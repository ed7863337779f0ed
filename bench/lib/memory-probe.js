// A dsh plugin that reports the process's resident memory on SIGUSR2. It collects garbage first: otherwise the figure
// mostly tells when V8 last did.
import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** V8 hands freed pages back from another thread. */
const RELEASE_MS = 1000

export function apply() {
  setFlagsFromString('--expose-gc')
  const collect = runInNewContext('gc')
  process.on('SIGUSR2', async () => {
    collect({ type: 'major', execution: 'sync', flavor: 'last-resort' })
    await sleep(RELEASE_MS)
    console.error(`resident: ${process.memoryUsage.rss()} bytes`)
  })
}
