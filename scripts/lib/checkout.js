// Where things are in the checkout, and how to run its tools. Runs on Node 20, before anything is installed.
import { spawnSync } from 'node:child_process'
import { delimiter, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('../..', import.meta.url))
export const fixture = join(root, '__test__/fixture')
export const localDir = join(root, '.local')
export const targetDir = resolve(root, process.env.CARGO_TARGET_DIR ?? 'target')
export const toolsDir = join(root, 'node_modules/.bin')

/** The user's PATH behind the pinned Node, pnpm and checkers. */
export const toolPath = [toolsDir, process.env.PATH].join(delimiter)

/**
 * Runs a program in the checkout with its output shown, and ends this process if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export function run(program, args, env) {
  const { status, error } = spawnSync(program, args, {
    cwd: root,
    stdio: 'inherit',
    env: { ...process.env, PATH: toolPath, npm_config_update_notifier: 'false', ...env },
  })
  if (status !== 0) fail(`Failed: ${[program, ...args].join(' ')}${error ? ` (${error.message})` : ''}`)
}

/**
 * @param {string} message
 * @returns {never}
 */
export function fail(message) {
  console.error(message)
  process.exit(1)
}
