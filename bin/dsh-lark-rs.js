#!/usr/bin/env node
// Starts the command line, which is in the addon. It loads none of dsh, so it works when dsh does not.
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { loadAddon, REMEDY, thisProgram } from '../host/addon.js'
import { report } from '../host/report.js'

const homeDir = homedir()
const named = process.env.DSH_HOME?.trim() ? process.env.DSH_HOME : '~/.dsh'
const dshHome = named.replace(/^~(?=$|[/\\])/, () => homeDir)

try {
  /** @type {import('../types/Options.js').Options} */
  const options = { stateDir: resolve(dshHome, 'lark'), homeDir, environment: process.env, program: thisProgram() }
  process.exitCode = await loadAddon().runCommandLine(JSON.stringify(options), process.argv.slice(2))
} catch (cause) {
  report('the native addon did not run', cause, REMEDY)
  process.exitCode = 1
}
