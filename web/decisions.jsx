// What waits for a person: approvals, questions and plans.
import { Input, StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { call, useAction } from './calls.js'
import { facts, moment, say, t } from './language.js'
import { chatName, useNames } from './names.js'
import { Group, inPage, Problem, Small } from './parts.jsx'

/** @import { AskedQuestion } from '../types/AskedQuestion.js' */
/** @import { ChatLabel } from '../types/ChatLabel.js' */
/** @import { DecisionResponse } from '../types/DecisionResponse.js' */
/** @import { QuestionAnswer } from '../types/QuestionAnswer.js' */
/** @import { RunningDelegation } from '../types/RunningDelegation.js' */
/** @import { WaitingDecision } from '../types/WaitingDecision.js' */
/** @typedef {(response: DecisionResponse) => void} Respond */

/** @param {WaitingDecision[]} [decisions] @param {RunningDelegation[]} [running] */
export const ofDelegations = (decisions = [], running = []) =>
  decisions.filter(({ asker }) => running.some(({ run, waiting }) => waiting > 0 && run.parent === asker.session))

/** @param {{decisions?: WaitingDecision[]}} props */
export const Decisions = ({ decisions = [] }) =>
  decisions.length > 0 && (
    <Group title={t('Waiting for you', '等待你处理')}>
      {decisions.map(decision => (
        <Decision key={decision.id} decision={decision} />
      ))}
    </Group>
  )

/** @param {{decision: WaitingDecision}} props */
export function Decision({ decision: { id, matter, parts, askedMs, inChat, chat } }) {
  const { run, refusal } = useAction()
  /** @type {Respond} */
  const respond = response => run(() => call('respond', [id, response]))
  const title =
    matter.kind === 'approval'
      ? t(`Allow ${matter.tool}?`, `是否允许 ${matter.tool}？`)
      : matter.kind === 'plan'
        ? t('Review the plan', '请审阅计划')
        : t('A question for you', '有问题需要你回答')
  return (
    <article className="lark-card" aria-label={title}>
      <div className="lark-controls">
        <StateDot state="warning" />
        <strong className="lark-text">{title}</strong>
        <span className="lark-note">{facts(inChat && t('Also in the chat', '聊天中也可处理'), moment(askedMs))}</span>
      </div>
      {chat && <Source chat={chat} />}
      {matter.kind === 'approval' && <p className="lark-note">{say(matter.reason)}</p>}
      {parts.map(([label, part]) => (
        <figure key={label.en}>
          <figcaption className="lark-note">{say(label)}</figcaption>
          <pre>{part}</pre>
        </figure>
      ))}
      {matter.kind === 'plan' && <pre>{matter.plan}</pre>}
      {matter.kind === 'questions' ? (
        <Questions questions={matter.questions} respond={respond} />
      ) : (
        <Verdicts
          isPlan={matter.kind === 'plan'}
          always={matter.kind === 'approval' && matter.rule_scope !== null}
          respond={respond}
        />
      )}
      <Problem>{refusal?.message}</Problem>
    </article>
  )
}

/** @param {{chat: ChatLabel}} props */
function Source({ chat }) {
  const name = chatName(chat, useNames())
  return <p className="lark-note">{t(`From: ${name}`, `来源：${name}`)}</p>
}

/** @param {{isPlan: boolean, always: boolean, respond: Respond}} props */
function Verdicts({ isPlan, always, respond }) {
  const [text, setText] = useState('')
  const instead = t('What to do instead', '希望改为怎么做')
  const reject = () => respond(text.trim() ? { kind: 'feedback', text } : { kind: 'reject' })
  return (
    <form className="lark-controls" onSubmit={inPage(reject)}>
      <Small variant="primary" onClick={() => respond({ kind: 'allow' })}>
        {isPlan ? t('Approve', '批准') : t('Allow once', '允许一次')}
      </Small>
      {always && <Small onClick={() => respond({ kind: 'alwaysAllow' })}>{t('Always allow', '始终允许')}</Small>}
      <Input className="lark-wide" aria-label={instead} placeholder={instead} onChange={e => setText(e.target.value)} />
      <Small type="submit">{isPlan ? t('Keep planning', '继续规划') : t('Reject', '拒绝')}</Small>
    </form>
  )
}

/** @param {{questions: AskedQuestion[], respond: Respond}} props */
function Questions({ questions, respond }) {
  /** @param {import('react').FormEvent} event */
  function submit({ currentTarget }) {
    const form = new FormData(/** @type {HTMLFormElement} */ (currentTarget))
    /** @type {QuestionAnswer[]} */
    const answers = questions.map((_, index) => ({
      selected: form.getAll(`choice-${index}`).map(String),
      typed: String(form.get(`typed-${index}`)).trim() || null,
    }))
    respond({ kind: 'answers', answers })
  }
  const own = t('Your own answer', '自行填写')
  return (
    <form className="lark-stack" onSubmit={inPage(submit)}>
      {questions.map(({ header, text, detail, choices, multiple }, index) => (
        <fieldset key={index} className="lark-stack">
          <legend>{facts(header, text)}</legend>
          {detail && <pre>{detail}</pre>}
          {choices.map(({ label, description }) => (
            <label key={label} className="lark-controls">
              <input type={multiple ? 'checkbox' : 'radio'} name={`choice-${index}`} value={label} />
              {label} <span className="lark-note">{description}</span>
            </label>
          ))}
          <Input name={`typed-${index}`} aria-label={own} placeholder={own} autoComplete="off" />
        </fieldset>
      ))}
      <div className="lark-controls">
        <Small type="submit" variant="primary">
          {t('Send', '提交')}
        </Small>
      </div>
    </form>
  )
}
