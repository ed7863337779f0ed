// dsh's store of secrets.

/** @import { CredentialRef } from '@deepseek-ai/dsh-credentials' */
/** @import { ResolveCredential } from '../types/ResolveCredential.js' */

/** @type {import('./lifecycle.js').Seam} */
export const credentials = ({ ctx }) => ({
  /** @param {ResolveCredential} request */
  async 'credentials.resolve'({ name }) {
    return (await ctx.get('credentials')?.resolve(/** @type {CredentialRef} */ (name)))?.value
  },
})
