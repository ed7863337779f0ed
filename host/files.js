// Pictures for the model, and the tool that sends a file to the chat.
import { askerOf } from './decisions.js'
import { report } from './report.js'

/** @import { ImageMediaType } from '@deepseek-ai/dsh-attachment' */
/** @import {} from '@deepseek-ai/dsh-system-prompt' */
/** @import { ToolDefinition } from '@deepseek-ai/dsh-tools' */
/** @import { AskVision } from '../types/AskVision.js' */
/** @import { SendFile } from '../types/SendFile.js' */
/** @import { SendFileOutcome } from '../types/SendFileOutcome.js' */
/** @import { StorePicture } from '../types/StorePicture.js' */
/** @import { Vision } from '../types/Vision.js' */
/** @import { Host } from './lifecycle.js' */

const SEND_FILE = 'lark_send_file'

/** @param {Host} host @returns {ToolDefinition} */
const sendFileTool = ({ ctx, plugin }) => ({
  name: SEND_FILE,
  description:
    'Send a file from the workspace, up to 30 MB, to the Feishu/Lark chat of this conversation. ' +
    'In a group an admin is asked first. To show a picture, link it in your answer instead: ![caption](path.png).',
  parameters: {
    type: 'object',
    properties: { path: { type: 'string', description: 'Absolute, or relative to the workspace.' } },
    required: ['path'],
  },
  output: { schema: { type: 'string' }, render: (_, value) => [{ type: 'text', text: String(value) }] },
  async execute(args, { agent, callId, signal }) {
    const path = /** @type {{path?: unknown} | null} */ (args)?.path
    if (typeof path !== 'string' || !agent) throw new Error('Give the file as `path`, a string.')
    /** @type {SendFile} */
    const request = { asker: askerOf(ctx, agent.session, callId), path }
    const { sent, message } = /** @type {SendFileOutcome} */ (await plugin.ask('files.send', request, signal))
    if (!sent) throw new Error(message)
    return message
  },
})

/** @type {import('./lifecycle.js').Seam} */
export function fileTools(host) {
  const { ctx, plugin, pool } = host

  ctx.inject(['tools'], ({ tools }) => {
    try {
      tools.register(sendFileTool(host))
    } catch (cause) {
      report(`the tool ${SEND_FILE} is off`, cause)
    }
  })

  // A session can gain or lose its chat at any time, so each step decides whether the tool is offered.
  ctx.on('system-prompt/assemble', async (_, { agent }, next) => {
    const assembly = await next()
    if (!agent || plugin.follows(askerOf(ctx, agent.session).root)) return assembly
    return { ...assembly, tools: assembly.tools.filter(({ name }) => name !== SEND_FILE) }
  })

  return {
    /**
     * One picture sent to a model that takes none would fail every later turn of the session.
     * @param {AskVision} request
     * @returns {Promise<Vision>}
     */
    async 'files.vision'({ session }) {
      const { provider = '', model = '' } = await pool.nextModel(session)
      const info = await ctx.get('llm')?.resolveModelInfo(provider, model)
      const limits = ctx.get('attachments')?.imageLimits
      if (!limits || !info?.inputModalities?.includes('image')) return { model, limits: null }
      const count = limits.maxImagesPerMessage
      const bytes = Math.min(limits.maxImageBytes, Math.floor(limits.maxMessageImageBytes / count))
      const side = Math.min(limits.maxImageDimension, Math.floor(Math.sqrt(limits.maxImagePixels)))
      return { model, limits: { count, bytes, side } }
    },

    /** @param {StorePicture} request */
    'files.storePicture': ({ data, mediaType }) =>
      ctx.get('attachments')?.saveImage({
        data: Buffer.from(data, 'base64'),
        mediaType: /** @type {ImageMediaType} */ (mediaType),
      }),
  }
}
