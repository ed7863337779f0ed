// The browser entry, which the build bundles with web/. A throw here would replace all of dsh's UI with an error page.
import { createElement } from 'react'
import { Frame } from './web/frame.jsx'
import { followLocale, t } from './web/language.js'
import { LarkSection } from './web/lark/section.jsx'
import { DecisionNotice } from './web/notice.jsx'
import { OpencodeSection } from './web/opencode/section.jsx'
import styles from './web/styles.css'

/** @import { ClientContext } from './web/dsh.js' */

export const inject = ['slots', 'locale']

const ENTRIES = [
  {
    name: 'settings.section',
    id: 'lark',
    order: 50,
    label: () => t('Feishu / Lark', '飞书 / Lark'),
    view: LarkSection,
  },
  { name: 'settings.section', id: 'opencode', order: 51, label: () => 'OpenCode', view: OpencodeSection },
  { name: 'shell.overlay', id: 'lark-decisions', order: 50, view: DecisionNotice },
]

/**
 * dsh calls some of our functions later, outside `apply`, so each is guarded by itself.
 * @param {() => () => void} add
 */
function guarded(add) {
  try {
    return add()
  } catch (error) {
    console.error('dsh-lark-rs:', error)
    return () => {}
  }
}

function addStyles() {
  const sheet = Object.assign(document.createElement('style'), { textContent: styles })
  document.head.append(sheet)
  return () => sheet.remove()
}

/** @param {ClientContext} ctx */
export function apply(ctx) {
  guarded(() => ctx.effect(() => guarded(addStyles)))
  guarded(() => ctx.effect(() => guarded(() => followLocale(ctx.locale))))
  for (const { view, ...entry } of ENTRIES) {
    const Framed = () => createElement(Frame, { view, quiet: !entry.label })
    guarded(() => ctx.slots.inject(entry.name, () => guarded(() => ctx.slots.register(entry, Framed))))
  }
}
