// The plugin's routes, typed from Rust.
import { useCallback, useEffect, useState } from 'react'
import { say, t } from './language.js'

/** @import { PageCalls } from '../types/PageCalls.js' */
/** @import { SettingsProblem } from '../types/SettingsProblem.js' */

export const ROUTES = '/.dsh-lark-rs'

export const unreachable = () =>
  t(
    "The plugin does not answer. Check that dsh is running, and that this page's address is localhost or 127.0.0.1.",
    '插件没有响应。请确认 dsh 正在运行，且本页地址为 localhost 或 127.0.0.1。',
  )

export class Refusal extends Error {
  /** @param {string} message @param {string | null} [field] */
  constructor(message, field = null) {
    super(message)
    this.field = field
  }
}

/**
 * Rejects with a `Refusal`.
 * @template {keyof PageCalls} Name
 * @param {Name} name
 * @param {PageCalls[Name][0]} request
 * @returns {Promise<PageCalls[Name][1]>}
 */
export async function call(name, request) {
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(request) }
  const { ok, body } = await fetch(`${ROUTES}/${name}`, init)
    .then(async response => ({ ok: response.ok, body: await response.json() }))
    .catch(() => Promise.reject(new Refusal(unreachable())))
  if (ok) return body
  const { text, field } = /** @type {SettingsProblem} */ (body)
  throw new Refusal(say(text), field)
}

/** @param {unknown} error */
const asRefusal = error => (error instanceof Refusal ? error : new Refusal(String(error)))

/** Runs what a person asks for, and keeps its refusal to show. `run` never rejects. */
export function useAction() {
  const [state, setState] = useState(/** @type {{busy: boolean, refusal?: Refusal}} */ ({ busy: false }))
  /** @param {() => Promise<unknown>} work */
  async function run(work) {
    if (state.busy) return
    setState({ busy: true })
    try {
      await work()
      setState({ busy: false })
    } catch (error) {
      setState({ busy: false, refusal: asRefusal(error) })
    }
  }
  return { ...state, run, clear: useCallback(() => setState({ busy: false }), []) }
}

/**
 * Asks again whenever one of `reasons` changes, and keeps the earlier reply meanwhile.
 * @template Reply
 * @param {() => Promise<Reply> | undefined} ask
 * @param {unknown[]} reasons
 */
export function useReply(ask, reasons) {
  const [state, setState] = useState(/** @type {{reply?: Reply, error?: string}} */ ({}))
  useEffect(() => {
    let isLatest = true
    Promise.resolve(ask()).then(
      reply => isLatest && setState({ reply }),
      error => isLatest && setState({ error: asRefusal(error).message }),
    )
    return () => void (isLatest = false)
  }, reasons)
  return state
}
