// The fixture's real opencode, offline and talking to the scripted model.
import { mkdirSync, realpathSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { fixture, toolPath } from '../../scripts/lib/checkout.js'

/** The fixture is installed without scripts, which leaves `.bin/opencode` a stub. This is the program itself. */
export const opencodeBin = join(
  realpathSync(join(fixture, 'node_modules/@opencode/cli')),
  `../cli-${process.platform}-${process.arch}/bin/opencode`,
)

/** Each of these would look for a model server on a local port. */
const LOCAL_PROVIDERS = ['ollama', 'lmstudio', 'vllm', 'claude-agent']

/**
 * The variables that put opencode on PATH with the models `scripted/main` (its default) and `scripted/small`.
 * @param {string} modelUrl
 * @param {string} dir where opencode keeps its state
 * @param {object} [config] top-level keys that replace those of its configuration
 */
export function opencodeEnv(modelUrl, dir, config) {
  mkdirSync(dir, { recursive: true })
  const model = { limit: { context: 100_000, output: 4000 } }
  return {
    PATH: [dirname(opencodeBin), toolPath].join(delimiter),
    XDG_CONFIG_HOME: join(dir, 'config'),
    XDG_DATA_HOME: join(dir, 'data'),
    XDG_STATE_HOME: join(dir, 'state'),
    XDG_CACHE_HOME: join(dir, 'cache'),
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_FREE_MODELS: '1',
    OPENCODE_DISABLE_CLAUDE_CODE: '1',
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      autoupdate: false,
      share: 'disabled',
      enabled_providers: ['scripted'],
      model: 'scripted/main',
      provider: {
        scripted: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${modelUrl}/v1`, apiKey: 'unused' },
          models: { main: model, small: model },
        },
      },
      plugins: LOCAL_PROVIDERS.map(name => `-opencode.provider.${name}`),
      ...config,
    }),
  }
}
