// The Cordis entry. A throw here, or a missing service in `inject`, would stop dsh from booting.
import { load } from './host/lifecycle.js'

export const name = 'lark'
export const inject = ['agents']

/** @param {import('@deepseek-ai/cordis').Context} ctx */
export function apply(ctx) {
  ctx.effect(() => load(ctx))
}
