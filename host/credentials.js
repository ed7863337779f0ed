// dsh's store of secrets, and the model that needs one of them.

/** @import { CredentialRef } from '@deepseek-ai/dsh-credentials' */
/** @import {} from '@deepseek-ai/dsh-agent-default-model' */
/** @import {} from '@deepseek-ai/dsh-llm' */
/** @import { ModelSetup } from '../types/ModelSetup.js' */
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

  /** @returns {ModelSetup} */
  'model.setup'() {
    const chosen = ctx.get('agentDefaultModel')?.currentSelection()
    return {
      default: chosen ? { provider: chosen.provider, model: chosen.model } : null,
      providers: ctx.get('llm')?.listProviders().map(({ id }) => id) ?? [],
    }
  },
})
