// What stands between our views and dsh: an error in one of them ends here.
import { Component } from 'react'
import { t, useLanguage } from './language.js'

/** @import { ComponentType, ReactNode } from 'react' */

/** @type {typeof Component<{quiet: boolean, children: ReactNode}, {error?: string}>} */
const Base = Component

class Boundary extends Base {
  /** @type {{error?: string}} */
  state = {}

  /** @param {unknown} error */
  static getDerivedStateFromError = error => ({ error: String(error) })

  render() {
    if (this.state.error === undefined) return this.props.children
    if (this.props.quiet) return null
    // Plain elements, since dsh's primitives may be what failed.
    return (
      <div className="lark lark-stack" role="alert">
        <p>{t('This section ran into an error. Open it again to retry.', '此页面出错了。重新打开即可重试。')}</p>
        <pre>{this.state.error}</pre>
      </div>
    )
  }
}

/** @param {{view: ComponentType}} props */
const Translated = ({ view: View }) => <View key={useLanguage()} />

/** @param {{view: ComponentType, quiet: boolean}} props */
export const Frame = ({ view, quiet }) => (
  <Boundary quiet={quiet}>
    <Translated view={view} />
  </Boundary>
)
