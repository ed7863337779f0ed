// A package registry on this machine that holds a release, and nothing else.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { root } from '../../scripts/lib/checkout.js'
import { scratchDir } from './cleanup.js'

const exec = promisify(execFile)

export async function startRegistry() {
  const dir = scratchDir().path
  const env = { ...process.env, npm_config_cache: scratchDir().path, npm_config_update_notifier: 'false' }
  await exec(process.execPath, [join(root, 'scripts/release.js'), dir], { env })
  const replies = new Map()
  const server = createServer(({ url }, response) =>
    response.writeHead(replies.has(url) ? 200 : 404).end(replies.get(url)),
  )
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const url = `http://127.0.0.1:${server.address().port}`

  for (const file of readdirSync(dir)) {
    const manifest = JSON.parse((await exec('tar', ['-xzOf', join(dir, file), 'package/package.json'])).stdout)
    const { name, version } = manifest
    const versions = { [version]: { ...manifest, dist: { tarball: `${url}/${file}` } } }
    replies.set(`/${name}`, JSON.stringify({ name, versions, 'dist-tags': { latest: version } }))
    replies.set(`/${file}`, readFileSync(join(dir, file)))
  }
  return url
}
