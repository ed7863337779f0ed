// Starts the Feishu simulator and drives it. crates/sim/README.md describes each call.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { PATIENCE_MS } from './until.js'

const EXTENSION = process.platform === 'win32' ? '.exe' : ''
const BINARY = fileURLToPath(new URL(`../../target/debug/sim${EXTENSION}`, import.meta.url))
/** A burst of changes is looked at once. */
const SETTLE_MS = 10
/** A condition may also depend on things outside the simulator, such as a file. */
const QUIET_MS = 200

async function launch(binary, port) {
  const child = spawn(binary, [String(port)], { stdio: ['pipe', 'pipe', 'inherit'] })
  await once(child, 'spawn').catch((cause) => {
    throw new Error(`cannot start ${binary}: build it with \`cargo build -p sim\``, { cause })
  })
  const exited = once(child, 'exit')
  for await (const line of createInterface({ input: child.stdout })) {
    const close = async () => {
      child.stdin.end()
      await exited
    }
    return { url: JSON.parse(line).url, close }
  }
  throw new Error('the simulator ended before it listened')
}

const encodeFile = (file) => file && { ...file, bytes: Buffer.from(file.bytes).toString('base64') }

function encodeMessage(message) {
  if (typeof message === 'string') return { text: message }
  const { image, file, resources, bundle } = message
  return {
    ...message,
    image: encodeFile(image),
    file: encodeFile(file),
    resources: resources?.map(encodeFile),
    bundle: bundle?.map(encodeMessage),
  }
}

const idOf = (message) => message.id ?? message
const clip = (text) => (text.length > 900 ? `${text.slice(0, 450)} […] ${text.slice(-450)}` : text)

function describe({ from, type, text, card, recalled, reactions }) {
  const marks = [type, card?.streaming && 'streaming', recalled && 'recalled', ...reactions.map((it) => it.emoji)]
  return `  ${from} (${marks.filter(Boolean).join(', ')}): ${clip(text).replaceAll('\n', '\n      ')}`
}

/** Options other than `binary` and `port` are the simulator's configuration. */
export async function startFeishu({ binary = BINARY, port = 0, ...config } = {}) {
  const { url, close } = await launch(binary, port)

  async function control(operation, input = {}) {
    const headers = { 'content-type': 'application/json' }
    const response = await fetch(`${url}/sim/${operation}`, { method: 'POST', headers, body: JSON.stringify(input) })
    if (!response.ok) throw new Error(`simulator, ${operation}: ${await response.text()}`)
    return response.json()
  }

  // Only what changed is fetched, so that looking often stays cheap.
  const chats = new Map()
  const log = []

  async function messages(chat = 'oc_owner') {
    const known = chats.get(chat) ?? { version: 0, byId: new Map() }
    chats.delete(chat)
    chats.set(chat, known)
    const { version, messages: changed } = await control('messages', { chat, since: known.version })
    if (version > known.version) {
      known.version = version
      for (const message of changed) known.byId.set(message.id, message)
    }
    return [...known.byId.values()]
  }

  async function calls({ chat, endpoint = '' } = {}) {
    const since = log.length
    for (const [offset, call] of (await control('calls', { since })).entries()) log[since + offset] = call
    // A card is made, and may be written to, before it is sent to a chat.
    const cards = new Set(chat ? (await messages(chat)).flatMap((message) => message.card?.id ?? []) : [])
    const inChat = (call) => !chat || call.chat === chat || cards.has(call.card)
    return log.filter((call) => call.endpoint.startsWith(endpoint) && inChat(call))
  }

  async function dump(chat) {
    const lines = []
    for (const id of chat ? [chat] : [...chats.keys()].slice(-3)) {
      lines.push(`chat ${id}:`, ...(await messages(id)).slice(-12).map(describe))
    }
    const failed = (await calls({ chat })).filter((call) => call.code !== 0).slice(-8)
    lines.push(...failed.map((call) => `failed: ${call.endpoint} ${call.code ?? 'unanswered'} ${call.msg}`))
    return [...lines, `${(await control('status')).connections} connections, ${log.length} calls`].join('\n')
  }

  async function until(look, { timeout = PATIENCE_MS, chat } = {}) {
    const deadline = Date.now() + timeout
    let since = 0
    while (Date.now() < deadline) {
      since = await control('changed', { since, waitMs: QUIET_MS })
      const found = await look()
      if (found) return found
      await sleep(SETTLE_MS)
    }
    throw new Error(`waited ${timeout} ms for ${look}\n${await dump(chat)}`)
  }

  async function acked(delivery) {
    if (delivery === null) throw new Error('the app gets no event for this: see its scopes and subscriptions')
    const settled = await control('settled', { delivery })
    if (!settled.acked) throw new Error(`the event was never acked: ${JSON.stringify(settled)}`)
    return settled
  }

  async function say(message, options) {
    const given = typeof message === 'string' ? { text: message } : message
    const { ack, ...input } = encodeMessage({ ...given, ...options })
    const said = await control('say', { ...input, replyTo: input.replyTo && idOf(input.replyTo) })
    return ack ? { ...said, ack: await acked(said.delivery) } : said
  }

  async function resource(key) {
    const response = await fetch(`${url}/sim/resource/${key}`)
    if (!response.ok) throw new Error(`simulator: no resource ${key}`)
    return Buffer.from(await response.arrayBuffer())
  }

  const { appId, appSecret } = await control('configure', config).then(
    () => control('status'),
    (error) => close().then(() => Promise.reject(error)),
  )
  return {
    url,
    appId,
    appSecret,
    bot: 'ou_bot',
    owner: 'ou_owner',
    member: 'ou_member',
    stranger: 'ou_stranger',
    configure: (changes) => control('configure', changes),
    newUser: (name) => control('new-user', { name }),
    newChat: (options) => control('new-chat', options),
    say,
    acked,
    redeliver: (message) => control('redeliver', { message: idOf(message) }),
    recall: (message) => control('recall', { message: idOf(message) }),
    click: (message, label, options) => control('click', { message: idOf(message), label, ...options }),
    addBot: (chat, by) => control('membership', { chat, by, present: true }),
    removeBot: (chat, by) => control('membership', { chat, by, present: false }),
    event: (type, event) => control('event', { type, event }),
    comment: (text, options) => control('comment', { text, ...options }),
    solve: (comment) => control('solve', { comment }),
    comments: (file) => control('comments', { file }),
    scan: (link, options) => control('scan', { url: link, ...options }),
    fail: (fault) => control('fail', fault),
    clearFaults: (id) => control('clear-faults', { id }),
    outage: (on) => control('outage', { on }),
    expireTokens: () => control('expire-tokens'),
    resetSockets: () => control('reset-sockets'),
    halfOpen: () => control('half-open'),
    messages,
    botMessages: async (chat) => (await messages(chat)).filter((message) => message.from === 'ou_bot'),
    calls,
    resource,
    deliveries: () => control('deliveries'),
    status: () => control('status'),
    connected: (options) => until(async () => (await control('status')).connections > 0, options),
    until,
    dump,
    close,
  }
}
