// The real dsh with this checkout's plugin against the simulator. Each run starts afresh and leaves nothing.
import { startWorld } from '../__test__/support/world.js'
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

const realModel = Boolean(process.env.DEEPSEEK_API_KEY)
const inherited = ['DSH_LARK_PACE', 'DSH_LARK_LOG', ...(realModel ? REAL_MODEL_VARIABLES : [])]

await buildDebug()
const { feishu, dsh, workspace, restart, close } = await startWorld({
  feishu: { roundTripMs: 40 },
  env: Object.fromEntries(inherited.map(name => [name, process.env[name]])),
  opencode: true,
  parentDir: localDir,
  echo: true,
  start: false,
})
fillSampleWorkspace(workspace)
await restart()

console.log(`
  Chat page    ${feishu.url}
  dsh web UI   ${dsh.url}
  Workspace    ${workspace}
  Model        ${realModel ? 'DeepSeek, with your key' : 'scripted (export DEEPSEEK_API_KEY for a real one)'}

Open the chat page and write to the bot. Feishu is simulated. Ctrl-C ends the demo and deletes its workspace.
`)
await stayUntilInterrupted(dsh.exited, close)
