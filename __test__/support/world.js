// Everything that an end-to-end test needs, in one call: the simulator, its model, and a real dsh that talks to both.
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { targetDir } from '../../scripts/lib/checkout.js'
import { createDsh } from './dsh.js'
import { connectModel } from './model.js'
import { opencodeEnv } from './opencode.js'

// The simulator's client has no types. A computed name keeps the type checker, which comes here from the demo, out.
const { startFeishu } = await import(new URL('feishu.js', import.meta.url).href)

export const CONNECTED = 'dsh-lark-rs: connected'

/**
 * @typedef {object} WorldOptions
 * @property {object} [feishu] the simulator's configuration
 * @property {boolean | object} [opencode] puts the offline opencode on PATH; an object changes its configuration
 * @property {RegExp | string | false} [ready] what to wait for on dsh's stderr, by default `CONNECTED`
 * @property {boolean} [start] `false` leaves the first `restart()` to the caller, who can prepare files and faults
 */

/** @param {WorldOptions & import('./dsh.js').DshOptions} [options] */
export async function startWorld(options = {}) {
  const { ready = CONNECTED, start = true, opencode } = options
  const dsh = await createDsh(options)
  const feishu = await startFeishu({ binary: join(targetDir, 'debug/sim'), ...options.feishu })
  const model = connectModel(feishu.url)
  const workspace = join(dsh.dir, 'workspace')
  mkdirSync(workspace)
  Object.assign(
    dsh.env,
    {
      DEEPSEEK_API_KEY: 'scripted-model-key',
      DEEPSEEK_BASE_URL: model.url,
      DEEPSEEK_SEARCH_BASE_URL: model.url,
      DSH_LARK_APP_ID: feishu.appId,
      DSH_LARK_APP_SECRET: feishu.appSecret,
      DSH_LARK_DOMAIN: feishu.url,
      DSH_LARK_OWNER: feishu.owner,
      DSH_LARK_WORKSPACE: workspace,
    },
    opencode && opencodeEnv(model.url, join(dsh.dir, 'opencode'), opencode === true ? {} : opencode),
    options.env,
  )

  async function close() {
    await dsh.close()
    await feishu.close()
  }

  /**
   * Stops dsh if it runs, starts it, and waits for `ready`.
   * @param {NodeJS.ProcessEnv} [env] changes that also hold for later starts
   */
  async function restart(env) {
    await dsh.restart(env)
    if (ready) await dsh.untilStderr(ready)
  }

  try {
    if (start) await restart()
  } catch (error) {
    await close()
    throw error
  }
  return { feishu, model, dsh, workspace, restart, close }
}
