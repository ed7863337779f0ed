// The installed command line, run as the manual says.
import { execFile } from 'node:child_process'
import { join } from 'node:path'

export const cliPath = dsh => join(dsh.pluginDir, '../.bin/dsh-lark-rs')

/** Gives `{code, stdout, stderr}`. */
export const runCli = (dsh, args, env) =>
  new Promise(resolve => {
    const options = { cwd: join(dsh.dir, 'start'), env: { ...dsh.env, ...env } }
    execFile(cliPath(dsh), args, options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    )
  })
