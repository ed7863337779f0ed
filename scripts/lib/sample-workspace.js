import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'

const COMMITS = [
  { subject: 'Describe the project', path: 'README.md', text: '# Greeter\n\nA sample project for the demo.\n' },
  {
    subject: 'Greet by name',
    path: 'greet.js',
    text: '// TODO: greet in other languages\nexport function greet(name) {\n  return `Hello, ${name}!`\n}\n',
  },
]

/**
 * Makes a directory into the small git project that the scripted model's scenes work on.
 * @param {string} dir
 */
export function fillSampleWorkspace(dir) {
  // The user's git configuration may sign commits or run hooks.
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_SYSTEM: devNull }
  /** @param {string[]} args */
  const git = (...args) => execFileSync('git', args, { cwd: dir, env })
  git('init', '--quiet', '--initial-branch=main')
  git('config', 'user.name', 'Owner')
  git('config', 'user.email', 'owner@example.invalid')
  for (const { subject, path, text } of COMMITS) {
    writeFileSync(join(dir, path), text)
    git('add', path)
    git('commit', '--quiet', '--message', subject)
  }
}
