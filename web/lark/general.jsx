// What new conversations start with, and what they have cost in API calls.
import { call, useReply } from '../calls.js'
import { ChoiceField, NUMBER, SwitchField, TextField } from '../fields.jsx'
import { count, facts, say, t } from '../language.js'
import { useTopic } from '../live.js'
import { ActionRow, Group, Problem } from '../parts.jsx'

/** @import { CallUsage } from '../../types/CallUsage.js' */
/** @import { Pace } from '../../types/Pace.js' */

/** @returns {Record<Pace, string>} */
const paces = () => ({ smooth: t('Smooth', '流畅'), balanced: t('Balanced', '均衡'), frugal: t('Frugal', '节省') })

export function General() {
  const [settings, usage] = [useTopic('settings')?.values, useTopic('usage')]
  const chosen = settings?.model
  const { reply: listed } = useReply(() => call('models', null), [])
  const models = new Map([...(listed ?? []), ...(chosen ? [chosen] : [])].map(it => [`${it.provider}/${it.model}`, it]))
  return (
    <>
      {settings?.appId && usage && (
        <Group title={t('API calls this month', '本月 API 调用')}>
          {'Ok' in usage ? <Usage {...usage.Ok} /> : <Problem>{say(usage.Err)}</Problem>}
        </Group>
      )}
      <div>
        <TextField
          field="workspace"
          label={t('Workspace', '工作区')}
          note={t('Where new conversations work', '新对话的工作目录')}
          placeholder="~/dsh-lark-workspace"
        />
        <ChoiceField
          field="model"
          label={t('Model', '模型')}
          note={t('For conversations that have not chosen one', '用于未自行选择模型的对话')}
          choices={[
            [null, t("dsh's default", 'dsh 默认模型')],
            ...[...models].map(([name, model]) => /** @type {[unknown, string]} */ ([model, name])),
          ]}
        />
        <ChoiceField
          field="pace"
          label={t('Pace', '刷新节奏')}
          note={t(
            'How often a card is updated. Each update is an API call',
            '卡片的更新频率，每次更新消耗一次 API 调用',
          )}
          choices={Object.entries(paces())}
        />
        <TextField
          field="monthlyBudget"
          label={t('Monthly budget', '每月预算')}
          note={t('The pace slows as the API calls run low', 'API 调用次数将尽时会自动放慢节奏')}
          placeholder={t('None', '不限')}
          format={NUMBER}
        />
        <SwitchField
          field="watch"
          label={t('Watch sessions here', '关注本机会话')}
          note={t(
            'Tells the owner when a session here waits for a decision or ends a long turn',
            '本机会话等待答复或完成长任务时，通知所有者',
          )}
        />
        <Guardian />
      </div>
    </>
  )
}

function Guardian() {
  const status = useTopic('guardian')
  if (!status) return null
  const { installed, outdated, running, text } = status
  const install = installed ? t('Install again', '重新安装') : t('Install', '安装')
  return (
    <ActionRow
      title={t('Guardian', '守护进程')}
      note={facts(t('Answers while dsh is down', 'dsh 停止运行时代为应答'), say(text))}
      actions={[
        (!installed || outdated || !running) && [install, () => call('install_guardian', null)],
        installed && [t('Uninstall', '卸载'), () => call('uninstall_guardian', null)],
      ]}
    />
  )
}

/** @param {CallUsage} usage */
function Usage({ used, budget, ceiling, days }) {
  const today = new Date()
  const length = new Date(today.getFullYear(), today.getMonth() + 1, 0).getDate()
  const byDay = Array.from(
    { length },
    (_, index) => days.find(it => Number(it.day.slice(-2)) === index + 1)?.calls ?? 0,
  )
  const most = Math.max(1, ...byDay)
  const pace = paces()[ceiling]
  return (
    <div className="lark-card">
      <p>
        <strong>{count(used)}</strong> {budget !== null && <span className="lark-note">/ {count(budget)}</span>}
      </p>
      {budget !== null && <progress aria-label={t('Budget used', '预算用量')} value={used} max={budget} />}
      {ceiling !== 'smooth' && (
        <p className="lark-warning">{t(`The pace is held to ${pace}.`, `节奏已限制为“${pace}”。`)}</p>
      )}
      <ol className="lark-chart" aria-label={t('Calls by day', '每日调用次数')}>
        {byDay.map((calls, index) => (
          <li key={index} title={t(`Day ${index + 1}: ${count(calls)}`, `${index + 1} 日：${count(calls)} 次`)}>
            <span className={calls ? 'lark-bar' : undefined} style={{ height: `${(100 * calls) / most}%` }} />
            <small aria-hidden>{index % 5 === 0 && index + 1}</small>
          </li>
        ))}
      </ol>
    </div>
  )
}
