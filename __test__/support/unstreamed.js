// A dsh plugin that runs the installed one, and keeps the model's deltas from it.
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

/** The patch entries that put this in the plugin's place. */
export const UNSTREAMED = [{ id: 'lark', disabled: true }, { insert: [{ id: 'unstreamed', name: import.meta.url }] }]

export const inject = ['agents']

export async function apply(ctx) {
  const plugin = await import(pathToFileURL(createRequire(ctx.baseUrl).resolve('dsh-lark-rs')).href)
  const on = (name, listener, options) => {
    const deaf = (session, event) => event.type === 'assistant/chunk' || listener(session, event)
    return ctx.on(name, name === 'session/event' ? deaf : listener, options)
  }
  plugin.apply(new Proxy(ctx, { get: (target, key) => (key === 'on' ? on : target[key]) }))
}
