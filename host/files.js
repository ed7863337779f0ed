// Pictures for the model, and the tool that sends a file to the chat.
import { askerOf } from './decisions.js'
import { anchored } from './directory.js'
import { offerTool, SENTENCE } from './offer-tool.js'

/** @import { ImageMediaType } from '@deepseek-ai/dsh-attachment' */
/** @import { ToolDefinition } from '@deepseek-ai/dsh-tools' */
/** @import { AskVision } from '../types/AskVision.js' */
/** @import { SendFile } from '../types/SendFile.js' */
/** @import { SendFileOutcome } from '../types/SendFileOutcome.js' */
/** @import { StorePicture } from '../types/StorePicture.js' */
/** @import { Vision } from '../types/Vision.js' */
/** @import { Host } from './lifecycle.js' */

/** @param {Host} host @returns {ToolDefinition} */
const sendFileTool = ({ ctx, plugin }) => ({
  name: 'lark_send_file',
  description:
    'Send a file from the workspace, up to 30 MB, to the Feishu/Lark chat of this conversation. ' +
    'In a group an admin is asked first. To show a picture, link it in your answer instead: ![caption](path.png).',
  parameters: {
    type: 'object',
    properties: { path: { type: 'string', description: 'Absolute, or relative to the workspace.' } },
    required: ['path'],
  },
  output: SENTENCE,
  async execute(args, { agent, callId, signal }) {
    const path = /** @type {{path?: unknown} | null} */ (args)?.path
    if (typeof path !== 'string' || !agent) throw new Error('Give the file as `path`, a string.')
    /** @type {SendFile} */
    const request = { asker: askerOf(ctx, agent.session, callId), path: anchored(ctx, agent.session, path) }
    const { sent, message } = /** @type {SendFileOutcome} */ (await plugin.ask('files.send', request, signal))
    if (!sent) throw new Error(message)
    return message
  },
})

/** @type {import('./lifecycle.js').Seam} */
export function fileTools(host) {
  const { ctx, plugin, pool } = host
  offerTool(host, sendFileTool(host), agent => plugin.follows(askerOf(ctx, agent.session).root))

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
