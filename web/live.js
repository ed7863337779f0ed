// One event stream for the topics that are on show.
import { useCallback, useSyncExternalStore } from 'react'
import { ROUTES, useReply } from './calls.js'
import { say } from './language.js'

/** @import { PageTopics } from '../types/PageTopics.js' */
/** @import { SettingsSnapshot } from '../types/SettingsSnapshot.js' */
/** @import { Text } from '../types/Text.js' */

const RETRY_MS = 3000

/** @type {Partial<PageTopics>} */
const values = {}
/** @type {Map<() => void, keyof PageTopics | undefined>} */
const listeners = new Map()
/** @type {{source: EventSource, query: string} | undefined} */
let stream
let isCut = false

const notify = () => listeners.forEach((_, listener) => listener())

/** @param {boolean} cut */
function setCut(cut) {
  isCut = cut
  notify()
}

function connect() {
  // A browser has six connections for all of dsh's tabs, so a hidden tab gives up its own.
  const topics = document.hidden ? [] : [...new Set(listeners.values())].flatMap(topic => topic ?? []).toSorted()
  const query = topics.join(',')
  if (query === stream?.query && stream.source.readyState !== EventSource.CLOSED) return
  stream?.source.close()
  stream = undefined
  if (!query) return
  const source = new EventSource(`${ROUTES}/events?topics=${query}`)
  stream = { source, query }
  source.addEventListener('open', () => setCut(false))
  source.addEventListener('error', () => {
    setCut(true)
    // The browser resumes a broken stream by itself, with Last-Event-ID, but not a refused one.
    if (source.readyState === EventSource.CLOSED) setTimeout(connect, RETRY_MS)
  })
  for (const topic of topics) {
    source.addEventListener(topic, ({ data }) => {
      values[topic] = JSON.parse(data)
      notify()
    })
  }
}

/** @param {keyof PageTopics} [topic] */
function useSubscription(topic) {
  /** @param {() => void} listener */
  function subscribe(listener) {
    listeners.set(listener, topic)
    document.addEventListener('visibilitychange', connect)
    queueMicrotask(connect)
    return () => {
      listeners.delete(listener)
      if (listeners.size === 0) document.removeEventListener('visibilitychange', connect)
      queueMicrotask(connect)
    }
  }
  return useCallback(subscribe, [topic])
}

/**
 * `undefined` until its first event.
 * @template {keyof PageTopics} Topic
 * @param {Topic} topic
 * @returns {PageTopics[Topic] | undefined}
 */
export const useTopic = topic => useSyncExternalStore(useSubscription(topic), () => values[topic])

export const useIsCut = () => useSyncExternalStore(useSubscription(), () => isCut)

/** Shows a saved change ahead of its event, so that the next change starts from it. @param {SettingsSnapshot} saved */
export function showSaved(saved) {
  if (saved.revision > (values.settings?.revision ?? 0)) values.settings = saved
  notify()
}

/**
 * One page of a list. The first is live; `ask` fetches any other, and again whenever the first changes.
 * @template Page
 * @param {{Ok: Page} | {Err: Text} | undefined} first
 * @param {(() => Promise<Page>) | false} ask
 * @param {unknown} which tells one `ask` from another
 * @returns {{reply?: Page, error?: string}}
 */
export function usePage(first, ask, which) {
  const other = useReply(() => (ask ? ask() : undefined), [first, which])
  if (ask && (other.reply || other.error)) return other
  return !first ? {} : 'Ok' in first ? { reply: first.Ok } : { error: say(first.Err) }
}
