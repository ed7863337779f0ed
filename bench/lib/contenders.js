// Who is compared. Each is a set of options for `startWorld`, so each gets a dsh and a simulator of its own.
import { startWorld } from '../../__test__/support/world.js'
import { ROUND_TRIP_MS } from './conditions.js'

/** A patch entry that loads one file as a dsh plugin. */
export const pluginRow = (id, url) => ({ insert: [{ id, name: url.href }] })

const paced = pace => ({ env: { DSH_LARK_PACE: pace } })

const CONTENDERS = {
  floor: { plugin: false, ready: false },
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
export function startContender(name, { feishu, patch = [] } = {}) {
  const contender = CONTENDERS[name]
  return startWorld({
    ...contender,
    feishu: { limits: 'documented', roundTripMs: ROUND_TRIP_MS, ...feishu },
    patch: [...(contender.patch ?? []), ...patch],
  })
}
