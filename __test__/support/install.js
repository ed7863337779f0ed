// Installs the checkout into dsh as a user does: `npm pack`, then `dsh plugin add`.
import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { fixture, localDir, root, toolPath } from '../../scripts/lib/checkout.js'
import { scratchDir } from './cleanup.js'

export const dshEntry = join(fixture, 'node_modules/@deepseek-ai/dsh/lib/bin.js')

const cacheDir = join(localDir, 'installs')
/** Longer than a test takes to copy an install, and short enough that an afternoon's builds don't fill the disk. */
const KEEP_UNUSED_MS = 10 * 60_000
/** A process keeps to one build, even if the checkout is rebuilt while it runs. @type {Map<string, string>} */
const chosen = new Map()

/**
 * A dsh home with the plugin in one profile. It is shared by everyone who packs the same files: copy it, never run it.
 * @param {string} profile `web`, or any new name for a base-only profile
 */
export async function installedHome(profile) {
  const known = chosen.get(profile)
  const entry = known && fs.existsSync(known) ? known : join(cacheDir, `${profile}-${packageDigest()}`)
  chosen.set(profile, entry)
  if (!fs.existsSync(entry)) await fillCache(profile, entry)
  fs.utimesSync(entry, new Date(), new Date())
  removeUnused()
  return entry
}

/** A digest of what `npm pack` takes. It is far quicker than packing. */
function packageDigest() {
  const { files } = JSON.parse(fs.readFileSync(join(root, 'package.json'), 'utf8'))
  const patterns = ['package.json', ...files].flatMap(path => [path, `${path}/**`])
  const hash = createHash('sha256')
  for (const path of [...new Set(fs.globSync(patterns, { cwd: root }))].toSorted()) {
    if (fs.statSync(join(root, path)).isFile()) hash.update(`${path}\0`).update(fs.readFileSync(join(root, path)))
  }
  return hash.digest('hex').slice(0, 16)
}

/**
 * Packs the checkout into a dsh home and installs it there, in place of an earlier build.
 * @param {string} home
 * @param {string} profile
 * @param {NodeJS.ProcessEnv} [extraEnv]
 */
export async function installPlugin(home, profile, extraEnv) {
  const env = {
    ...process.env,
    PATH: toolPath,
    DSH_HOME: home,
    DSH_TELEMETRY_DISABLED: '1',
    NODE_DISABLE_COMPILE_CACHE: '1',
    npm_config_update_notifier: 'false',
    ...extraEnv,
  }
  const exec = promisify(execFile)
  // pnpm would keep the old bytes of a tarball at a path that it knows.
  const tarballs = join(home, 'tarballs')
  const destination = join(tarballs, packageDigest())
  fs.mkdirSync(destination, { recursive: true })
  const packed = await exec('npm', ['pack', '--silent', '--pack-destination', destination], { cwd: root, env })
  const tarball = join(destination, packed.stdout.trim())
  await exec(process.execPath, [dshEntry, 'plugin', '--profile', profile, 'add', tarball], { cwd: home, env })
  for (const dir of fs.readdirSync(tarballs).map(name => join(tarballs, name))) {
    if (dir !== destination) fs.rmSync(dir, { recursive: true })
  }
}

/**
 * @param {string} profile
 * @param {string} entry
 */
async function fillCache(profile, entry) {
  const staging = scratchDir(cacheDir)
  const home = join(staging.path, 'home')
  // Every build would otherwise leave its addon in the user's own caches.
  const store = join(staging.path, 'store')
  try {
    await installPlugin(home, profile, { npm_config_cache: store, npm_config_store_dir: store })
    // The entry appears whole or not at all. Of two processes that install at once, the first rename wins.
    fs.renameSync(home, entry)
  } catch (error) {
    if (!fs.existsSync(entry)) throw error
  } finally {
    staging.remove()
  }
}

function removeUnused() {
  for (const name of fs.readdirSync(cacheDir)) {
    const path = join(cacheDir, name)
    const usedAt = fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity
    if (usedAt < Date.now() - KEEP_UNUSED_MS) fs.rmSync(path, { recursive: true, force: true })
  }
}
