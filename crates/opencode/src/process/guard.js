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
const MATCHES_SEARCHED = 10_000
const MATCHES_SHOWN = 100

/** @typedef {{ messageID: string, id: string }} Call */
/** @typedef {{ entry: { path: string }, line: number, text: string }} Match */

/** @param {Call} call */
const keyOf = (call) => `${call.messageID}/${call.id}`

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

/** @param {string[]} globs @returns {(path: string) => boolean} */
function matcher(globs) {
  const { Glob } = /** @type {any} */ (globalThis).Bun
  const compiled = globs.map((glob) => new Glob(glob.toLowerCase()))
  return (path) => compiled.some((glob) => glob.match(path.replaceAll('\\', '/').toLowerCase()))
}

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
    const named = resolve(inside, String(call.input?.path).replace(/^~(?=$|[\\/])/, homedir))
    // opencode may settle for a file with a similar name in the same directory.
    const start = await realpath(named).catch(() => realpath(dirname(named)).catch(() => ''))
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
 * @param {any} opencode
 * @param {(path: string) => boolean} isSecret
 */
async function withholdSecretsFromSearches(opencode, isSecret) {
  /** @param {Match} match */
  const pathOf = (match) => resolve(opencode.location.directory, match.entry.path)

  // The model's limit applies after the filter. Before it, a result cut short would tell that a secret had matched.
  const limits = new Map()
  await opencode.tool.hook('execute.before', (/** @type {any} */ call) => {
    if (call.tool !== 'grep') return
    limits.set(keyOf(call), call.input?.limit)
    call.input = { ...call.input, limit: MATCHES_SEARCHED }
  })
  await opencode.tool.hook('execute.after', async (/** @type {any} */ call) => {
    const limit = limits.get(keyOf(call)) ?? MATCHES_SHOWN
    limits.delete(keyOf(call))
    if (call.tool !== 'grep' || call.status !== 'completed') return
    /** @type {Match[]} */
    const found = call.result.output
    const files = [...new Set(found.map(pathOf))]
    const targets = await Promise.all(files.map((file) => realpath(file).catch(() => file)))
    const withheld = new Set(files.filter((file, index) => isSecret(file) || isSecret(targets[index])))
    const allowed = found.filter((match) => !withheld.has(pathOf(match)))
    const output = allowed.slice(0, limit)
    const truncated = call.result.metadata.truncated || output.length < allowed.length
    const lines = output.map((match) => `${pathOf(match)}:${match.line}: ${match.text.trimEnd()}`)
    if (truncated) lines.push('(There are more matches. Narrow the path or the pattern.)')
    const content = [{ type: 'text', text: lines.join('\n') || 'No matches found' }]
    call.result = { output, content, metadata: { matches: output.length, truncated } }
  })
}

export default {
  id: 'dsh-lark-rs.guard',
  /** @param {any} opencode */
  async setup(opencode) {
    await askBeforeEveryTool(opencode)
    const isSecret = matcher(opencode.options.secretFiles)
    await withholdSecretsFromSearches(opencode, isSecret)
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
