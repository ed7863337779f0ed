// The pieces that both sections are laid out with.
import { Button, Pill } from '@deepseek-ai/dsh-client-ui-primitives'
import { useId, useRef, useState } from 'react'
import { unreachable, useAction } from './calls.js'
import { say, t } from './language.js'
import { useIsCut, useTopic } from './live.js'

/** @import { ComponentProps, ReactNode } from 'react' */

/** @param {{children?: ReactNode}} props */
export const Problem = ({ children }) =>
  children ? (
    <p className="lark-problem" role="alert">
      {children}
    </p>
  ) : null

/** @param {{title: string, intro: string, children: ReactNode}} props */
export function Section({ title, intro, children }) {
  const [settings, isCut] = [useTopic('settings'), useIsCut()]
  return (
    <div className="lark lark-section">
      <header className="lark-stack">
        <h2>{title}</h2>
        <p className="lark-intro">{intro}</p>
        <Problem>{isCut && unreachable()}</Problem>
        <Problem>{settings?.broken && say(settings.broken)}</Problem>
        {settings?.warnings.map(warning => (
          <p key={warning.en} className="lark-warning">
            {say(warning)}
          </p>
        ))}
      </header>
      {children}
    </div>
  )
}

/** @param {{title: string, children: ReactNode}} props */
export function Group({ title, children }) {
  const id = useId()
  return (
    <section className="lark-stack" aria-labelledby={id}>
      <h3 id={id}>{title}</h3>
      {children}
    </section>
  )
}

/** @param {{tabs: [label: string, content: ReactNode][]}} props */
export function Tabs({ tabs }) {
  const [chosen, choose] = useState(0)
  return (
    <div className="lark-stack">
      <nav className="lark-tabs">
        {tabs.map(([label], index) => (
          <Pill key={label} active={index === chosen} aria-pressed={index === chosen} onClick={() => choose(index)}>
            {label}
          </Pill>
        ))}
      </nav>
      <div key={chosen} className="lark-groups">
        {tabs[chosen][1]}
      </div>
    </div>
  )
}

/** @param {{mark?: ReactNode, title: ReactNode, note?: ReactNode, error?: string, children?: ReactNode}} props */
export const Row = ({ mark, title, note, error, children }) => (
  <div className="lark-row">
    {mark && <span className="lark-mark">{mark}</span>}
    <div className="lark-text">
      <div>{title}</div>
      {note && <div className="lark-note">{note}</div>}
    </div>
    {children && <div className="lark-controls">{children}</div>}
    <Problem>{error}</Problem>
  </div>
)

/**
 * A row whose buttons each make a call, and which shows a refusal.
 * @typedef {[label: string, work: () => Promise<unknown>]} Action
 * @param {ComponentProps<typeof Row> & {actions: (Action | false)[]}} props
 */
export function ActionRow({ actions, children, ...row }) {
  const { run, busy, refusal } = useAction()
  return (
    <Row {...row} error={refusal?.message}>
      {actions.map(
        action =>
          action && (
            <Small key={action[0]} aria-disabled={busy} onClick={() => run(action[1])}>
              {action[0]}
            </Small>
          ),
      )}
      {children}
    </Row>
  )
}

/** @param {ComponentProps<typeof Button>} props */
export const Small = props => <Button size="sm" variant="outline" {...props} />

/** `children` is undefined while they load. @param {{empty: string, error?: string, children?: ReactNode[]}} props */
export const List = ({ empty, error, children }) =>
  error ? (
    <Problem>{error}</Problem>
  ) : children?.length === 0 ? (
    <p className="lark-empty">{empty}</p>
  ) : (
    <div>{children}</div>
  )

/**
 * Stands below its list, in the same parent. Pages count from zero.
 * @param {{page: number, hasNext: boolean, onTurn: (page: number) => void}} props
 */
export function Pager({ page, hasNext, onTurn }) {
  const pager = useRef(/** @type {HTMLDivElement | null} */ (null))
  /** @param {number} to */
  function turn(to) {
    pager.current?.parentElement?.scrollIntoView()
    onTurn(to)
  }
  if (page === 0 && !hasNext) return null
  return (
    <div ref={pager} className="lark-controls lark-pager">
      <Small disabled={page === 0} onClick={() => turn(page - 1)}>
        {t('Newer', '上一页')}
      </Small>
      <span className="lark-note">{t(`Page ${page + 1}`, `第 ${page + 1} 页`)}</span>
      <Small disabled={!hasNext} onClick={() => turn(page + 1)}>
        {t('Older', '下一页')}
      </Small>
    </div>
  )
}

/** @param {{text: string, label?: string}} props */
export function Copy({ text, label = t('Copy', '复制') }) {
  const [copied, setCopied] = useState(false)
  const { run, refusal } = useAction()
  const copy = () => run(() => navigator.clipboard.writeText(text).then(() => setCopied(true)))
  return (
    <>
      <Small onClick={copy} onBlur={() => setCopied(false)}>
        {copied ? t('Copied', '已复制') : label}
      </Small>
      <Problem>{refusal?.message}</Problem>
    </>
  )
}

/** @param {(event: import('react').FormEvent) => unknown} submit @returns {import('react').FormEventHandler} */
export const inPage = submit => event => {
  event.preventDefault()
  submit(event)
}
