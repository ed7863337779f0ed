import { runEndToEnd } from './lib/end-to-end.js'
import { buildDebug } from './lib/native.js'

await buildDebug()
await runEndToEnd(process.argv.slice(2))
