// A scripted ACP agent, for hazards that opencode won't produce on demand. The task's first word picks the scene.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
const select = (id, ...values) => ({
  id, name: id, type: 'select', currentValue: values[0], options: values.map((value) => ({ value, name: value })),
})
const modes = process.env.WITHOUT_PLUGIN ? ['build'] : ['build', 'dsh-guarded', 'dsh-read-only']
const configOptions = [select('model', 'scripted/one'), select('mode', ...modes)]
const replies = new Map()
const cancels = new Map()
const scenesBySession = new Map()
let lastId = 0

function stage(sessionId) {
  const update = (update) => send({ method: 'session/update', params: { sessionId, update } })
  return {
    say: (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } }),
    tear: () =>
      process.stdout.write(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"${sessionId}",\n`),
    tool: (name) => update({ sessionUpdate: 'tool_call', toolCallId: name, name, title: name, status: 'in_progress' }),
    cancelled: () => new Promise((resolve) => cancels.set(sessionId, () => resolve('cancelled'))),
    ask() {
      const id = ++lastId
      const toolCall = { toolCallId: 'call', name: 'shell', rawInput: { command: 'make' } }
      const options = ['always', 'once'].map((optionId) => ({ optionId, name: optionId, kind: `allow_${optionId}` }))
      send({ id, method: 'session/request_permission', params: { sessionId, toolCall, options } })
      return { id, answer: new Promise((resolve) => replies.set(id, resolve)) }
    },
  }
}

const never = new Promise(() => {})
const scenes = {
  Reply: ({ say }) => void say('OK'),
  pid: ({ say }) => void say(String(process.pid)),
  hold: ({ say, cancelled }) => (say(String(process.pid)), cancelled()),
  empty: ({ say, tool }) => void (say('partial'), tool('read')),
  refuse: ({ say }) => (say('partial'), 'refusal'),
  stall: ({ say, tool }) => (say('partial'), tool('subagent'), never),
  garbage: ({ say }) => (say('partial'), process.stdout.write('Segmentation fault\n'), never),
  noisy: ({ say }) => void (process.stdout.write('a plugin has loaded\n'), say('fine')),
  torn: ({ say }) => (say('partial'), process.stdout.write('{"jsonrpc":"2.0","id":\n'), never),
  tornUpdate: ({ say, tear }) => void (say('partial'), tear()),
  tornResult: ({ say }, id) =>
    (say('partial'), process.stdout.write(`{"jsonrpc":"2.0","id":${id},"result":{\n`), never),
  hugeUpdate: ({ say }) => void (say('partial'), say('x'.repeat(33 << 20))),
  async swell({ say }) {
    const hoard = 'globalThis.kept = Buffer.alloc(200 << 20, 1); console.log(); setInterval(() => {}, 1000)'
    await once(spawn(process.execPath, ['-e', hoard]).stdout, 'data')
    say(String(process.pid))
  },
  huge: ({ say }) => (say('partial'), process.stdout.write('x'.repeat(33 << 20)), never),
  die({ say }) {
    say('partial')
    process.stderr.write(`out of memory\n${process.env.SOME_TOKEN ?? ''}`, () => process.exit(7))
    return never
  },
  deaf({ say }) {
    const orphan = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' })
    say(`${process.pid} ${orphan.pid}`)
    return never
  },
  async slow({ say, tool, ask }) {
    const { outcome } = await ask().answer
    tool('shell')
    await pause(1500)
    say(outcome.optionId)
  },
  async insist({ ask }) {
    await ask().answer
    return 'cancelled'
  },
  async withdraw({ ask, say, cancelled }) {
    const { id, answer } = ask()
    await pause(200)
    send({ method: '$/cancel_request', params: { requestId: id } })
    say((await answer).outcome.outcome)
    return cancelled()
  },
}

const methods = {
  initialize: () => ({ protocolVersion: 1, agentInfo: { name: 'scripted', version: process.env.VERSION ?? '2.2.5' } }),
  'session/new': () => ({ sessionId: `${process.pid}-${++lastId}`, configOptions }),
  'session/resume': () => ({ configOptions }),
  'session/set_config_option': () => ({ configOptions }),
  'session/cancel': ({ sessionId }) => cancels.get(sessionId)?.(),
  async 'session/prompt'({ sessionId, prompt }, id) {
    const scene = scenes[/^Task:\n(\w+)/.exec(prompt[0].text)?.[1]] ?? scenesBySession.get(sessionId)
    scenesBySession.set(sessionId, scene)
    return { stopReason: (await scene(stage(sessionId), JSON.stringify(id))) ?? 'end_turn' }
  },
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line)
  if (!method) return replies.get(id)(result)
  const response = await methods[method]?.(params, id)
  if (id !== undefined) send({ id, result: response ?? {} })
})
