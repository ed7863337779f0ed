// Builds the addon into `native/`. `napi build` always passes `--target`, which would compile every dependency a
// second time, apart from the simulator and the tests. So cargo builds, and napi only writes the loader and the types.
import { copyFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execFileSync } from 'node:child_process'
import { generateTypeDef, parseTriple, writeJsBinding } from '@napi-rs/cli'
import { root, run, targetDir } from './checkout.js'
import { buildClient } from './client.js'

/** @typedef {'debug' | 'release'} Profile */

/** @type {Partial<Record<NodeJS.Platform, string>>} */
const LIBRARY_NAMES = { darwin: 'libnode.dylib', win32: 'node.dll' }

/** @param {Profile} profile */
const typeDefDir = profile => join(targetDir, profile, 'napi-types')

/**
 * Runs cargo with napi's type output on. Changing that variable between two runs would rebuild the addon.
 * @param {string[]} args
 * @param {Profile} [profile]
 */
export function cargo(args, profile = 'debug') {
  mkdirSync(typeDefDir(profile), { recursive: true })
  run('cargo', args, { NAPI_TYPE_DEF_TMP_FOLDER: typeDefDir(profile) })
}

/** Builds the addon, the settings page and the simulator. */
export async function buildDebug() {
  // `--examples` turns on the features of the dev-dependencies, so `cargo test` reuses everything that is built here.
  cargo(['build', '--workspace', '--lib', '--bins', '--examples'])
  await writeNative('debug')
  await buildClient()
}

/** Builds what ships. The release profile strips the addon. */
export async function buildRelease() {
  cargo(['build', '--release', '--package', 'node'], 'release')
  await writeNative('release')
  await buildClient()
}

/** @param {Profile} profile */
async function writeNative(profile) {
  const { name, version, napi } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const outputDir = join(root, 'native')
  mkdirSync(outputDir, { recursive: true })

  const host = execFileSync('rustc', ['--print', 'host-tuple'], { encoding: 'utf8' }).trim()
  const addon = join(outputDir, `${napi.binaryName}.${parseTriple(host).platformArchABI}.node`)
  // Writing into an addon that a process has loaded would crash that process.
  const staged = `${addon}.${process.pid}`
  copyFileSync(join(targetDir, profile, LIBRARY_NAMES[process.platform] ?? 'libnode.so'), staged)
  renameSync(staged, addon)

  const { exports, dts } = await generateTypeDef({ typeDefDir: typeDefDir(profile), cwd: root, constEnum: false })
  writeFileSync(join(outputDir, 'binding.d.cts'), dts)
  await writeJsBinding({
    platform: true,
    idents: exports,
    jsBinding: 'binding.cjs',
    binaryName: napi.binaryName,
    packageName: name,
    version,
    outputDir,
  })
}
