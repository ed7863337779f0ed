// A background run can ask when its parent's turn is long over and another session is on the screen.
import { StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { Decision, ofDelegations } from './decisions.jsx'
import { t } from './language.js'
import { useTopic } from './live.js'
import { Small } from './parts.jsx'

export function DecisionNotice() {
  const waiting = ofDelegations(useTopic('decisions'), useTopic('running')).filter(({ inChat }) => !inChat)
  const [putOff, setPutOff] = useState(/** @type {string[]} */ ([]))
  if (waiting.length === 0) return null
  const isOpen = waiting.some(({ id }) => !putOff.includes(id))
  const title = t('opencode is waiting for you', 'opencode 正在等待你的答复')
  return (
    <aside className={`lark lark-notice lark-stack${isOpen ? ' lark-open' : ''}`} aria-label={title}>
      <div className="lark-controls">
        {!isOpen && <StateDot state="warning" />}
        <strong className="lark-text" role="alert">
          {waiting.length > 1 ? `${title} (${waiting.length})` : title}
        </strong>
        <Small
          variant="ghost"
          aria-expanded={isOpen}
          onClick={() => setPutOff(isOpen ? waiting.map(({ id }) => id) : [])}
        >
          {isOpen ? t('Later', '稍后') : t('Show', '查看')}
        </Small>
      </div>
      {isOpen && waiting.map(decision => <Decision key={decision.id} decision={decision} />)}
    </aside>
  )
}
