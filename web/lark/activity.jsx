// What the conversations are doing, and who has done what.
import { StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { call } from '../calls.js'
import { facts, moment, say, t } from '../language.js'
import { usePage, useTopic } from '../live.js'
import { chatName } from '../names.js'
import { ActionRow, List, Pager, Row } from '../parts.jsx'
import { inWords } from './actions.js'

/** @typedef {{nameOf: (id: string) => string}} Names */

/** @param {Names} props */
export function Conversations({ nameOf }) {
  const [page, turn] = useState(0)
  const { reply, error } = usePage(useTopic('conversations'), page > 0 && (() => call('conversations', page)), page)
  return (
    <div>
      <List empty={t('Nobody has written to the bot yet.', '还没有人给机器人发过消息。')} error={error}>
        {reply?.rows.map(({ key, title, busy, status, queued, jobs, ...row }) => (
          <ActionRow
            key={key}
            mark={busy || jobs.length > 0 ? <StateDot state="ongoing" /> : <span className="lark-idle" />}
            title={facts(nameOf(row.with), row.isThread && t('Thread', '话题'), title && say(title))}
            note={facts(
              status ? say(status) : busy ? t('Working', '工作中') : t('Idle', '空闲'),
              queued && t(`${queued} queued`, `${queued} 条排队中`),
              ...jobs,
              moment(row.activeMs),
              row.directory,
            )}
            actions={[busy && [t('Stop', '停止'), () => call('stop', key)]]}
          />
        ))}
      </List>
      <Pager page={page} hasNext={page + 1 < (reply?.pages ?? 0)} onTurn={turn} />
    </div>
  )
}

/** @param {Names} props */
export function Audit({ nameOf }) {
  // Where each page after the first begins.
  const [starts, setStarts] = useState(/** @type {number[]} */ ([]))
  const before = starts.at(-1)
  const { reply, error } = usePage(useTopic('audit'), before !== undefined && (() => call('audit', before)), before)
  const older = reply?.older
  const actors = { desk: t('At dsh', '本机用户'), plugin: t('The plugin', '插件') }
  return (
    <div className="lark-dense">
      <List empty={t('Nothing has happened yet.', '暂无记录。')} error={error}>
        {reply?.rows.map(({ id, atMs, actor, action, subject, chat, refused }) => (
          <Row
            key={id}
            title={facts(actor.kind === 'person' ? nameOf(actor.id) : actors[actor.kind], inWords(action))}
            note={facts(subject && nameOf(subject), chat && chatName(chat, nameOf))}
          >
            {refused && <span className="lark-refused">{t('Refused', '已拒绝')}</span>}
            <span className="lark-note">{moment(atMs)}</span>
          </Row>
        ))}
      </List>
      <Pager
        page={starts.length}
        hasNext={Boolean(older) && older !== before}
        onTurn={page => setStarts([...starts, older ?? 0].slice(0, page))}
      />
    </div>
  )
}
