// Who may use the bot.
import { Input } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { call, useAction } from '../calls.js'
import { facts, moment, t } from '../language.js'
import { useTopic } from '../live.js'
import { ActionRow, Group, inPage, List, Problem, Row, Small } from '../parts.jsx'

/** @import { AccessChange } from '../../types/AccessChange.js' */
/** @import { Action } from '../parts.jsx' */

/** @param {string} label @param {AccessChange['kind']} kind @param {string} id @returns {Action} */
const change = (label, kind, id) => [label, () => call('change_access', { kind, id })]

export function Requests() {
  const asking = useTopic('access')?.people.filter(({ record }) => record.standing === 'asking') ?? []
  if (asking.length === 0) return null
  return (
    <Group title={t('Asking for access', '访问申请')}>
      <div className="lark-card">
        {asking.map(({ id, record }) => (
          <ActionRow
            key={id}
            title={record.name}
            note={facts(id, moment(record.sinceMs))}
            actions={[change(t('Admit', '批准'), 'admit', id), change(t('Ignore', '忽略'), 'ignore', id)]}
          />
        ))}
      </div>
    </Group>
  )
}

/** @param {{nameOf: (id: string) => string}} props */
export function Access({ nameOf }) {
  const access = useTopic('access')
  if (!access) return <p className="lark-empty">{t('Connect a bot first.', '请先连接机器人。')}</p>
  const standings = { admin: t('Admin', '管理员'), member: t('Member', '成员'), ignored: t('Ignored', '已忽略') }
  return (
    <>
      <Group title={t('People', '人员')}>
        <div>
          {access.owner && <Row title={nameOf(access.owner)} note={facts(t('Owner', '所有者'), access.owner)} />}
          {access.people.map(
            ({ id, record: { name, standing } }) =>
              standing !== 'asking' && (
                <ActionRow
                  key={id}
                  title={name}
                  note={facts(standings[standing], id)}
                  actions={[
                    standing === 'member'
                      ? change(t('Make admin', '设为管理员'), 'makeAdmin', id)
                      : change(t('Make member', '设为成员'), 'makeMember', id),
                    change(t('Remove', '移除'), 'remove', id),
                  ]}
                />
              ),
          )}
        </div>
        <Invite kind="makeMember" label={t("A person's open id, ou_…", '用户的 open id，ou_…')} />
      </Group>
      <Group title={t('Groups', '群组')}>
        <List empty={t('Add the bot to a group, and it shows here.', '将机器人加入群聊后，会显示在这里。')}>
          {access.groups.map(({ id, record: { name, invited } }) => (
            <ActionRow
              key={id}
              title={name ?? id}
              note={invited ? t('Everyone in it is a member', '群内所有人都是成员') : t('Admins only', '仅限管理员')}
              actions={[
                invited
                  ? change(t('Remove', '移除'), 'removeGroup', id)
                  : change(t('Invite', '邀请'), 'inviteGroup', id),
              ]}
            />
          ))}
        </List>
        <Invite kind="inviteGroup" label={t("A group's chat id, oc_…", '群的 chat id，oc_…')} />
      </Group>
    </>
  )
}

/** @param {{kind: AccessChange['kind'], label: string}} props */
function Invite({ kind, label }) {
  const [id, setId] = useState('')
  const { run, refusal } = useAction()
  const invite = () => run(() => call('change_access', { kind, id: id.trim() }).then(() => setId('')))
  return (
    <form className="lark-controls" onSubmit={inPage(invite)}>
      <Input
        className="lark-wide"
        aria-label={label}
        placeholder={label}
        value={id}
        onChange={e => setId(e.target.value)}
      />
      <Small type="submit" disabled={!id.trim()}>
        {t('Invite', '邀请')}
      </Small>
      <Problem>{refusal?.message}</Problem>
    </form>
  )
}
