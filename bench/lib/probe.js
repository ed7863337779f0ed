// A dsh plugin that reports on its process, and the calls that ask it.
import { globSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** V8 hands freed pages back from another thread. */
const RELEASE_MS = 1000
const REST_MS = 500

/** The patch entry that loads this file into dsh. */
export const PROBE = { insert: [{ id: 'probe', name: import.meta.url }] }

async function ask(dsh, signal) {
  const seen = dsh.stderr.length
  process.kill(dsh.pid, signal)
  return JSON.parse((await dsh.untilStderr(/probe: (.*)\n/, seen))[1])
}

/** What dsh holds after a full garbage collection, without which the figures mostly tell when V8 last made one. */
export const holdings = dsh => ask(dsh, 'SIGUSR2')

/** dsh's figures once it is at rest: it goes on storing a turn after its end, with or without a bridge. */
async function atRest(dsh) {
  const readings = [await ask(dsh, 'SIGWINCH')]
  do {
    await sleep(REST_MS)
    readings.unshift(await ask(dsh, 'SIGWINCH'))
  } while (readings[0].cpuMs - readings[1].cpuMs > REST_MS / 20)
  return { ...readings[0], stallMs: Math.max(...readings.map(it => it.stallMs)) }
}

/** Runs `work`, and adds dsh's processor time, its event loop's longest stall and the rise of its peak memory. */
export async function withCost(dsh, work) {
  const before = await atRest(dsh)
  const figures = await work()
  const after = await atRest(dsh)
  const rise = figure => [figure, after[figure] - before[figure]]
  return { ...figures, ...Object.fromEntries(['cpuMs', 'v8Ms', 'peakMb'].map(rise)), stallMs: after.stallMs }
}

/**
 * glibc keeps 5 to 10 MB of freed pages, which hide how much is in use. dsh has loaded koffi already, so asking for
 * them back costs every contender the same.
 */
function returnFreePages() {
  if (process.platform !== 'linux') return
  const koffi = createRequire(realpathSync(process.argv[1]))('koffi')
  koffi.load('libc.so.6').func('int malloc_trim(size_t)')(0)
}

/** The processor time of V8's helper threads, which mostly collect garbage. Only Linux tells it. */
function v8Clock() {
  const read = (thread, file) => readFileSync(`${thread}/${file}`, 'utf8')
  // Other threads come and go, and these last as long as the process.
  const isHelper = thread => read(thread, 'comm') === 'V8Worker\n'
  const helpers = globSync('/proc/self/task/*').filter(isHelper)
  return () => helpers.reduce((sum, thread) => sum + parseInt(read(thread, 'schedstat')) / 1e6, 0)
}

export const inject = ['agents']

export function apply(ctx) {
  setFlagsFromString('--expose-gc')
  const collect = runInNewContext('gc')
  const [delays, v8Ms] = [monitorEventLoopDelay(), v8Clock()]
  const tell = figures => console.error(`probe: ${JSON.stringify(figures)}`)
  process.on('SIGWINCH', () => {
    const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage()
    const cpuMs = (userCPUTime + systemCPUTime) / 1000
    tell({ cpuMs, v8Ms: v8Ms(), stallMs: delays.max / 1e6, peakMb: (maxRSS * 1024) / 1e6 })
    delays.reset()
    delays.enable()
  })
  process.on('SIGUSR2', async () => {
    collect({ type: 'major', execution: 'sync', flavor: 'last-resort' })
    await sleep(RELEASE_MS)
    const untrimmedMb = process.memoryUsage.rss() / 1e6
    returnFreePages()
    const { rss, heapUsed, heapTotal } = process.memoryUsage()
    tell({
      untrimmedMb,
      residentMb: rss / 1e6,
      heapMb: heapUsed / 1e6,
      outsideHeapMb: (rss - heapTotal) / 1e6,
      descriptors: readdirSync('/dev/fd').length,
      agents: ctx.agents.list().length,
    })
  })
}
