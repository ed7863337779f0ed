// Scripts and settings for tests that delegate to opencode.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { saidBy } from './chat.js'

/** A step in which the model calls one tool. */
export const calls = (name, input) => ({ tools: [{ name, arguments: input }] })

export const delegates = (prompt, extra) => calls('subagent_opencode', { description: 'Hand over', prompt, ...extra })

/** All tool results that the model had seen when it last answered `prompt`. */
export const toolResults = async (model, prompt) => saidBy('tool', (await model.requests(prompt)).at(-1))

export const runIdIn = result => result.match(/opencode run ([\w-]+)/)[1]

export function writeOpencodeSettings(dsh, opencode) {
  const file = join(dsh.home, 'lark/settings.json')
  mkdirSync(join(file, '..'), { recursive: true })
  writeFileSync(`${file}.new`, JSON.stringify({ opencode }))
  renameSync(`${file}.new`, file)
}
