// People and chats by name. Rust sends their ids.
import { call, useReply } from './calls.js'
import { facts, t } from './language.js'
import { useTopic } from './live.js'

/** @import { ChatLabel } from '../types/ChatLabel.js' */
/** @typedef {(id: string) => string} NameOf names a person or a group, or else gives the id back */

/** @returns {NameOf} */
export function useNames() {
  const access = useTopic('access')
  const owner = access?.owner
  const { reply: ownerName } = useReply(() => (owner ? call('owner_name', null) : undefined), [owner])
  const known = [...(access?.people ?? []), ...(access?.groups ?? [])]
  return id => (id === owner ? ownerName : known.find(it => it.id === id)?.record.name) ?? id
}

/** @param {ChatLabel} chat @param {NameOf} nameOf */
export function chatName(chat, nameOf) {
  if (chat.kind === 'comment') return t('A comment on a document', '文档评论')
  if (chat.kind === 'group') return facts(nameOf(chat.id), chat.thread && t('Thread', '话题'))
  const name = chat.person && nameOf(chat.person)
  return name ? t(`Direct chat with ${name}`, `与 ${name} 的单聊`) : t('Direct chat', '单聊')
}
