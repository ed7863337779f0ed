// The real dsh with this checkout's plugin against the simulator. Each run starts afresh and leaves nothing.
import { parseArgs } from 'node:util'
import { callPage, NOTHING_FIXED } from '../__test__/support/page.js'
import { CONNECTED, startWorld } from '../__test__/support/world.js'
import { localDir } from './lib/checkout.js'
import { stayUntilInterrupted } from './lib/foreground.js'
import { buildDebug } from './lib/native.js'
import { fillSampleWorkspace } from './lib/sample-workspace.js'

/** What a real model needs from the user's environment. */
const REAL_MODEL_VARIABLES = [
  'DEEPSEEK_API_KEY',
  'DEEPSEEK_BASE_URL',
  'DEEPSEEK_SEARCH_BASE_URL',
  'NODE_EXTRA_CA_CERTS',
]

const { scan } = parseArgs({ options: { scan: { type: 'boolean' } } }).values
const realModel = Boolean(process.env.DEEPSEEK_API_KEY)
const inherited = ['DSH_LARK_PACE', 'DSH_LARK_LOG', ...(realModel ? REAL_MODEL_VARIABLES : [])]

await buildDebug()
console.log(scan ? 'Starting dsh…' : 'Starting dsh. It has no app at first; the demo then gives it one…')
const { feishu, dsh, workspace, restart, close } = await startWorld({
  feishu: { roundTripMs: 40 },
  // The settings page cannot change what the environment fixes.
  env: { ...NOTHING_FIXED, ...Object.fromEntries(inherited.map(name => [name, process.env[name]])) },
  opencode: true,
  parentDir: localDir,
  echo: true,
  start: false,
  ready: false,
})
fillSampleWorkspace(workspace)
await restart()
await callPage(dsh, 'change_settings', { values: { workspace } })
if (!scan) {
  await callPage(dsh, 'use_app', { appId: feishu.appId, secret: feishu.appSecret })
  await dsh.untilStderr(CONNECTED)
}

const SCAN_FIRST = `In the dsh web UI, go to Settings > Feishu / Lark and show the code.
Its link opens a page that plays the phone. Then open the chat page and write to the bot.`
const CHAT_FIRST = `Open the chat page and write to the bot.
In the dsh web UI, see Settings > Feishu / Lark and Settings > OpenCode.
To try the scan, remove the app there, or start with: npm run demo -- --scan`

console.log(`
  Chat page    ${feishu.url}
  dsh web UI   ${dsh.url}
  Workspace    ${workspace}
  Model        ${realModel ? 'DeepSeek, with your key' : 'scripted (export DEEPSEEK_API_KEY for a real one)'}

${scan ? SCAN_FIRST : CHAT_FIRST}
Feishu is simulated. Ctrl-C ends the demo and deletes its workspace.
`)
await stayUntilInterrupted(dsh.exited, close)
