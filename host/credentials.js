// dsh's store of secrets.

/** @import { CredentialRef } from '@deepseek-ai/dsh-credentials' */
/** @import { ResolveCredential } from '../types/ResolveCredential.js' */
/** @import { StoreCredential } from '../types/StoreCredential.js' */

/** @param {string} name */
const reference = name => /** @type {CredentialRef} */ (name)

/** @type {import('./lifecycle.js').Seam} */
export const credentials = ({ ctx }) => ({
  /** @param {ResolveCredential} request */
  async 'credentials.resolve'({ name }) {
    return (await ctx.get('credentials')?.resolve(reference(name)))?.value
  },

  /** @param {StoreCredential} request */
  async 'credentials.store'({ name, value }) {
    const store = ctx.get('credentials')
    if (!store) throw new Error('this profile has no credentials service')
    await (value === null ? store.unset(reference(name)) : store.set(reference(name), value))
  },
})
