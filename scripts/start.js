// dsh with this checkout's plugin against real Feishu. Its home is under .local/ and lasts from run to run.
import { join } from 'node:path'
import { spawnDsh } from '../__test__/support/dsh-process.js'
import { installPlugin } from '../__test__/support/install.js'
import { localDir } from './lib/checkout.js'
import { stayUntilInterrupted } from './lib/foreground.js'
import { buildDebug } from './lib/native.js'

const home = join(localDir, 'start')
await buildDebug()
await installPlugin(home, 'web')

const dsh = spawnDsh({ profile: 'web', cwd: home, env: { ...process.env, DSH_HOME: home }, echo: true })
console.log(`
  dsh web UI   ${await dsh.webUrl()}
  dsh home     ${home}

Write to your bot in Feishu. Ctrl-C stops dsh.
`)
await stayUntilInterrupted(dsh.exited, () => dsh.stop('SIGTERM'))
