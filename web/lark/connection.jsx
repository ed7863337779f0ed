// The link to Lark, and the ways to get an app.
import { Input, StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { call, useAction } from '../calls.js'
import { facts, say, t } from '../language.js'
import { useTopic } from '../live.js'
import { ActionRow, inPage, Problem, Row, Small } from '../parts.jsx'
import { Scan } from './scan.jsx'

/** @import { LinkPhase } from '../../types/LinkPhase.js' */

/** @param {LinkPhase} phase @returns {['done' | 'warning' | 'error' | 'ongoing', string]} */
function describe(phase) {
  if (phase === 'connected') return ['done', t('Connected', '已连接')]
  if (phase === 'connecting') return ['ongoing', t('Connecting', '正在连接')]
  if (phase === 'standingBy') return ['warning', t('Standing by', '待命中')]
  return [phase === 'notConfigured' ? 'warning' : 'error', t('Not connected', '未连接')]
}

/** @param {{owner?: string}} props */
export function Connection({ owner }) {
  const [connection, settings, scan] = [useTopic('link'), useTopic('settings'), useTopic('scan')]
  if (!connection || !settings || !scan) return null
  const { appId, enabled } = settings.values
  if (!appId) {
    return (
      <div key="set-up" className="lark-card">
        <strong>{t('Set up your bot', '配置你的机器人')}</strong>
        <p className="lark-note">
          {t(
            'Scan a code with Feishu or Lark to make a bot. Whoever scans it is its owner.',
            '用飞书或 Lark 扫码即可创建机器人，扫码的人将成为所有者。',
          )}
        </p>
        <Scan scan={scan} mends={false} />
        <details>
          <summary>{t('Use an existing app', '使用已有应用')}</summary>
          <TypedApp appId="" />
        </details>
      </div>
    )
  }

  const { state, text } = connection.link
  const [dot, title] = describe(state)
  const who = facts(connection.bot, owner && t(`owned by ${owner}`, `所有者：${owner}`))
  const why = enabled && state !== 'connected' && state !== 'connecting' && say(text)
  const variable = settings.fixed.appId
  return (
    <div className="lark-card">
      <ActionRow
        mark={<StateDot state={dot} />}
        title={<strong role="status">{enabled ? title : t('Disconnected', '已断开')}</strong>}
        note={who}
        actions={[
          [t('Reconnect', '重新连接'), () => call('reconnect', null)],
          enabled && [t('Disconnect', '断开连接'), () => call('disconnect', null)],
        ]}
      />
      {why && <p className="lark-warning lark-sentence">{why}</p>}
      <details>
        <summary>{t(`App ${appId}`, `应用 ${appId}`)}</summary>
        <div className="lark-stack">
          <p className="lark-note">
            {t('If the app lacks a permission, a new scan adds it.', '如果应用缺少权限，重新扫码即可补全。')}
          </p>
          <Scan scan={scan} mends />
          {variable ? (
            <p className="lark-note">{t(`The app is fixed by ${variable}.`, `应用已由环境变量 ${variable} 固定。`)}</p>
          ) : (
            <>
              <TypedApp appId={appId} />
              <RemoveApp />
            </>
          )}
        </div>
      </details>
    </div>
  )
}

/** @param {{appId: string}} props */
function TypedApp({ appId }) {
  const [app, setApp] = useState({ appId, secret: '' })
  const { run, busy, refusal } = useAction()
  const save = () => run(() => call('use_app', app).then(() => setApp({ ...app, secret: '' })))
  /** @param {'appId' | 'secret'} field @param {string} label */
  const input = (field, label) => (
    <Row title={label} error={refusal?.field === field ? refusal.message : undefined}>
      <Input
        className="lark-input"
        aria-label={label}
        aria-invalid={refusal?.field === field}
        type={field === 'secret' ? 'password' : 'text'}
        autoComplete="off"
        value={app[field]}
        onChange={({ target }) => setApp({ ...app, [field]: target.value })}
      />
    </Row>
  )
  return (
    <form className="lark-stack" onSubmit={inPage(save)}>
      {input('appId', 'App ID')}
      {input('secret', 'App Secret')}
      <Problem>{refusal && !(String(refusal.field) in app) && refusal.message}</Problem>
      <div className="lark-controls lark-end">
        <Small type="submit">{busy ? t('Checking…', '正在验证…') : t('Check and save', '验证并保存')}</Small>
      </div>
    </form>
  )
}

function RemoveApp() {
  const [isAsking, setAsking] = useState(false)
  return (
    <ActionRow
      title={t('Remove the app from this dsh', '从此 dsh 中移除应用')}
      note={t('Its secret is deleted here. The app stays in Lark.', '将删除本机保存的密钥，应用仍保留在飞书中。')}
      actions={[isAsking && [t('Yes, remove it', '确认移除'), () => call('forget_app', null)]]}
    >
      <Small onClick={() => setAsking(!isAsking)}>{isAsking ? t('Keep it', '保留') : t('Remove', '移除')}</Small>
    </ActionRow>
  )
}
