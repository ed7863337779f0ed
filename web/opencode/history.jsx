// The runs that have ended.
import { Input, StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { Fragment, useState } from 'react'
import { call } from '../calls.js'
import { count, duration, facts, moment, t } from '../language.js'
import { usePage, useTopic } from '../live.js'
import { Copy, List, Pager, Row } from '../parts.jsx'
import { explain } from './advice.js'

/** @import { Delegation } from '../../types/Delegation.js' */
/** @import { DelegationFilter } from '../../types/DelegationFilter.js' */
/** @import { DelegationOutcome } from '../../types/DelegationOutcome.js' */

const DOTS = /** @type {const} */ ({ completed: 'done', cancelled: 'warning', failed: 'error', interrupted: 'warning' })

/** @returns {Record<DelegationOutcome, string>} */
const outcomes = () => ({
  completed: t('Completed', '已完成'),
  cancelled: t('Cancelled', '已取消'),
  failed: t('Failed', '失败'),
  interrupted: t('Interrupted', '已中断'),
})

/** @param {Delegation} run */
export const toolCalls = ({ toolCalls: calls }) =>
  calls > 0 && t(calls === 1 ? '1 tool call' : `${calls} tool calls`, `${calls} 次工具调用`)

/** @param {string} word */
const forShell = word => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)

export function History() {
  const [filter, setFilter] = useState(/** @type {DelegationFilter} */ ({ text: '', outcome: null, page: 0 }))
  const isFiltered = Boolean(filter.text || filter.outcome)
  const ask = (isFiltered || filter.page > 0) && (() => call('history', filter))
  const { reply, error } = usePage(useTopic('history'), ask, filter)
  const search = t('Task, directory, model or id', '任务、目录、模型或 ID')
  const empty = isFiltered
    ? t('No run matches.', '没有符合条件的记录。')
    : t('Nothing has been delegated yet.', '还没有委派过任务。')
  return (
    <div className="lark-stack">
      <div className="lark-controls">
        <Input
          className="lark-wide"
          type="search"
          aria-label={search}
          placeholder={search}
          onChange={({ target }) => setFilter({ ...filter, text: target.value, page: 0 })}
        />
        <select
          aria-label={t('Outcome', '结果')}
          onChange={({ target }) =>
            setFilter({ ...filter, outcome: /** @type {DelegationOutcome} */ (target.value) || null, page: 0 })
          }
        >
          <option value="">{t('Any outcome', '全部结果')}</option>
          {Object.entries(outcomes()).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </div>
      <List empty={empty} error={error}>
        {reply?.runs.map(run => (
          <Run key={run.id} run={run} />
        ))}
      </List>
      <Pager
        page={filter.page}
        hasNext={filter.page + 1 < (reply?.pages ?? 0)}
        onTurn={page => setFilter({ ...filter, page })}
      />
    </div>
  )
}

/** @param {{run: Delegation}} props */
function Run({ run }) {
  const [input, cached, output] = [run.usage.inputTokens, run.usage.cachedTokens, run.usage.outputTokens].map(count)
  const command = run.session && `cd ${forShell(run.directory)} && opencode --session ${forShell(run.session)}`
  const details = [
    [t('Task', '任务'), run.task],
    [t('Run', '运行 ID'), run.id],
    [t('Follows up on', '接续自'), run.continues],
    [t('Directory', '目录'), run.directory],
    [
      t('Tokens', 'Token'),
      t(`${input} in, ${cached} cached, ${output} out`, `输入 ${input}，缓存 ${cached}，输出 ${output}`),
    ],
    [t('Cost', '费用'), run.cost !== null && `$${run.cost.toFixed(4)}`],
    [t('Failure', '失败原因'), run.failure && explain(run.failure)],
  ]
  const time = run.durationMs !== null && duration(run.durationMs)
  return (
    <details className="lark-run">
      <summary>
        <Row
          mark={<StateDot state={DOTS[run.outcome]} />}
          title={<div className="lark-line">{run.task}</div>}
          note={facts(outcomes()[run.outcome], run.model, time, toolCalls(run))}
        >
          <span className="lark-note">{moment(run.startedMs)}</span>
        </Row>
      </summary>
      <dl>
        {details.map(
          ([label, value], index) =>
            value && (
              <Fragment key={index}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </Fragment>
            ),
        )}
      </dl>
      {command && (
        <div className="lark-controls">
          <pre className="lark-text">{command}</pre>
          <Copy text={command} />
        </div>
      )}
    </details>
  )
}
