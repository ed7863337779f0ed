// A tool that an agent is offered only some of the time. Each step of a turn decides anew.
import { report } from './report.js'

/** @import { Agent } from '@deepseek-ai/dsh-agent' */
/** @import {} from '@deepseek-ai/dsh-system-prompt' */
/** @import { ToolDefinition } from '@deepseek-ai/dsh-tools' */

/** The output of a tool that answers with a sentence. @type {ToolDefinition['output']} */
export const SENTENCE = { schema: { type: 'string' }, render: (_, value) => [{ type: 'text', text: String(value) }] }

/**
 * @param {import('./lifecycle.js').Host} host
 * @param {ToolDefinition} tool
 * @param {(agent: Agent) => boolean | Promise<boolean>} isOffered a throw or rejection would fail the turn
 */
export function offerTool({ ctx }, tool, isOffered) {
  /** @param {{agent?: Agent}} step */
  const when = ({ agent }) => !agent || isOffered(agent)

  ctx.inject(['tools'], ({ tools }) => {
    try {
      tools.register(tool, { when })
    } catch (cause) {
      report(`the tool ${tool.name} is off`, cause)
    }
  })

  // Before dsh 0.2.1 `when` is ignored, and the tools are part of the prompt.
  ctx.on('system-prompt/assemble', async (_, step, next) => {
    const assembly = await next()
    if (!assembly.tools || (await when(step))) return assembly
    return { ...assembly, tools: assembly.tools.filter(({ name }) => name !== tool.name) }
  })
}
