// The shim on dsh's real event bus, between services that a test supplies and a stand-in for Rust.
import { join } from 'node:path'
import { afterEach } from 'node:test'
import { pathToFileURL } from 'node:url'
import { join as joinSeams } from '../../host/lifecycle.js'
import { fixture } from '../../scripts/lib/checkout.js'

const cordis = join(fixture, 'node_modules/.pnpm/node_modules/@deepseek-ai/cordis/lib/index.js')
const { Context } = await import(pathToFileURL(cordis).href)

const loaded = []
afterEach(() => Promise.all(loaded.splice(0).map(fiber => fiber.dispose())))

export const SPEC = { id: 'chat', cwd: '/work', model: null, fresh: false }

/**
 * One live agent, whose session has a chat.
 * @param {object} [options] `services` by name, `answers` to the shim's questions by name, and fields of the `agent`
 */
export async function startShim({ services = {}, answers = {}, agent: fields } = {}) {
  const session = { id: 'chat', header: { id: 'chat', cwd: '/work' }, requestHeader() {}, deriveMessages: () => [] }
  const inbox = { nextStep: [], nextTurn: [] }
  const agent = { id: 'chat', status: 'idle', options: {}, session, inbox, followup() {}, cancel() {}, ...fields }
  const agents = { get: id => (id === 'chat' ? agent : undefined), list: () => [agent], roots: () => [agent] }
  const ctx = new Context()
  for (const [name, service] of Object.entries({ ...services, agents: { ...agents, ...services.agents } })) {
    ctx.provide(name, service)
  }

  const [events, questions] = [[], []]
  const rust = {
    follows: id => id === 'chat',
    emit: (id, event) => id === 'chat' && events.push(event) > 0,
    async ask(name, request) {
      questions.push({ name, request })
      return answers[name]?.(request)
    },
  }
  const calls = {}
  const apply = scope => void Object.assign(calls, joinSeams(scope, rust))
  loaded.push(await ctx.plugin({ inject: ['agents'], apply }))
  await Promise.all([...ctx.registry.values()].flatMap(({ fibers }) => [...fibers].map(fiber => fiber.await())))
  const asked = name => questions.filter(it => it.name === name).map(it => it.request)
  return { ctx, agent, calls, events, asked, log: (type, data) => ctx.emit('session/event', session, { type, data }) }
}
