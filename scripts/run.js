// The entry of every npm script: installs what is missing, then runs `scripts/<name>.js` on the pinned Node.
import { spawn } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fixture, root, run, toolPath, toolsDir } from './lib/checkout.js'

/** @param {string} path */
const readIfThere = path => (existsSync(path) ? readFileSync(path, 'utf8') : undefined)

function toolsAreInstalled() {
  const { devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  /** @param {string} name */
  const installed = name => JSON.parse(readIfThere(join(root, 'node_modules', name, 'package.json')) ?? '{}').version
  return Object.entries(devDependencies).every(([name, version]) => installed(name) === version)
}

function fixtureIsInstalled() {
  return readIfThere(join(fixture, 'node_modules/.pnpm/lock.yaml')) === readIfThere(join(fixture, 'pnpm-lock.yaml'))
}

const [name, ...args] = process.argv.slice(2)
if (!toolsAreInstalled()) run('npm', ['ci', '--include=dev', '--no-audit', '--no-fund'])
if (name !== 'build' && !fixtureIsInstalled()) {
  run('pnpm', ['-C', fixture, 'install', '--frozen-lockfile', '--ignore-scripts'])
}

const script = spawn(join(toolsDir, 'node'), [join(root, 'scripts', `${name}.js`), ...args], {
  cwd: root,
  stdio: 'inherit',
  env: { ...process.env, PATH: toolPath },
})
// Stay until the script has cleaned up, so that the prompt comes back last.
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => script.kill(signal))
}
script.on('exit', code => process.exit(code ?? 1))
