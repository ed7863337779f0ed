// The Rust side, with values in place of JSON text.
import { createRequire } from 'node:module'
import { basename, dirname } from 'node:path'

/** @import { HostEvent } from '../types/HostEvent.js' */
/** @import { Options } from '../types/Options.js' */

/** Rust refuses a whole JSON text for half an emoji, in which a model's text can end. @param {unknown} value */
const encode = value =>
  JSON.stringify(value ?? null, (_, part) => (typeof part === 'string' ? part.toWellFormed() : part))

const require = createRequire(import.meta.url)

/** @returns {typeof import('../native/binding.cjs')} */
export function loadAddon() {
  try {
    return require('../native/binding.cjs')
  } catch (error) {
    // napi's loader blames npm for every failure, and keeps the real ones behind that as causes.
    let cause = /** @type {any} */ (error).cause
    while (/^(Cannot find module|Unsupported)/.test(cause?.message)) cause = cause.cause
    throw cause ?? new Error(`no build for ${process.platform}-${process.arch} is installed`)
  }
}

export const REMEDY =
  'Install the plugin again. It comes built for Linux and macOS on x64 and arm64, and for Windows on x64; ' +
  'anywhere else, install it from its source.'

/**
 * What it takes to start this process again, and to copy the addon.
 * @returns {Options['program']}
 */
export function thisProgram() {
  loadAddon()
  return {
    node: process.execPath,
    entry: [...process.execArgv, ...process.argv.slice(1, 2)],
    arguments: process.argv.slice(2),
    packageDir: dirname(import.meta.dirname),
    addon: Object.keys(require.cache).find(path => /^dsh-lark-rs\..+\.node$/.test(basename(path))) ?? '',
  }
}

/**
 * @param {Options} options
 * @param {(name: string, request: any) => Promise<unknown>} answer serves Rust's calls on dsh
 */
export function startPlugin(options, answer) {
  const { Plugin } = loadAddon()
  const plugin = new Plugin(encode(options), async (name, request) => encode(await answer(name, JSON.parse(request))))
  let questions = 0
  return {
    /** @param {string} session */
    follows: session => plugin.follows(session),
    /** @param {string} session @param {HostEvent} event @returns {boolean} whether Rust follows the session */
    emit(session, event) {
      if (event.kind === 'textDelta') return plugin.onText(session, event.text)
      const isFollowed = plugin.follows(session)
      if (isFollowed) plugin.onEvent(session, encode(event))
      return isFollowed
    },
    /**
     * Rust has seen the request, in order with the events, by the time this returns.
     * Aborting drops the work there and rejects.
     * @param {string} name
     * @param {unknown} request
     * @param {AbortSignal} [signal]
     * @returns {Promise<unknown>}
     */
    async ask(name, request, signal) {
      signal?.throwIfAborted()
      const id = ++questions
      const abort = () => plugin.abort(id)
      signal?.addEventListener('abort', abort)
      try {
        return JSON.parse(await plugin.ask(id, name, encode(request)))
      } finally {
        signal?.removeEventListener('abort', abort)
      }
    },
    close: () => plugin.close(),
  }
}

/** @typedef {ReturnType<typeof startPlugin>} Plugin */
