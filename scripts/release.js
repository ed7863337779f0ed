// Packs what is published into a directory: the main package without an addon, and a package for each one in native/.
// Only the published manifest names the platform packages, so a checkout installs before they exist.
import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { fail, root } from './lib/checkout.js'

const destination = resolve(process.argv[2] ?? fail('Usage: node scripts/release.js DIRECTORY'))

/** @param {string} dir */
const manifestIn = dir => JSON.parse(fs.readFileSync(join(dir, 'package.json'), 'utf8'))

/** @param {object} manifest @param {Record<string, string>} files by their path in the package, where they are */
function pack(manifest, files) {
  const stage = fs.mkdtempSync(join(tmpdir(), 'dsh-lark-rs-'))
  try {
    for (const [path, source] of Object.entries({ ...files, LICENSE: join(root, 'LICENSE') })) {
      fs.cpSync(source, join(stage, path), { recursive: true })
    }
    fs.writeFileSync(join(stage, 'package.json'), `${JSON.stringify(manifest, null, 2)}\n`)
    execFileSync('npm', ['pack', '--silent', '--pack-destination', destination], { cwd: stage, stdio: 'inherit' })
  } finally {
    fs.rmSync(stage, { recursive: true })
  }
}

const { scripts: _scripts, devDependencies: _tools, ...main } = manifestIn(root)
/** @type {Record<string, string>} */
const optionalDependencies = {}
fs.mkdirSync(destination, { recursive: true })

for (const dir of fs.readdirSync(join(root, 'npm')).map(platform => join(root, 'npm', platform))) {
  const manifest = { ...manifestIn(dir), version: main.version }
  optionalDependencies[manifest.name] = manifest.version
  const addon = join(root, 'native', manifest.main)
  if (fs.existsSync(addon)) pack(manifest, { [manifest.main]: addon, 'README.md': join(dir, 'README.md') })
}

const paths = fs.globSync([...main.files, 'README*'], { cwd: root }).filter(path => !path.endsWith('.node'))
pack({ ...main, optionalDependencies }, Object.fromEntries(paths.map(path => [path, join(root, path)])))
