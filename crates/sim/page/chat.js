// The chat page: follows one chat, and acts in it as the chosen person.

import { control } from './control.js'
import { byId, h, morph } from './dom.js'
import { drawMessage, excerpt } from './message.js'
import { chinese, language, texts, translatePage } from './texts.js'

/**
 * @typedef {import('./message.js').Message} Message
 * @typedef {{ id: string, kind: string, name: string, user: string | null }} Chat
 * @typedef {{ message: Message, node: HTMLElement, typewriter: import('./card.js').Typewriter }} Row
 */

const BOT = 'ou_bot'
const COMMANDS = ['/help', '/status', '/new', '/resume', '/worktree new', '/config', '/doctor']
const query = new URLSearchParams(location.search)
/** @type {{ users: Record<string, string>, chats: Chat[] }} */
const { users, chats } = await control('status')
const chat = chats.find(({ id }) => id === (query.get('chat') ?? 'oc_owner')) ?? chats[0]
const speaker = chat.user ?? query.get('as') ?? 'ou_owner'
/** @type {Map<string, Row>} */
const rows = new Map()
/** @type {string | undefined} */
let replyTo
let toastTimer = 0

/** @param {Record<string, string>} changes */
function open(changes) {
  location.search = String(new URLSearchParams({ ...Object.fromEntries(query), as: speaker, ...changes }))
}

/**
 * @param {string} type
 * @param {string} text
 */
function toast(type, text) {
  Object.assign(byId('toast'), { textContent: text, className: type, hidden: false })
  clearTimeout(toastTimer)
  toastTimer = window.setTimeout(() => (byId('toast').hidden = true), 3500)
}

/** @param {Row} row */
function redraw({ message, node, typewriter }) {
  const quoted = rows.get(message.replyTo ?? '')?.message
  morph(node, drawMessage(message, { users, speaker, quoted }, typewriter))
}

/** @param {Message} message */
function show(message) {
  let row = rows.get(message.id)
  if (!row) {
    row = { message, node: h('article', {}), typewriter: { typed: new Map(), behind: false } }
    const thread = [...rows.values()].findLast((it) => message.thread && it.message.thread === message.thread)
    if (thread) thread.node.after(row.node)
    else byId('messages').append(row.node)
    rows.set(message.id, row)
  }
  row.message = message
  redraw(row)
}

async function follow() {
  for (let since = 0; ; await control('changed', { since })) {
    const { version, messages } = await control('messages', { chat: chat.id, since, language })
    for (const message of messages) show(message)
    since = version
  }
}

function animate() {
  for (const row of rows.values()) if (row.typewriter.behind) redraw(row)
  requestAnimationFrame(animate)
}

/** @param {Message} [message] */
function quote(message) {
  replyTo = message?.id
  Object.assign(byId('quoting'), { hidden: !message, textContent: message && excerpt(message, users) })
  byId('text').focus()
}

/** @param {object} message */
async function say(message) {
  await control('say', { chat: chat.id, from: speaker, replyTo, ...message })
  quote()
  byId('scroller').scrollTop = 0
  if ((await control('status')).connections === 0) toast('warning', texts.offline)
}

/** @param {string} typed */
function sayText(typed) {
  const text = Object.entries(users).reduce((text, [id, name]) => text.replaceAll(`@${name}`, `<@${id}>`), typed)
  return say({ text })
}

/** @param {File} file */
async function sayFile(file) {
  const bytes = btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(''))
  await say({ [/^image\/(png|jpeg|gif|webp)/.test(file.type) ? 'image' : 'file']: { name: file.name, bytes } })
}

/** @param {Element} node */
const messageOf = (node) => rows.get(node.closest('article')?.dataset.id ?? '')?.message

/**
 * @param {HTMLElement} node
 * @param {object} [details]
 */
async function press(node, details) {
  const click = { message: messageOf(node)?.id, nth: Number(node.dataset.nth), from: speaker, ...details }
  const answer = await control('click', click)
  if (answer.code !== 0) toast('error', `${answer.code}: ${answer.msg}`)
  else if (answer.toast) toast(answer.toast.type, answer.toast.i18n?.[language] ?? answer.toast.content)
}

/** @param {HTMLFormElement} form */
function formValues(form) {
  const data = new FormData(form)
  const isList = (/** @type {string} */ name) => form.querySelector(`[type=checkbox][name="${CSS.escape(name)}"]`)
  const entries = Array.from(data.keys(), (name) => [name, isList(name) ? data.getAll(name) : data.get(name)])
  return Object.fromEntries(entries)
}

function wireMessages() {
  const list = byId('messages')
  list.addEventListener('click', async ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return
    if (target.dataset.do === 'quote') quote(messageOf(target))
    else if (target.dataset.do === 'recall') await control('recall', { message: messageOf(target)?.id })
    else if (target.type === 'button') await press(target)
  })
  list.addEventListener('submit', async (event) => {
    event.preventDefault()
    const form = formValues(/** @type {HTMLFormElement} */ (event.target))
    if (event.submitter) await press(event.submitter, { form })
  })
  list.addEventListener('change', async (event) => {
    const field = /** @type {HTMLInputElement} */ (event.target)
    if (!field.form) await press(field, { option: field.value })
  })
}

function wirePickers() {
  const order = ['ou_owner', 'ou_member', 'ou_stranger']
  const people = [...new Set([...order, ...Object.keys(users)])].filter((id) => id !== BOT)
  const rank = (/** @type {Chat} */ { user, kind }) =>
    user ? people.indexOf(user) : people.length + Number(kind === 'topic')
  for (const { id, kind, name } of chats.toSorted((a, b) => rank(a) - rank(b))) {
    byId('chat').append(h('option', { value: id, selected: id === chat.id }, `${texts[kind]} · ${name}`))
  }
  byId('speaker').append(...people.map((id) => h('option', { value: id, selected: id === speaker }, users[id])))
  byId('mention').append(h('option', { value: '' }, '@'), ...[BOT, ...people].map((id) => h('option', {}, users[id])))
  byId('chat').addEventListener('change', () => open({ chat: byId('chat').value }))
  byId('language').addEventListener('click', () => open({ lang: chinese ? 'en' : 'zh' }))
  byId('speaker').addEventListener('change', () => {
    const as = byId('speaker').value
    const theirs = chat.user && chats.find(({ user }) => user === as)
    open({ as, chat: (theirs || chat).id })
  })
  byId('mention').addEventListener('change', () => {
    const field = byId('text')
    field.setRangeText(`@${byId('mention').value} `, field.selectionStart ?? 0, field.selectionEnd ?? 0, 'end')
    byId('mention').value = ''
    field.focus()
  })
}

function wireComposer() {
  const field = byId('text')
  field.placeholder = chat.user ? texts.message : texts.mentionBot
  field.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
    event.preventDefault()
    field.form?.requestSubmit()
  })
  byId('composer').addEventListener('submit', async (event) => {
    event.preventDefault()
    const typed = field.value
    field.value = ''
    if (typed.trim()) await sayText(typed)
  })
  byId('quoting').addEventListener('click', () => quote())
  byId('attach').addEventListener('click', () => byId('file').click())
  byId('file').addEventListener('change', async () => {
    for (const file of byId('file').files ?? []) await sayFile(file)
    byId('file').value = ''
  })
}

async function offerSuggestions() {
  /** @type {[en: string, zh: string][]} */
  const scenes = await (await fetch('/model/suggestions')).json()
  const prompts = scenes.map(([en, zh]) => (chinese ? zh : en))
  for (const prompt of [...(chat.user ? [] : ['/invite group']), ...prompts, ...COMMANDS]) {
    const button = h('button', {}, prompt)
    button.addEventListener('click', () => sayText(chat.user ? prompt : `@${users[BOT]} ${prompt}`))
    byId('suggestions').append(button)
  }
}

addEventListener('unhandledrejection', ({ reason }) => toast('error', reason.message))
translatePage()
byId('group-hint').hidden = Boolean(chat.user)
wirePickers()
wireMessages()
wireComposer()
animate()
follow().catch(() => toast('error', texts.gone))
await offerSuggestions()
