import { StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { call, useAction } from '../calls.js'
import { say, t } from '../language.js'
import { Copy, Row, Small } from '../parts.jsx'

/** @import { DoctorReport } from '../../types/DoctorReport.js' */

const DOTS = /** @type {const} */ ({ passed: 'done', warning: 'warning', failed: 'error' })

const verdicts = () => ({
  passed: t('Passed', '通过'),
  warning: t('Warning', '警告'),
  failed: t('Failed', '未通过'),
  skipped: t('Skipped', '已跳过'),
})

/** @param {DoctorReport} report */
const asText = ({ build, checks }) =>
  checks
    .map(
      ({ verdict, title, detail, fix }) => `[${verdict}] ${say(title)}: ${say(detail)}${fix ? `\n  ${say(fix)}` : ''}`,
    )
    .concat(build)
    .join('\n')

export function Doctor() {
  const [report, setReport] = useState(/** @type {DoctorReport | null} */ (null))
  const { run, busy, refusal } = useAction()
  return (
    <div className="lark-dense">
      <Row
        title={t('Check the set-up', '检查配置')}
        note={t(
          'Costs one API call. The report is safe to paste in public.',
          '消耗一次 API 调用。报告可以放心公开粘贴。',
        )}
        error={refusal?.message}
      >
        {report && <Copy text={asText(report)} />}
        <Small variant="primary" onClick={() => run(() => call('doctor', null).then(setReport))}>
          {busy ? t('Checking…', '正在检查…') : t('Run the doctor', '开始诊断')}
        </Small>
      </Row>
      {report?.checks.map(({ id, verdict, title, detail, fix }) => (
        <Row
          key={id}
          mark={verdict === 'skipped' ? <span className="lark-idle" /> : <StateDot state={DOTS[verdict]} />}
          title={say(title)}
          note={
            <>
              {say(detail)}
              {fix && <p className="lark-warning">{say(fix)}</p>}
            </>
          }
        >
          <span className="lark-note">{verdicts()[verdict]}</span>
        </Row>
      ))}
    </div>
  )
}
