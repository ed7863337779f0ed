// The official SDK drives the simulator, so that the simulator cannot merely agree with our own client.

import assert from 'node:assert/strict'
import { createRequire } from 'node:module'
import { buffer } from 'node:stream/consumers'
import { test } from 'node:test'
import { startFeishu } from './support/feishu.js'

const sdk = createRequire(new URL('fixture/', import.meta.url))('@larksuiteoapi/node-sdk')

const logger = { error() {}, warn() {}, info() {}, debug() {}, trace() {} }
const PIXEL = Buffer.from('R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=', 'base64')
const plain = (content) => ({ tag: 'plain_text', content })
const card = (...elements) => ({ schema: '2.0', body: { elements } })

sdk.defaultHttpInstance.defaults.proxy = false

async function start(t, config) {
  const feishu = await startFeishu({ limits: 'documented', ...config })
  t.after(feishu.close)
  // The SDK's own token cache is shared by the whole process.
  const cache = new sdk.DefaultCache()
  const options = { appId: feishu.appId, appSecret: feishu.appSecret, domain: feishu.url, logger, cache }
  const client = new sdk.Client(options)
  async function listen(handlers) {
    const socket = new sdk.WSClient({ ...options, autoReconnect: false })
    t.after(() => socket.close({ force: true }))
    await socket.start({ eventDispatcher: new sdk.EventDispatcher({ logger }).register(handlers) })
    await feishu.connected()
  }
  async function send(type, content) {
    const data = { receive_id: feishu.owner, msg_type: type, content: JSON.stringify(content) }
    return (await client.im.message.create({ params: { receive_id_type: 'open_id' }, data })).data.message_id
  }
  return { feishu, options, client, listen, send }
}

test('an event arrives in split frames, and comes again until it is acked', async (t) => {
  const { feishu, listen } = await start(t, { frameBytes: 100, redeliveryMs: [1] })
  const seen = []
  await listen({
    'im.message.receive_v1': ({ message }) => {
      if (seen.push(message) === 1) throw new Error('not stored')
    },
  })
  const { id, ack } = await feishu.say('你好 🎉', { chat: 'oc_group', atBot: true, ack: true })
  assert.deepEqual(
    ack.attempts.map(({ code }) => code),
    [500, 200],
  )
  assert.equal(seen[1].message_id, id)
  assert.equal(JSON.parse(seen[1].content).text, '@_user_1 你好 🎉')
  assert.equal(seen[1].mentions[0].id.open_id, feishu.bot)
  assert.equal((await feishu.status()).pings, 1)
})

test('a half-open socket gets nothing, and the next connection gets the event', async (t) => {
  const { feishu, listen } = await start(t, { redeliveryMs: Array(600).fill(50) })
  const seen = []
  await listen({ 'im.message.receive_v1': () => void seen.push('first') })
  await feishu.halfOpen()
  const { delivery } = await feishu.say('anyone there?')
  await listen({ 'im.message.receive_v1': () => void seen.push('second') })
  await feishu.acked(delivery)
  assert.deepEqual(seen, ['second'])
})

test('an outage cuts sockets and calls until it ends', async (t) => {
  const { feishu, listen, send } = await start(t)
  await listen({})
  await feishu.outage(true)
  assert.equal((await feishu.status()).connections, 0)
  await assert.rejects(send('text', { text: 'lost' }))
  await feishu.outage(false)
  await send('text', { text: 'back' })
  assert.deepEqual(
    (await feishu.messages('oc_owner')).map(({ text }) => text),
    ['back'],
  )
})

test('a click locks the card, and its answer shows a toast and replaces the card', async (t) => {
  const { feishu, client, listen, send } = await start(t)
  const submit = { tag: 'button', name: 'go', text: plain('Run'), form_action_type: 'submit', value: { op: 'run' } }
  const form = { tag: 'form', name: 'f', elements: [{ tag: 'input', name: 'why' }, submit] }
  const id = await send('interactive', card(form))
  let early
  await listen({
    'card.action.trigger': async ({ operator, action }) => {
      const patch = { path: { message_id: id }, data: { content: JSON.stringify(card()) } }
      early = await client.im.message.patch(patch).catch((error) => error.response.data)
      const data = card({ tag: 'markdown', content: `${action.value.op}: ${action.form_value.why}` })
      return { toast: { type: 'success', content: operator.open_id }, card: { type: 'raw', data } }
    },
  })
  const answer = await feishu.click(id, 'Run', { from: feishu.member, form: { why: '因为' } })
  assert.deepEqual(answer.toast, { type: 'success', content: feishu.member })
  assert.match(early.msg, /card action is lock/)
  assert.equal((await feishu.messages('oc_owner'))[0].text, 'run: 因为')
})

test('a reply opens a thread, and a reaction shows', async (t) => {
  const { feishu, client } = await start(t)
  const { id, chat } = await feishu.say('question', { chat: 'oc_group' })
  const data = { msg_type: 'text', content: JSON.stringify({ text: 'answer' }), reply_in_thread: true }
  const reply = await client.im.message.reply({ path: { message_id: id }, data })
  await client.im.messageReaction.create({ path: { message_id: id }, data: { reaction_type: { emoji_type: 'OnIt' } } })
  const [question, answer] = await feishu.messages(chat)
  assert.match(reply.data.thread_id, /^omt_/)
  assert.deepEqual([answer.text, answer.replyTo, answer.thread], ['answer', id, question.thread])
  assert.equal(question.reactions[0].emoji, 'OnIt')
})

test('LarkChannel streams an answer into a card', async (t) => {
  const { feishu, options } = await start(t)
  const channel = sdk.createLarkChannel(options)
  t.after(() => channel.disconnect())
  channel.on('message', async ({ chatId, content }) => {
    async function markdown(stream) {
      await stream.setContent('You said')
      await feishu.until(async () => (await feishu.botMessages(chatId))[0].text === 'You said')
      await stream.setContent(`You said **${content}**`)
    }
    await channel.stream(chatId, { markdown })
  })
  await channel.connect()
  await feishu.connected()
  const { chat } = await feishu.say('hello')
  const answer = await feishu.until(async () => (await feishu.botMessages(chat)).find((it) => !it.card.streaming))
  assert.deepEqual(answer.card.texts, { stream_md: 'You said hello' })
  const calls = await feishu.calls({ chat, endpoint: 'card.' })
  assert.deepEqual(new Set(calls.map(({ code }) => code)), new Set([0]))
  assert.deepEqual([calls[0].endpoint, calls.at(-1).endpoint], ['card.create', 'card.settings'])
})

test('files go up and come down unchanged', async (t) => {
  const { feishu, client, send } = await start(t)
  const image = await client.im.image.create({ data: { image_type: 'message', image: PIXEL } })
  assert.deepEqual(await feishu.resource(image.image_key), PIXEL)
  const bytes = Buffer.from([0, 255, 13, 10])
  const file = await client.im.file.create({ data: { file_type: 'stream', file_name: '日志.bin', file: bytes } })
  await send('file', { file_key: file.file_key })
  const { id, chat } = await feishu.say({ file: { name: 'a.bin', bytes } })
  const [sent, received] = await feishu.messages(chat)
  assert.equal(sent.text, '日志.bin')
  const path = { message_id: id, file_key: received.content.file_key }
  const download = await client.im.messageResource.get({ path, params: { type: 'file' } })
  assert.deepEqual(await buffer(download.getReadableStream()), bytes)
})

test('a scan makes the app, with the rights that the link asks for', async (t) => {
  const { feishu } = await start(t)
  // The SDK always registers over HTTPS.
  const { request } = sdk.defaultHttpInstance.interceptors
  const downgrade = request.use((config) => ({ ...config, url: config.url.replace('https:', 'http:') }))
  t.after(() => request.eject(downgrade))
  const { host } = new URL(feishu.url)
  const addons = { preset: false, scopes: { tenant: ['im:resource', 'no:such:scope'] } }
  const register = (scan) =>
    sdk.registerApp({ domain: host, larkDomain: host, addons, onQRCodeReady: ({ url }) => feishu.scan(url, scan) })

  await assert.rejects(register({ verdict: 'deny' }), { code: 'access_denied' })
  assert.deepEqual(await register({ from: feishu.member, lark: true }), {
    client_id: feishu.appId,
    client_secret: feishu.appSecret,
    user_info: { open_id: feishu.member, tenant_brand: 'lark' },
  })
  const { scopes, owner } = await feishu.configure({})
  assert.deepEqual({ scopes, owner }, { scopes: ['im:resource'], owner: feishu.member })
})
