// Events that come with every token of every session. dsh spends more on calling a listener than any of ours takes,
// so all seams share one.
import { report } from './report.js'

/** @import { Context, Events } from '@deepseek-ai/cordis' */

/**
 * @template {'session/event' | 'agent/assistant-stream'} Name
 * @param {Context} ctx
 * @param {Name} name
 */
function shared(ctx, name) {
  /** @type {Function[]} */
  const listeners = []
  /** @param {unknown[]} values */
  function tellAll(...values) {
    for (const listener of listeners) {
      try {
        listener(...values)
      } catch (cause) {
        report(`a ${name} was missed`, cause)
      }
    }
  }
  ctx.on(name, tellAll)
  /** @param {Events[Name]} listener */
  return (listener, { first = false } = {}) => void listeners[first ? 'unshift' : 'push'](listener)
}

/** @param {Context} ctx */
export const sharedListeners = ctx => ({
  sessionEvent: shared(ctx, 'session/event'),
  // From dsh 0.1.5 on, deltas come here and are no longer session events.
  streamFrame: shared(ctx, 'agent/assistant-stream'),
})
