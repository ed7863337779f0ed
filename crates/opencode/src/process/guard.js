// The plugin that the guarded opencode process loads. It decides nothing: it sees to it that every tool call asks.
// Configuration alone can't, since an "always" that the user once gave in opencode outranks any `ask` rule.
import { realpath } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, join, resolve, sep } from 'node:path'

/** Actions that do nothing by themselves: what follows from them asks. */
const HARMLESS = new Set(['external_directory', 'question', 'skill', 'subagent', 'todowrite'])
/** Tools whose own request is sure to come, and says more than ours would (an edit's carries the diff). */
const ASK_THEMSELVES = new Set(['read', 'glob', 'grep', 'edit', 'write', 'patch', 'webfetch', 'websearch'])
/** Hidden from a read-only run, so that its model doesn't spend turns on what would be rejected. */
const BEYOND_READING = ['shell', 'edit', 'webfetch', 'websearch', 'subagent', 'execute']
/** What dsh keeps from its own agent's commands, and opencode's configuration, which can hold keys. */
const CREDENTIAL = /KEY|PASSWORD|SECRET|TOKEN|^OPENCODE_CONFIG_CONTENT$/i
const SEARCHES = new Set(['glob', 'grep'])
const MATCHES_SEARCHED = 10_000
const MATCHES_SHOWN = 100

/** @typedef {{ messageID: string, id: string }} Call */

/** @param {Call} call */
const keyOf = call => `${call.messageID}/${call.id}`

/** @param {any} opencode */
async function askBeforeEveryTool(opencode) {
  const approved = new Set()
  await opencode.tool.hook('execute.before', async (/** @type {any} */ call) => {
    if (HARMLESS.has(call.tool) || ASK_THEMSELVES.has(call.tool)) return
    approved.delete(keyOf(call))
    const { tool: action, sessionID, agent, messageID, id } = call
    const source = { type: 'tool', messageID, id }
    const resources = [action === 'shell' ? String(call.input?.command) : '*']
    await opencode.permission.assert({ action, resources, sessionID, agent, source })
    approved.add(keyOf(call))
  })
  await opencode.permission.hook('evaluate', (/** @type {any} */ request) => {
    if (request.effect === 'deny') return
    const settled = HARMLESS.has(request.action) || (request.source && approved.has(keyOf(request.source)))
    request.effect = settled ? 'allow' : 'ask'
  })
}

/** @param {string[]} rules the last that fits decides @returns {(path: string) => boolean} */
function matcher(rules) {
  const { Glob } = /** @type {any} */ (globalThis).Bun
  const compiled = rules.map(rule => ({ holds: rule[0] !== '!', glob: new Glob(rule.replace(/^!/, '').toLowerCase()) }))
  return path => compiled.findLast(({ glob }) => glob.match(path.replaceAll('\\', '/').toLowerCase()))?.holds ?? false
}

/** What a tool's path means. @param {string} directory @param {unknown} path */
const named = (directory, path) => resolve(directory, String(path).replace(/^~(?=$|[\\/])/, homedir))

/** @param {any} opencode */
async function withholdCredentialsFromCommands(opencode) {
  await opencode.shell.hook('create.before', (/** @type {{ env: Record<string, string> }} */ { env }) => {
    for (const name of Object.keys(env)) {
      if (CREDENTIAL.test(name) && !opencode.options.chosenVariables.includes(name)) delete env[name]
    }
  })
}

/**
 * With a file, opencode reads every `AGENTS.md` between it and the working directory, unasked and through any link.
 * @param {any} opencode
 * @param {(path: string) => boolean} isSecret
 */
async function refuseStrayInstructions(opencode, isSecret) {
  await opencode.tool.hook('execute.before', async (/** @type {any} */ call) => {
    if (call.tool !== 'read') return
    const inside = join(await realpath(opencode.location.directory), sep)
    const path = named(inside, call.input?.path)
    // opencode may settle for a file with a similar name in the same directory.
    const start = await realpath(path).catch(() => realpath(dirname(path)).catch(() => ''))
    for (let level = start; level.startsWith(inside) && level !== inside; level = dirname(level)) {
      const file = join(level, 'AGENTS.md')
      const real = await realpath(file).catch(() => undefined)
      if (real && (!real.startsWith(inside) || !real.endsWith('.md') || isSecret(real))) {
        throw new Error(`Nothing beside ${file} can be read: it is a link, and not to one of the project's documents.`)
      }
    }
  })
}

/**
 * @template T
 * @param {T[]} found
 * @param {(find: T) => string} pathOf
 * @param {(path: string) => boolean} isSecret
 */
async function withoutSecrets(found, pathOf, isSecret) {
  const files = [...new Set(found.map(pathOf))]
  const targets = await Promise.all(files.map(file => realpath(file).catch(() => file)))
  const withheld = new Set(files.filter((file, index) => isSecret(file) || isSecret(targets[index])))
  return found.filter(find => !withheld.has(pathOf(find)))
}

/**
 * @param {any} opencode
 * @param {(path: string) => boolean} isSecret
 */
async function withholdSecretsFromSearches(opencode, isSecret) {
  /** @param {any} find a line from `grep`, or a file from `glob` */
  const pathOf = find => resolve(opencode.location.directory, (find.entry ?? find).path)
  /** @param {any} find */
  const shown = find => (find.entry ? `${pathOf(find)}:${find.line}: ${find.text.trimEnd()}` : pathOf(find))

  // The model's limit applies after the filter. Before it, a result cut short would tell that a secret had matched.
  const limits = new Map()
  await opencode.tool.hook('execute.before', (/** @type {any} */ call) => {
    if (!SEARCHES.has(call.tool)) return
    limits.set(keyOf(call), call.input?.limit)
    call.input = { ...call.input, limit: MATCHES_SEARCHED }
  })
  await opencode.tool.hook('execute.after', async (/** @type {any} */ call) => {
    const limit = limits.get(keyOf(call)) ?? MATCHES_SHOWN
    limits.delete(keyOf(call))
    if (!SEARCHES.has(call.tool) || call.status !== 'completed') return
    const allowed = await withoutSecrets(call.result.output, pathOf, isSecret)
    const output = allowed.slice(0, limit)
    const truncated = call.result.metadata.truncated || output.length < allowed.length
    const lines = output.map(shown)
    if (truncated) lines.push('(There are more matches. Narrow the path or the pattern.)')
    const content = [{ type: 'text', text: lines.join('\n') || 'No matches found' }]
    const metadata = { [call.tool === 'grep' ? 'matches' : 'count']: output.length, truncated }
    call.result = { output, content, metadata }
  })
}

/**
 * To read a directory is to list it.
 * @param {any} opencode
 * @param {(path: string) => boolean} isSecret
 */
async function withholdSecretsFromListings(opencode, isSecret) {
  await opencode.tool.hook('execute.after', async (/** @type {any} */ call) => {
    if (call.tool !== 'read' || call.status !== 'completed' || call.result.output.type !== 'list-page') return
    /** @type {{ entries: { path: string }[], next?: number }} */
    const page = call.result.output
    const directory = named(opencode.location.directory, call.input.path)
    const entries = await withoutSecrets(page.entries, entry => resolve(directory, entry.path), isSecret)
    const lines = [`In ${directory}:`, ...entries.map(entry => entry.path)]
    if (page.next) lines.push(`(There is more, from offset ${page.next}.)`)
    call.result = { ...call.result, output: { ...page, entries }, content: [{ type: 'text', text: lines.join('\n') }] }
  })
}

export default {
  id: 'dsh-lark-rs.guard',
  /** @param {any} opencode */
  async setup(opencode) {
    await askBeforeEveryTool(opencode)
    const isSecret = matcher(opencode.options.secretFiles)
    await withholdSecretsFromSearches(opencode, isSecret)
    await withholdSecretsFromListings(opencode, isSecret)
    await refuseStrayInstructions(opencode, isSecret)
    await withholdCredentialsFromCommands(opencode)
    // The modes come last: a run can only select one if everything above is in place.
    const { guardedMode, readOnlyMode } = opencode.options
    await opencode.agent.transform((/** @type {any} */ agents) => {
      for (const [mode, denied] of [[guardedMode, []], [readOnlyMode, BEYOND_READING]]) {
        agents.update(mode, (/** @type {any} */ agent) => {
          agent.mode = 'primary'
          for (const action of denied) agent.permissions.push({ action, resource: '*', effect: 'deny' })
        })
      }
    })
  },
}
