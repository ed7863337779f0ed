// Who is compared. Each is a set of options for `startWorld`, so each gets a dsh and a simulator of its own.
import { join } from 'node:path'
import { DESK, DESK_READY } from '../../__test__/support/desk.js'
import { startWorld } from '../../__test__/support/world.js'
import { targetDir } from '../../scripts/lib/checkout.js'
import { ROUND_TRIP_MS } from './conditions.js'
import { PROBE } from './probe.js'

export const SIMULATOR = join(targetDir, 'release/sim')

/** A patch entry that loads one file as a dsh plugin. */
export const pluginRow = (id, url) => ({ insert: [{ id, name: url.href }] })

const paced = pace => ({ env: { DSH_LARK_PACE: pace } })

const CONTENDERS = {
  floor: { plugin: false, patch: [DESK], ready: DESK_READY },
  sdk: {
    plugin: false,
    patch: [pluginRow('sdk-rival', new URL('../rivals/sdk.js', import.meta.url))],
    ready: 'sdk-rival: connected',
  },
  balanced: paced('balanced'),
  smooth: paced('smooth'),
  frugal: paced('frugal'),
}

/** Starts a contender under Lark's documented limits. `feishu` and `patch` add to its own. */
export function startContender(name, { feishu, patch = [], ...options } = {}) {
  const contender = CONTENDERS[name]
  return startWorld({
    ...contender,
    ...options,
    feishu: { binary: SIMULATOR, limits: 'documented', roundTripMs: ROUND_TRIP_MS, ...feishu },
    patch: [...(contender.patch ?? []), PROBE, ...patch],
  })
}

/** Gives what `use` makes of a contender's world, which is closed afterwards. */
export async function withContender(name, options, use) {
  const world = await startContender(name, options)
  try {
    return await use({ ...world, name })
  } finally {
    await world.close()
  }
}

/** As `withContender`, for several that stay up side by side. `use` gets their worlds by name. */
export function withContenders([name, ...others], options, use, worlds = {}) {
  if (!name) return use(worlds)
  return withContender(name, options, world => withContenders(others, options, use, { ...worlds, [name]: world }))
}
