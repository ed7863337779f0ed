// dsh with this checkout's plugin against real Feishu. Its home is under .local/ and lasts from run to run.
import { cpSync, existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { spawnDsh } from '../__test__/support/dsh-process.js'
import { installedHome } from '../__test__/support/install.js'
import { localDir } from './lib/checkout.js'
import { stayUntilInterrupted } from './lib/foreground.js'
import { buildDebug } from './lib/native.js'

const PLUGIN = 'profiles/web/node_modules/dsh-lark-rs'

await buildDebug()
const installed = await installedHome('web')
const home = join(localDir, 'start')
// After the first run only the plugin is replaced, which keeps sessions, credentials and the profile's patches.
const part = existsSync(join(home, PLUGIN)) ? PLUGIN : '.'
rmSync(join(home, PLUGIN), { recursive: true, force: true })
cpSync(join(installed, part), join(home, part), { recursive: true })

const dsh = spawnDsh({ profile: 'web', cwd: home, env: { ...process.env, DSH_HOME: home }, echo: true })
console.log(`
  dsh web UI   ${await dsh.webUrl()}
  dsh home     ${home}

Write to your bot in Feishu. Ctrl-C stops dsh.
`)
await stayUntilInterrupted(dsh.exited, () => dsh.stop('SIGTERM'))
