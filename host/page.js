// Carries the settings page's requests between dsh's web server and Rust, which decides about each of them.
import { report } from './report.js'

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import {} from '@deepseek-ai/dsh-host-webserver' */
/** @import { PageAdmission } from '../types/PageAdmission.js' */
/** @import { PageEvents } from '../types/PageEvents.js' */
/** @import { PageReader } from '../types/PageReader.js' */
/** @import { PageRequestHead } from '../types/PageRequestHead.js' */
/** @import { PageResponse } from '../types/PageResponse.js' */

/** @param {string} type */
const headersFor = type => ({ 'content-type': type, 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' })

/** @param {ServerResponse} response @param {PageResponse} answer */
const send = (response, { status, body }) => void response.writeHead(status, headersFor('application/json')).end(body)

/**
 * Gives `null` as soon as the body is too large. The rest is discarded, so that the sender gets to read the refusal.
 * @param {IncomingMessage} request
 * @param {number} maxBytes
 */
async function readBody(request, maxBytes) {
  const chunks = []
  let bytes = 0
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length
    if (bytes > maxBytes) break
    chunks.push(chunk)
  }
  request.resume()
  return bytes > maxBytes ? null : Buffer.concat(chunks).toString()
}

/**
 * The status with which dsh's login refuses a request. Only later versions have one.
 * @param {IncomingMessage} request
 * @param {import('./later-dsh.js').Connection} [connection]
 */
async function loginRejection(request, connection) {
  if (!connection?.admit) return connection?.requestRejection?.(request)
  const admission = await connection.admit(request)
  if ('rejection' in admission) return admission.rejection
  const { principal } = admission.peer
  return principal && principal.kind !== 'owner' ? 403 : undefined
}

/** @type {import('./lifecycle.js').Seam} */
export function settingsPage({ ctx, plugin }) {
  /** @param {IncomingMessage} request @param {ServerResponse} response @param {AbortSignal} gone */
  async function serve(request, response, gone) {
    const { method, url, headers } = request
    /** @type {PageRequestHead} */
    const head = {
      method,
      url,
      host: headers.host,
      origin: headers.origin,
      fetchSite: headers['sec-fetch-site']?.toString(),
      contentType: headers['content-type'],
      lastEventId: headers['last-event-id']?.toString(),
      rejection: await loginRejection(request, ctx.get('connection')),
    }
    const admission = /** @type {PageAdmission} */ (await plugin.ask('page.admit', head))
    if (admission.kind === 'refused') return send(response, admission.response)
    if (admission.kind === 'events') return stream(response, admission.reader, gone)
    const body = await readBody(request, admission.maxBytes)
    // A call runs to its end even if the page goes away, so that no change is left half made.
    send(response, /** @type {PageResponse} */ (await plugin.ask('page.call', { name: admission.name, body })))
  }

  /** @param {ServerResponse} response @param {PageReader} reader @param {AbortSignal} gone */
  async function stream(response, reader, gone) {
    response.writeHead(200, headersFor('text/event-stream')).flushHeaders()
    for (;;) {
      const events = /** @type {PageEvents | null} */ (await plugin.ask('page.events', reader, gone))
      if (!events) return void response.destroy()
      reader = { ...reader, after: events.after, unsentBytes: response.writableLength }
      response.write(events.text)
    }
  }

  /** @param {IncomingMessage} request @param {ServerResponse} response */
  function handler(request, response) {
    const closing = new AbortController()
    response.once('close', () => closing.abort())
    // It fails when the page has gone or the plugin unloads, and then there is nobody to tell.
    return serve(request, response, closing.signal).catch(() => void response.destroy())
  }

  ctx.inject(['webServer'], web => {
    try {
      web.effect(() => web.webServer.register({ kind: 'prefix', path: '/.dsh-lark-rs', handler }))
    } catch (cause) {
      report('the settings page is off', cause)
    }
  })
}
