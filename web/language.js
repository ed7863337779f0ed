// Words, numbers and times in the language of dsh's UI.
import { useSyncExternalStore } from 'react'

/** @import { Text } from '../types/Text.js' */
/** @import { Locale } from './dsh.js' */

/** @type {Locale | undefined} */
let locale

/** @param {Locale} dshLocale */
export function followLocale(dshLocale) {
  locale = dshLocale
  return () => void (locale = undefined)
}

const language = () => (locale?.getSnapshot().active.startsWith('zh') ? 'zh' : 'en')

/** @param {() => void} listener */
const subscribe = listener => locale?.subscribe(listener) ?? (() => {})

export const useLanguage = () => useSyncExternalStore(subscribe, language)

/** @param {Text} text */
export const say = text => text[language()]

/** @param {string} en @param {string} zh */
export const t = (en, zh) => say({ en, zh })

/** @param {number} number */
export const count = number => number.toLocaleString(language())

/** @param {number} ms */
export const moment = ms =>
  new Date(ms).toLocaleString(language(), { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' })

/** @param {number} ms */
export function duration(ms) {
  const [exact, minutes, seconds] = [(ms / 1000).toFixed(1), Math.floor(ms / 60_000), Math.floor(ms / 1000) % 60]
  return minutes ? t(`${minutes} min ${seconds} s`, `${minutes} 分 ${seconds} 秒`) : t(`${exact} s`, `${exact} 秒`)
}

/** Joins those that are there. @param {...(string | number | false | null | undefined)} parts */
export const facts = (...parts) => parts.filter(Boolean).join(' · ')
