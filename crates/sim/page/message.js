// Draws one row of the chat.

import { drawCard, markdown, picture } from './card.js'
import { h } from './dom.js'
import { language, texts } from './texts.js'

/**
 * @typedef {import('./card.js').Json} Json
 * @typedef {object} Message
 * @property {string} id
 * @property {string} from
 * @property {boolean} fromBot
 * @property {string} type
 * @property {Json} content
 * @property {string} text
 * @property {string | null} replyTo
 * @property {string | null} root
 * @property {string | null} thread
 * @property {boolean} recalled
 * @property {{ emoji: string, glyph: string }[]} reactions
 * @property {{ json: Json, title: string, summary: string } | null} card
 * @typedef {{ users: Record<string, string>, speaker: string, quoted: Message | undefined }} Surroundings
 */

/**
 * @param {string} text
 * @param {Record<string, string>} users
 */
function withMentions(text, users) {
  const names = new Set(Object.values(users).map((name) => `@${name}`))
  const parts = text.split(new RegExp(`(${[...names].map((name) => name.replace(/\W/g, '\\$&')).join('|')})`))
  return parts.map((part) => (names.has(part) ? h('span', { class: 'mention' }, part) : part))
}

/**
 * @param {Json} node
 * @param {Record<string, string>} users
 */
function postNode(node, users) {
  if (node.tag === 'md') return markdown(node.html)
  if (node.tag === 'img') return picture(node.image_key)
  if (node.tag === 'hr') return h('hr', {})
  if (node.tag === 'code_block') return h('pre', {}, node.text)
  if (node.tag === 'at') return h('span', { class: 'mention' }, `@${users[node.user_id] ?? node.user_name}`)
  return h('span', { class: node.tag === 'a' && 'mention' }, node.text)
}

/**
 * @param {Message} message
 * @param {Record<string, string>} users
 */
function body({ type, content, text }, users) {
  if (type === 'image') return [picture(content.image_key)]
  if (content.file_key) {
    const href = `/sim/resource/${encodeURIComponent(content.file_key)}`
    return [h('a', { class: 'file', href, download: text }, text || type)]
  }
  if (type !== 'post') return [h('div', { class: 'plain' }, ...withMentions(text || `[${type}]`, users))]
  /** @type {{ title?: string, content?: Json[][] }} */
  const post = content[language] ?? content.en_us ?? content.zh_cn ?? content
  const lines = (post.content ?? []).map((line) => h('div', {}, ...line.map((node) => postNode(node, users))))
  return [post.title && h('strong', {}, post.title), ...lines]
}

/**
 * One line that stands for a message.
 * @param {Message} message
 * @param {Record<string, string>} users
 */
export function excerpt({ from, card, text, type, recalled }, users) {
  const gist = recalled ? texts.recalled : card?.title || card?.summary || text || `[${type}]`
  return `${texts.quoting} ${users[from]}: ${gist.slice(0, 120)}`
}

/**
 * @param {Message} message
 * @param {Surroundings} surroundings
 * @param {import('./card.js').Typewriter} typewriter
 */
export function drawMessage(message, { users, speaker, quoted }, typewriter) {
  const { id, from, card } = message
  if (message.recalled) return h('article', { 'data-id': id, class: 'recalled' }, texts.recalled)
  const mine = from === speaker
  const reactions = message.reactions.map(({ emoji, glyph }) => h('span', { title: emoji }, `${glyph} ${users.ou_bot}`))
  const content = card ? drawCard(card.json, typewriter) : h('div', { class: 'bubble' }, ...body(message, users))
  const inThread = Boolean(message.thread && message.root)
  return h(
    'article',
    { 'data-id': id, class: mine && 'mine', 'data-in-thread': inThread },
    h('div', { class: 'avatar', 'data-user': from }, users[from]?.[0]),
    h(
      'div',
      { class: 'said' },
      h(
        'div',
        { class: 'byline' },
        users[from],
        message.fromBot && h('span', { class: 'text_tag', 'data-color': 'yellow' }, texts.bot),
        h('button', { class: 'link', 'data-do': 'quote' }, texts.quote),
        mine && h('button', { class: 'link', 'data-do': 'recall' }, texts.recall),
      ),
      quoted && !inThread && h('div', { class: 'quote', 'data-key': 'quote' }, excerpt(quoted, users)),
      content,
      reactions.length > 0 && h('div', { class: 'reactions', 'data-key': 'reactions' }, ...reactions),
    ),
  )
}
