// What this dsh lacks, for the doctor. Services come and go, so they are looked at when it asks.

/** @import { HostFeature } from '../types/HostFeature.js' */
/** @import { HostGap } from '../types/HostGap.js' */

/** @type {[feature: HostFeature, service: string, ...methods: string[]][]} */
const NEEDS = [
  ['history', 'sessionQuery', 'readSession', 'listSessions', 'readTitleSnapshots'],
  ['pictures', 'attachments', 'saveImage'],
  ['commands', 'commands', 'list', 'execute'],
  ['models', 'llm', 'listProviders', 'listModels', 'resolveModelInfo'],
  ['credentials', 'credentials', 'resolve', 'set', 'unset'],
  ['delegation', 'subagents', 'registerProvider'],
  ['questions', 'userQuestions', 'ask'],
]

/** @type {import('./lifecycle.js').Seam} */
export const hostGaps = ({ ctx, gaps }) => ({
  /** @returns {HostGap[]} */
  'host.gaps'() {
    const missing = NEEDS.flatMap(([feature, name, ...methods]) => {
      const service = ctx.get(name)
      if (!service) return { feature, lacks: name }
      const method = methods.find(it => typeof service[it] !== 'function')
      return method ? { feature, lacks: `${name}.${method}` } : []
    })
    return [...missing, ...gaps]
  },
})
