import { parseArgs } from 'node:util'
import { buildDebug, buildRelease } from './lib/native.js'

const { values } = parseArgs({ options: { debug: { type: 'boolean' } } })
await (values.debug ? buildDebug() : buildRelease())
