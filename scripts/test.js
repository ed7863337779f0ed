import { run } from './lib/checkout.js'
import { runEndToEnd } from './lib/end-to-end.js'
import { buildDebug, cargo } from './lib/native.js'

/** @type {Record<string, () => unknown>} */
const stages = {
  // Without it opencode would try a download, and its searches would fail far from the cause.
  ripgrep: () => run('rg', ['--version']),
  rustfmt: () => cargo(['fmt', '--all', '--check']),
  oxlint: () => run('oxlint', ['--deny-warnings']),
  build: buildDebug,
  clippy: () => cargo(['clippy', '--workspace', '--all-targets', '--', '-D', 'warnings']),
  'Rust tests': () => cargo(['test', '--workspace']),
  // After the Rust stages, so that the types which are generated from Rust are current.
  tsc: () => run('tsc', []),
  'end-to-end tests': () => runEndToEnd([]),
}

for (const [name, stage] of Object.entries(stages)) {
  console.log(`\n== ${name} (at ${Math.round(process.uptime())} s)`)
  await stage()
}
console.log(`\nAll passed in ${Math.round(process.uptime())} s.`)
