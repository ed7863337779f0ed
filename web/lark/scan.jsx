// The QR code that makes an app, or adds rights to the present one.
import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { call, useAction } from '../calls.js'
import { moment, say, t } from '../language.js'
import { Problem, Small } from '../parts.jsx'

/** The margin that scanners need, in modules. */
const QUIET_ZONE = 4
/** In pixels. The width is rounded up from it, so that all modules are equally wide. */
const LEAST_WIDTH = 240

/** Black on white in either theme, since not every scanner reads the reverse. @param {{modules: string[]}} props */
function Code({ modules }) {
  const size = modules.length + 2 * QUIET_ZONE
  const runs = modules.flatMap((row, y) =>
    [...row.matchAll(/1+/g)].map(run => `M${run.index} ${y + 0.5}h${run[0].length}`),
  )
  return (
    <svg
      className="lark-code"
      width={size * Math.ceil(LEAST_WIDTH / size)}
      role="img"
      aria-label={t('QR code', '二维码')}
      viewBox={`${-QUIET_ZONE} ${-QUIET_ZONE} ${size} ${size}`}
    >
      <path d={runs.join('')} stroke="#000" shapeRendering="crispEdges" />
    </svg>
  )
}

/** @param {{scan: import('../../types/Scan.js').Scan, mends: boolean}} props */
export function Scan({ scan, mends }) {
  const [groupMessages, setGroupMessages] = useState(false)
  const { run, refusal } = useAction()
  if (scan.state === 'waiting') {
    const until = moment(scan.expiresAtMs)
    return (
      <div className="lark-scan">
        {scan.modules.length > 0 && <Code modules={scan.modules} />}
        <div className="lark-stack lark-text">
          <p>{t('Scan this with Feishu or Lark on your phone.', '请用手机上的飞书或 Lark 扫码。')}</p>
          <p className="lark-note">{t(`Valid until ${until}. Don't share it.`, `有效期至 ${until}，请勿转发。`)}</p>
          {/^https?:/.test(scan.url) && (
            <a href={scan.url} target="_blank" rel="noreferrer">
              {t('Or open the link', '或直接打开链接')}
            </a>
          )}
          <div className="lark-controls">
            <Small onClick={() => run(() => call('cancel_scan', null))}>{t('Cancel', '取消')}</Small>
          </div>
          <Problem>{refusal?.message}</Problem>
        </div>
      </div>
    )
  }
  const reason = 'reason' in scan && say(scan.reason)
  const label = reason ? t('Show a new code', '重新生成二维码') : t('Show the code', '显示二维码')
  return (
    <div className="lark-stack">
      <Problem>{refusal?.message ?? reason}</Problem>
      <div className="lark-controls">
        <Button
          variant={mends ? 'outline' : 'primary'}
          size={mends ? 'sm' : 'md'}
          onClick={() => run(() => call('begin_scan', { groupMessages }))}
        >
          {scan.state === 'starting' ? t('Getting a code…', '正在获取…') : label}
        </Button>
        <label className="lark-controls lark-note">
          <input type="checkbox" checked={groupMessages} onChange={({ target }) => setGroupMessages(target.checked)} />
          {t(
            "Also read group messages that don't mention the bot, for files and missed messages",
            '同时读取群内未 @ 机器人的消息，用于接收文件和补收消息',
          )}
        </label>
      </div>
    </div>
  )
}
