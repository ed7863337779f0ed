// A git repository of many small files, a hundred to a directory.
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'

export function repository(dir, files) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull }
  const git = (...args) => execFileSync('git', args, { cwd: dir, env })
  let version = 0
  /** Rewrites `count` files, spread over the tree at `top`. */
  function change(count, top = dir) {
    version++
    for (let n = 0; n < files; n += files / count) {
      writeFileSync(join(top, `part-${Math.floor(n / 100)}`, `${n}.js`), `export const value${n} = ${version}\n`)
    }
  }
  for (let part = 0; part < files / 100; part++) mkdirSync(join(dir, `part-${part}`), { recursive: true })
  change(files)
  git('init', '--quiet')
  git('-c', 'core.bigFileThreshold=1', 'add', '.')
  git('-c', 'user.name=Owner', '-c', 'user.email=owner@example.invalid', '-c', 'gc.auto=0', 'commit', '-qm', 'Start')
  return { change, git }
}
