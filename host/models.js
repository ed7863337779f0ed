// dsh's models, and a session's change from one to another.
import { sameModel } from './agent-pool.js'

/** @import {} from '@deepseek-ai/dsh-agent-default-model' */
/** @import { ContentBlock } from '@deepseek-ai/dsh-llm' */
/** @import { ModelSetup } from '../types/ModelSetup.js' */
/** @import { SwitchModel } from '../types/SwitchModel.js' */

/** @param {ContentBlock} block @returns {boolean} */
const hasPicture = block => block.type === 'image' || (block.type === 'tool-result' && block.content.some(hasPicture))

/** @type {import('./lifecycle.js').Seam} */
export function models({ ctx, pool }) {
  // One changed request is enough for dsh to keep a model, unless the web UI's picker has chosen another before.
  // So ours holds until dsh proposes it by itself, or proposes something new, which is a later pick in the web UI.
  ctx.on(
    'agent/request',
    async ({ agent }, next) => {
      const proposed = await next()
      const wanted = pool.wantedModels.get(agent.id)
      if (!wanted || agent.model) return proposed
      wanted.instead ??= proposed
      if (sameModel(proposed, wanted.model) || !sameModel(proposed, wanted.instead)) {
        pool.wantedModels.delete(agent.id)
        return proposed
      }
      const { reasoningEffort: _ofTheOtherModel, ...rest } = proposed
      return { ...rest, ...wanted.model }
    },
    { prepend: true },
  )

  return {
    /** A provider that can't list its models does not hide the others'. */
    async 'models.list'() {
      const llm = ctx.get('llm')
      const lists = await Promise.allSettled(llm?.listProviders().map(({ id }) => llm.listModels(id)) ?? [])
      return lists
        .flatMap(list => (list.status === 'fulfilled' ? list.value : []))
        .map(({ provider, id }) => ({ provider, model: id }))
    },

    'models.default': () => ctx.get('agentDefaultModel')?.currentSelection(),

    /** @returns {ModelSetup} */
    'model.setup'() {
      const chosen = ctx.get('agentDefaultModel')?.currentSelection()
      return {
        default: chosen ? { provider: chosen.provider, model: chosen.model } : null,
        providers: ctx.get('llm')?.listProviders().map(({ id }) => id) ?? [],
      }
    },

    /** @param {SwitchModel} request */
    async 'models.switch'({ session, model }) {
      const info = await ctx.get('llm')?.resolveModelInfo(model.provider, model.model)
      if (info?.inputModalities?.includes('image') === false) {
        const history = (await pool.open(session)).session.deriveMessages()
        if (history.some(message => message.content.some(hasPicture))) return false
      }
      pool.wantedModels.set(session.id, { model })
      pool.handOverModel(session.id)
      return true
    },
  }
}
