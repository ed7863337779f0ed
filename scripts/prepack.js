// Builds a checkout that has never been built, which is what an install from git packs.
// pnpm runs this only for a package with a `prepare` script. Ours does nothing, since `npm ci` runs it too.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { root, run } from './lib/checkout.js'

if (!existsSync(join(root, 'native/binding.cjs'))) run('npm', ['run', 'build'])
