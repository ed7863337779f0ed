import { installedHome } from '../../__test__/support/install.js'
import { run } from './checkout.js'

/**
 * Runs end-to-end tests on what is built, two files at a time.
 * @param {string[]} args files and options for `node --test`; without a file, all of them
 */
export async function runEndToEnd(args) {
  // Otherwise the first two files would both pack and install.
  await installedHome('web')
  const options = args.filter(arg => arg.startsWith('-'))
  const files = args.filter(arg => !arg.startsWith('-'))
  const defaults = ['--test', '--test-concurrency=2', '--test-timeout=300000', '--test-reporter=spec']
  run('node', [...defaults, ...options, ...(files.length > 0 ? files : ['__test__/*.test.js'])])
}
