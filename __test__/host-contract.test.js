// The shapes of dsh versions that can't be installed, as read from their source. docs/compatibility.md lists them.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { SPEC, startShim } from './support/later-dsh.js'

const text = value => ({ type: 'text', text: value })
const message = (source, value = '') => ({ id: 'm1', role: 'user', content: [text(value)], source })
const claim = ({ ctx, agent }, claimed) => ctx.emit('agent/inbox/claimed', { agent, message: claimed, turn: 1 })

describe('a turn gives the same events', () => {
  const callId = 'c1'
  const output = { toolCallId: callId, isError: false, content: [text('no\n[exit code: 1]')] }
  const logsChunks = ({ log }, chunks) => chunks.forEach(chunk => log('assistant/chunk', { chunk }))
  function framesChunks({ ctx, agent }, chunks) {
    const frames = [{ type: 'start' }, ...chunks.map(chunk => ({ type: 'chunk', chunk })), { type: 'end' }]
    for (const frame of frames) ctx.emit('agent/assistant-stream', { agent, frame: { attemptId: 'a1', ...frame } })
  }
  const nested = { role: 'user', content: [{ type: 'tool-result', ...output }] }
  const versions = {
    '0.1.0': [logsChunks, nested, { kind: 'plugin', plugin: 'tool-jobs' }],
    '0.1.5': [framesChunks, nested, { kind: 'plugin', plugin: 'tool-jobs' }],
    '0.1.7 and later': [framesChunks, { role: 'tool', ...output }, { kind: 'tool-jobs' }],
  }

  for (const [version, [stream, result, source]] of Object.entries(versions)) {
    test(`on dsh ${version}`, async () => {
      const shim = await startShim()
      const { log } = shim
      log('turn/start', { turn: 1 })
      claim(shim, message(source, 'background job bash-1 (bash: make) finished'))
      log('step/start', { turn: 1, step: 1 })
      stream(shim, [
        { type: 'block-start', index: 0, blockType: 'reasoning' },
        { type: 'text-delta', index: 1, text: 'Hi' },
        { type: 'tool-call-delta', index: 2, id: callId, name: 'subagent_opencode', argumentsDelta: '{' },
      ])
      const usage = { inputTokens: 4, cacheReadTokens: 6, outputTokens: 2 }
      log('assistant/message', { message: { content: [text('Hi')], source: { model: 'flash' } }, usage })
      log('tool/call', { callId, name: 'bash', arguments: '{}' })
      log('tool/result', { message: { ...result, source: { kind: 'tool', callId } } })
      log('job/settled', {})
      log('turn/end', { turn: 1, reason: { kind: 'completed' } })

      // A step and its first attempt both say that an attempt begins.
      const once = shim.events.filter(({ kind }, index) => kind !== shim.events[index - 1]?.kind)
      assert.deepEqual(once, [
        { kind: 'turnStarted' },
        { kind: 'claimed', message: 'm1', byPerson: false },
        { kind: 'attemptStarted' },
        { kind: 'reasoning' },
        { kind: 'textDelta', text: 'Hi' },
        { kind: 'stepAnswered', text: 'Hi', model: 'flash', usage: { input: 10, output: 2 } },
        { kind: 'toolCalled', id: callId, name: 'bash', arguments: '{}' },
        { kind: 'toolReturned', id: callId, failed: true },
        { kind: 'turnEnded', reason: { kind: 'completed' } },
      ])
      assert.deepEqual(shim.asked('limits.claimed')[0].causes, [{ kind: 'job', id: ['chat', 'bash-1'] }])
      assert.equal(shim.asked('delegations.warm').length, 1)
    })
  }
})

describe("a member's limits", () => {
  const deny = () => ({ kind: 'deny', reason: 'No.' })
  async function membersTurn(answers, services) {
    const member = { 'limits.claimed': () => ({ speakers: ['member'], limited: true }) }
    const shim = await startShim({ services, answers: { ...member, ...answers } })
    claim(shim, message({ kind: 'user' }))
    return shim
  }
  /** Runs a call through dsh's two stages. */
  async function run({ ctx, agent }, name, input, value) {
    const exec = { agent, name, arguments: input, callId: 'c1', rootCallId: 'c1' }
    const decision = await ctx.waterfall('tools/pre-execute', exec, async () => ({ kind: 'allow' }))
    if (decision.kind !== 'allow') return decision
    return ctx.waterfall('tools/execute', exec, async () => ({ isError: false, value }))
  }

  test('judge a path from where the session has moved, against the workspace that it began in', async () => {
    const answers = { 'limits.admit': () => ({ kind: 'allow' }), 'limits.withheld': () => ['/away/.env'] }
    const shim = await membersTurn(answers, { workingDirectory: { get: () => '/away' } })
    await run(shim, 'read', { file_path: 'link/../notes' })
    await run(shim, 'write', { file_path: '/work/notes' })
    const found = await run(shim, 'glob', { pattern: '*' }, { root: '.', paths: ['.env', 'notes'] })
    assert.deepEqual(shim.asked('limits.admit').map(call => [call.cwd, JSON.parse(call.arguments)]), [
      ['/work', { file_path: '/away/link/../notes' }],
      ['/work', { file_path: '/work/notes' }],
      ['/work', { pattern: '*', path: '/away/.' }],
    ])
    assert.deepEqual(found.value, { root: '.', paths: ['notes'] })
  })

  test('hold when another plugin allows the call first', async () => {
    const shim = await membersTurn({ 'limits.admit': deny })
    assert.deepEqual(await run(shim, 'bash', {}), deny())
    shim.ctx.on('tools/pre-execute', async () => ({ kind: 'allow' }), { prepend: true })
    await assert.rejects(run(shim, 'bash', {}), /No\./)
  })

  test('refuse every tool when dsh does not say which message a turn took', async () => {
    const shim = await startShim()
    assert.equal((await run(shim, 'bash', {})).isError, false)
    await shim.calls['agents.prompt']({ session: SPEC, message: 'm1', content: { text: 'hi', pictures: [] } })
    assert.match((await run(shim, 'bash', {})).reason, /could not be checked/)
  })

  test('show nothing of a search whose result has an unknown shape', async () => {
    const shim = await membersTurn({ 'limits.admit': () => ({ kind: 'allow' }) })
    await assert.rejects(run(shim, 'grep', { pattern: 'key' }, { files: ['.env'] }))
  })

  test('pass to a subagent from any agent that gives it a task, but not from its own child', async () => {
    const { ctx, asked } = await startShim()
    const agent = { id: 'child', session: { header: { origin: 'subagent', parentSession: 'chat' } } }
    for (const source of [
      { kind: 'user' },
      { kind: 'agent-message', senderSessionId: 'chat' },
      { kind: 'agent-message', senderSessionId: 'cousin' },
      { kind: 'subagent-settled', senderSessionId: 'grandchild' },
    ]) {
      ctx.emit('agent/inbox/inserted', { agent, message: message(source) })
    }
    assert.deepEqual(asked('limits.briefed').map(it => it.parent), ['chat', 'chat', 'cousin'])
  })

  test('follow a reminder by any id, and by none that its text names', async () => {
    const shim = await startShim()
    const prompt = 'schedule-1\nschedule_id_json: "schedule-1" {"schedule_id":"schedule-1"}'
    const one = [
      '[SCHEDULE REMINDER]',
      'schedule_id_json: "schedule-7f3a"',
      `reminder_prompt_json: ${JSON.stringify(prompt)}`,
    ].join('\n')
    const due = ['schedule-2', 'standup'].map(id => ({ schedule_id: id, reminder_prompt: prompt }))
    claim(shim, message({ kind: 'schedule' }, one))
    claim(shim, message({ kind: 'schedule' }, `[SCHEDULE REMINDER BATCH]\nreminders_json: ${JSON.stringify(due)}`))
    const ids = shim.asked('limits.claimed').map(({ causes }) => causes.map(({ id }) => id[1]))
    assert.deepEqual(ids, [['schedule-7f3a'], ['schedule-2', 'standup']])
  })
})

test('a tool is offered by its condition, and a prompt that lists no tools is left alone', async () => {
  const conditions = new Map()
  const tools = { register: ({ name }, options) => void conditions.set(name, options?.when) }
  const { ctx, agent } = await startShim({ services: { tools } })
  const desk = { session: { header: { id: 'desk' } } }
  const when = conditions.get('lark_send_file')
  assert.deepEqual([await when({ agent }), await when({ agent: desk })], [true, false])
  const prompt = { sections: [], contexts: [] }
  assert.equal(await ctx.waterfall('system-prompt/assemble', prompt, { agent: desk }, async () => prompt), prompt)
})

test('a model is chosen through the agent, and no request is changed', async () => {
  const [flash, pro] = ['flash', 'pro'].map(model => ({ provider: 'deepseek', model }))
  let chosen = flash
  const model = { current: () => chosen, select: choice => (chosen = choice) }
  const { ctx, agent, calls } = await startShim({ agent: { model } })
  assert.equal(await calls['models.switch']({ session: SPEC, model: pro }), true)
  assert.equal((await calls['files.vision']({ session: SPEC })).model, 'pro')
  assert.equal(await ctx.waterfall('agent/request', { agent }, async () => flash), flash)
})

test("jobs are listed and ended by their owner's id", async () => {
  const killed = []
  const all = [{ id: 'bash-1', label: 'make', owner: 'chat', status: 'running' }, { id: 'bash-2', status: 'running' }]
  const list = caller => all.filter(({ owner }) => !owner || owner === caller)
  const { calls } = await startShim({ services: { jobs: { list, readAt() {}, kill: (...args) => killed.push(args) } } })
  assert.deepEqual(await calls['sessions.work']({ sessions: ['chat'] }), [{ running: false, jobs: ['make'] }])
  await calls['agents.release']({ session: 'chat', force: true })
  assert.deepEqual(killed, [['bash-1', 'chat']])
})

test("questions come as an event, and one that grants a permission is left to dsh's own prompt", async () => {
  const answers = { 'decisions.questions': () => ({ Ok: [{ selected: ['Yes'], typed: null }] }) }
  const { ctx, agent } = await startShim({ answers, services: { userQuestions: { ask() {} } } })
  const question = { id: 'q', question: 'Go on?', options: [{ label: 'Yes' }, { label: 'No' }] }
  const ask = it => ctx.waterfall('user-questions/request', { agent, questions: [it] }, async () => 'the web UI')
  assert.deepEqual(await ask(question), { answers: [{ id: 'q', selected: ['Yes'] }] })
  assert.equal(await ask({ ...question, intent: { kind: 'approval', approve: 'Yes', reject: 'No' } }), 'the web UI')
})

test("a delegation runs in the request's directory, and its later notice is traced to it", async () => {
  let provider
  const services = { subagents: { registerProvider: it => void (provider = it) } }
  const answers = { 'delegations.run': () => ({ stopReason: 'completed', text: 'Done.' }) }
  const shim = await startShim({ services, answers })
  const { signal } = new AbortController()
  const run = await provider.start({ prompt: [text('Fix it')], parent: shim.agent, cwd: '/work/sub', signal })
  assert.deepEqual(await run.result, { stopReason: 'completed', output: [text('Done.')] })
  const [{ parent }] = shim.asked('delegations.run')
  assert.deepEqual([parent.workspace, parent.directory], ['/work', '/work/sub'])
  claim(shim, message({ kind: 'subagent-settled', senderSessionId: run.id }))
  assert.deepEqual(shim.asked('limits.claimed')[0].causes, [shim.asked('limits.started')[0].work])
})

test('a fork declares its seed as the later session format does', async () => {
  const events = ['turn/start', 'turn/end', 'turn/start'].map(type => ({ type, data: {} }))
  const sessionQuery = { readSession: async () => ({ session: { isSeeded: false }, events }) }
  let created
  const create = async options => ((created = options), { agent: { inbox: { nextStep: [], nextTurn: [] } } })
  const { calls } = await startShim({ services: { sessionQuery, agents: { create } } })
  assert.equal(await calls['sessions.fork']({ from: 'chat', into: { ...SPEC, id: 'copy' } }), true)
  assert.deepEqual([created.inheritedEventCount, created.meta.isSeeded, 'seedLength' in created.meta], [2, true, false])
})

test('a service that has lost a method is named, with the feature that needs it', async () => {
  const { calls } = await startShim({ services: { commands: { list() {} }, attachments: { saveImage() {} } } })
  const gaps = Object.fromEntries(calls['host.gaps']().map(({ feature, lacks }) => [feature, lacks]))
  assert.deepEqual([gaps.commands, gaps.history, gaps.pictures], ['commands.execute', 'sessionQuery', undefined])
})
