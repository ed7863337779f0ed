// A real dsh with a home of its own and a clean environment.
import { constants, cpSync, mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { toolPath } from '../../scripts/lib/checkout.js'
import { scratchDir } from './cleanup.js'
import { spawnDsh } from './dsh-process.js'
import { installedHome } from './install.js'

/**
 * @typedef {object} DshOptions
 * @property {string} [profile] `web` (the default), or `base` for a profile with no web server
 * @property {boolean} [plugin] `false` gives a `web` profile without this package
 * @property {NodeJS.ProcessEnv} [env] added to the clean environment; `undefined` removes a variable
 * @property {object[]} [patch] the profile's patch list, such as `[{insert: [{id, name: fileUrl}]}]`
 * @property {string} [parentDir] where the directory for this dsh is made
 * @property {boolean} [echo] shows dsh's stderr; `ECHO_DSH=1` does so for every test
 */

/**
 * Prepares a dsh without starting it.
 * @param {DshOptions} [options]
 */
export async function createDsh(options = {}) {
  const { profile = 'web', plugin = true, echo = Boolean(process.env.ECHO_DSH) } = options
  const template = plugin && (await installedHome(profile))
  const scratch = scratchDir(options.parentDir)
  /** @param {string} name */
  const subdir = name => {
    mkdirSync(join(scratch.path, name))
    return join(scratch.path, name)
  }
  const home = subdir('dsh')
  const profileDir = join(home, 'profiles', profile)
  const cwd = subdir('start')
  if (template) cpSync(template, home, { recursive: true, mode: constants.COPYFILE_FICLONE })

  /** @type {ReturnType<typeof spawnDsh>[]} */
  const runs = []
  const current = () => {
    const run = runs.at(-1)
    if (!run) throw new Error('dsh has not been started')
    return run
  }

  const dsh = {
    /** Holds everything of this dsh, and goes with `close`. */
    dir: scratch.path,
    /** `$DSH_HOME` */
    home,
    /** The installed copy of this package. */
    pluginDir: join(profileDir, 'node_modules/dsh-lark-rs'),
    /** The environment of the next start. @type {NodeJS.ProcessEnv} */
    env: {
      PATH: toolPath,
      LANG: 'C.UTF-8',
      HOME: subdir('user'),
      TMPDIR: subdir('tmp'),
      DSH_HOME: home,
      DSH_AGENTS_HOME: subdir('agents'),
      DSH_TELEMETRY_DISABLED: '1',
      ...options.env,
    },
    /** The web UI's address, which changes with each start. @type {string | undefined} */
    url: undefined,

    get pid() {
      return current().pid
    },
    /** What the latest start has written. */
    get stderr() {
      return current().output.stderr
    },
    get exited() {
      return current().exited
    },

    /**
     * Starts dsh and, in the `web` profile, waits until the UI is served.
     * @param {NodeJS.ProcessEnv} [env] changes that also hold for later starts
     */
    async start(env) {
      Object.assign(dsh.env, env)
      runs.push(spawnDsh({ profile, cwd, env: dsh.env, echo }))
      if (profile === 'web') dsh.url = await current().webUrl()
    },
    stop: () => current().stop('SIGTERM'),
    kill: () => current().stop('SIGKILL'),
    /** Stops dsh if it runs, and starts it. @param {NodeJS.ProcessEnv} [env] */
    async restart(env) {
      await runs.at(-1)?.stop('SIGTERM')
      await dsh.start(env)
    },

    /**
     * @param {RegExp | string} pattern
     * @param {number} [from] an earlier `stderr.length`, to see only what came after it
     */
    untilStderr: (pattern, from) => current().untilOutput('stderr', pattern, from),

    /** Replaces the profile's patch list for the next start. @param {object[]} rows */
    patch(rows) {
      mkdirSync(profileDir, { recursive: true })
      // A running dsh would read a file that is written in place while it is still empty.
      const staged = join(scratch.path, 'staged.patch.yml')
      writeFileSync(staged, JSON.stringify(rows, null, 2))
      renameSync(staged, join(profileDir, 'cordis.patch.yml'))
    },

    /**
     * Patches a running dsh until the effect is seen: its watcher drops a change within 50 ms of another.
     * @template T
     * @param {object[]} rows
     * @param {Promise<T>} effect
     */
    patchUntil(rows, effect) {
      const again = setInterval(() => dsh.patch(rows), 1000)
      dsh.patch(rows)
      return effect.finally(() => clearInterval(again))
    },

    async close() {
      await Promise.all(runs.map(run => run.stop('SIGTERM')))
      for (const run of runs) run.sweep()
      scratch.remove()
    },
  }
  if (options.patch) dsh.patch(options.patch)
  return dsh
}
