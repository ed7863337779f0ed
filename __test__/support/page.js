// The settings page's routes, as the page uses them.
import { once } from 'node:events'
import { get } from 'node:http'
import { createInterface } from 'node:readline'

/** @typedef {{url: string | undefined}} Dsh */

/** Leaves the app, its owner and the workspace to the settings. */
export const NOTHING_FIXED = {
  DSH_LARK_APP_ID: undefined,
  DSH_LARK_APP_SECRET: undefined,
  DSH_LARK_OWNER: undefined,
  DSH_LARK_WORKSPACE: undefined,
}

/** @param {Dsh} dsh @param {string} route */
export const routeUrl = (dsh, route) => new URL(`/.dsh-lark-rs/${route}`, dsh.url)

/** @param {Dsh} dsh @param {string} name @param {unknown} [request] */
export async function callPage(dsh, name, request = null) {
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(request) }
  const response = await fetch(routeUrl(dsh, name), init)
  if (!response.ok) throw new Error(`${name}: ${response.status} ${await response.text()}`)
  return response.json()
}

/**
 * Reads the stream until each of `topics` has had an event, and gives the events by topic.
 * @param {Dsh} dsh
 * @param {string[]} topics
 * @param {{subscribe?: string[], lastEventId?: string}} [options]
 */
export async function readTopics(dsh, topics, { subscribe = topics, lastEventId } = {}) {
  const headers = lastEventId ? { 'last-event-id': lastEventId } : {}
  const [response] = await once(get(routeUrl(dsh, `events?topics=${subscribe}`), { headers, agent: false }), 'response')
  /** @type {Record<string, {id: string, value: any}>} */
  const events = {}
  /** @type {Record<string, string>} */
  const fields = {}
  for await (const line of createInterface({ input: response }).on('error', () => {})) {
    const [, name, value] = /^(\w+): (.*)/s.exec(line) ?? []
    fields[name] = value
    if (name === 'data') events[fields.event] = { id: fields.id, value: JSON.parse(value) }
    if (topics.every(topic => topic in events)) break
  }
  response.on('error', () => {}).destroy()
  return events
}
