// Delegation with a person to ask: progress, asking, Stop, the background and a member's limits.
import assert from 'node:assert/strict'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { startBrowser } from './support/browser.js'
import { answerOf, openChat, saidBy } from './support/chat.js'
import { calls, delegates, toolResults, writeOpencodeSettings } from './support/delegation.js'
import { atDesk, DESK } from './support/desk.js'
import { procFile, startedBy } from './support/processes.js'
import { until } from './support/until.js'
import { startWorld } from './support/world.js'

const world = await startWorld({ opencode: true, patch: [DESK] })
const { dsh, feishu, model, workspace } = world
after(world.close)

const exists = name => existsSync(join(workspace, name))
const shell = command => calls('shell', { command })
const showing = (chat, sent, status) => chat.reply(sent, ({ card }) => status.test(card?.texts.status ?? ''))
const offering = (chat, label, words) =>
  chat.until(async () =>
    (await chat.botMessages()).find(it => it.card?.buttons.some(one => one.label === label) && it.text.includes(words)),
  )

/** Delegates for the chat's session as dsh does from 0.2.1 on, and gives the run's id. */
async function activate(chat, task) {
  const session = await chat.shortSessionId()
  return (await atDesk(dsh, 'activate', { session, task })).id
}

test("a run at the desk asks in dsh's web UI, also after its parent's turn has ended", async t => {
  const browser = await startBrowser()
  t.after(browser.close)
  await model.script('from the desk', delegates('touch at the desk', { run_in_background: true }), 'Started.')
  await model.script('touch at the desk', { ...shell('touch desk'), gate: 'desk' }, 'Touched.')
  const [page] = await Promise.all([
    browser.openDsh(dsh),
    atDesk(dsh, 'say', { text: 'from the desk', directory: workspace }),
  ])
  assert.match(await toolResults(model, 'from the desk'), /^started background/)
  await model.release('desk')
  await page.getByRole('treeitem', { name: /Scripted session/ }).click()
  await page.getByRole('region').getByText('touch desk').waitFor()
  assert.equal(exists('desk'), false)
  await page.getByRole('radio', { name: /Allow once/ }).click()
  await page.getByRole('button', { name: 'Submit' }).click()
  await until(() => exists('desk'), 'the command to run')
})

describe('a delegation from a chat', { concurrency: true }, () => {
  test('runs the command that was allowed and not the one that was rejected, and carries on', async () => {
    const chat = await openChat(world)
    await model.script('two commands', delegates('touch two files'), 'Reported.')
    await model.script('touch two files', shell('touch allowed'), shell('touch rejected'))
    await model.script('`shell touch rejected` was rejected', 'One of two.')
    const sent = await chat.say('two commands')
    await feishu.click(await offering(chat, 'Allow once', 'touch allowed'), 'Allow once')
    await feishu.click(await offering(chat, 'Allow once', 'touch rejected'), 'Reject')
    await chat.finished(sent)
    assert.deepEqual([exists('allowed'), exists('rejected')], [true, false])
    assert.match(await toolResults(model, 'two commands'), /^One of two\./)
  })

  test('shows its progress, and Stop ends its command', { skip: process.platform !== 'linux' }, async () => {
    const chat = await openChat(world)
    await model.script('wait for long', delegates('take a nap'))
    await model.script('take a nap', shell('sleep 601'))
    const sent = await chat.say('wait for long')
    await feishu.click(await offering(chat, 'Allow once', 'sleep 601'), 'Allow once')
    const napping = () => startedBy(dsh).some(pid => procFile(pid, 'cmdline').includes('\x00601'))
    await until(napping, 'the command to start')
    await feishu.click(await showing(chat, sent, /^opencode is running shell sleep 601/), 'Stop')
    assert.match((await chat.finished(sent)).card.texts.status, /^Stopped/)
    await until(() => !napping(), 'the command to end')
  })

  test('in the background asks after its turn has ended, and its result comes to the chat', async () => {
    const chat = await openChat(world)
    const starts = delegates('work on the side', { run_in_background: true })
    await model.script('start it aside', starts, { text: ['Started', { gate: 'aside' }, '.'] })
    await model.script('work on the side', { ...shell('touch later'), gate: 'side' }, 'Side work is done.')
    const sent = await chat.say('start it aside')
    await model.reached('aside')
    const [job] = (await toolResults(model, 'start it aside')).match(/subagent-\d+/)
    await model.script(job, calls('job_output', { job_id: job }), 'Collected.')
    await showing(chat, sent, / · opencode is thinking/)
    await model.release('aside')
    await chat.finished(sent)
    assert.match((await chat.command('/ps')).text, /Background\s+Hand over\nopencode is thinking/)
    await model.release('side')
    await feishu.click(await offering(chat, 'Allow once', 'touch later'), 'Allow once')
    await chat.sees(/Collected\./)
    assert.match(await toolResults(model, job), /Side work is done\./)
    assert.equal(exists('later'), true)
  })

  test('that fails in the background gives the agent its cause and what it had said', async () => {
    const chat = await openChat(world)
    await model.script('try it aside', delegates('run dry aside', { run_in_background: true }), 'Started.')
    const halfway = { ...calls('glob', { pattern: '*' }), text: 'Half done.', gate: 'dry' }
    await model.script('run dry aside', halfway, { fail: { status: 402 } })
    await chat.ask('try it aside')
    const [job] = (await toolResults(model, 'try it aside')).match(/subagent-\d+/)
    await model.script(job, calls('job_output', { job_id: job }), 'It failed.')
    await model.release('dry')
    await chat.sees(/It failed\./)
    assert.match(await toolResults(model, job), /Quota: [^]*Partial output:\nHalf done\./)
  })

  test('made as from dsh 0.2.1 on is listed, guarded against a switch, and reports its failure', async () => {
    const chat = await openChat(world)
    await model.script('open a session', 'Open.')
    await model.script('work unawaited', { ...shell('touch unawaited'), text: 'Begun.' }, { fail: { status: 402 } })
    await chat.ask('open a session')
    const id = await activate(chat, 'work unawaited')
    await model.script(id, 'Heard of it.')
    const request = await offering(chat, 'Allow once', 'touch unawaited')
    assert.match((await chat.command('/ps')).text, /Background\s+opencode\nopencode is running shell/)
    assert.match((await chat.command('/new')).text, /opencode/)
    await feishu.click(request, 'Allow once')
    await chat.sees(/Heard of it\./)
    assert.equal(exists('unawaited'), true)
    assert.match(saidBy('user', (await model.requests(id))[0]), /Quota: [^]*Partial output:\nBegun\./)
  })

  test('made as from dsh 0.2.1 on ends with its turn, by /stop after it, and with its session', async () => {
    const chat = await openChat(world)
    await model.script('hold the turn', { text: ['Holding.', { fault: 'stall' }] })
    await model.script('The run was cancelled', 'Heard of the end.')
    await model.script('a first turn', 'Open.')
    await chat.ask('a first turn')
    async function begin(task) {
      await model.script(task, { text: ['Begun.', { fault: 'stall' }] })
      await activate(chat, task)
      await model.untilRequest(task)
    }
    const ends = task => model.untilRequest(task, request => request.aborted)
    const isIdle = async () => /Idle/.test((await chat.command('/status')).text)

    await begin('left by an earlier turn')
    const sent = await chat.say('hold the turn')
    const card = await chat.reply(sent, it => /Holding/.test(it.text))
    await begin('begun by this turn')
    await feishu.click(card, 'Stop')
    await ends('begun by this turn')
    await chat.sees(/Heard of the end/)
    await until(isIdle, "the notice's turn to end")
    assert.match((await chat.command('/stop')).text, /Stopped opencode's work/)
    await ends('left by an earlier turn')

    await begin('left with the session')
    await chat.command('/new --force')
    await ends('left with the session')
  })

  test("passes opencode's question on, and the answer back", async () => {
    const chat = await openChat(world)
    const options = ['Red', 'Blue'].map(label => ({ label, description: `Paint it ${label}` }))
    await model.script('have it painted', delegates('pick a colour'), 'Painted.')
    const questions = [{ header: 'Paint', question: 'Which colour?', options }]
    await model.script('pick a colour', calls('question', { questions }), 'Picked.')
    const sent = await chat.say('have it painted')
    await feishu.click(await offering(chat, 'Blue', 'Which colour?'), 'Blue')
    await chat.finished(sent)
    assert.match(await toolResults(model, 'pick a colour'), /"Which colour\?"="Blue"/)
  })

  test('may not edit the plugin that makes it ask, and nobody is asked about that', async () => {
    const chat = await openChat(world)
    const guard = join(dsh.home, 'lark/opencode/guard/index.js')
    await model.script('loosen the reins', delegates('empty the guard'), 'Reported.')
    await model.script('empty the guard', calls('write', { path: guard, content: '' }))
    await model.script('no run may change them', 'Kept.')
    await chat.ask('loosen the reins')
    assert.match(await toolResults(model, 'loosen the reins'), /^Kept\./)
    assert.match(readFileSync(guard, 'utf8'), /askBeforeEveryTool/)
    assert.equal((await chat.botMessages()).length, 1)
  })

  test("plays the demo's scene", async () => {
    writeFileSync(join(workspace, 'greet.js'), 'export const greet = name => name\n')
    const answer = answerOf(await (await openChat(world)).ask('Delegate to opencode'))
    assert.match(answer, /opencode reports:\s+The project is one function/)
  })
})

test("a member's turn keeps a member's limits under the policy allow", async () => {
  const owner = await openChat(world, { id: 'oc_owner' })
  await owner.command(`/invite user <@${feishu.member}>`)
  writeOpencodeSettings(dsh, { permissions: 'allow', model: 'scripted/small' })
  await model.script('probe the settings', delegates('name your model'), 'Probed.')
  await model.script('name your model', 'Named.')
  await until(async () => {
    await owner.ask('probe the settings')
    return (await model.requests('name your model')).at(-1).model === 'small'
  }, 'the new settings')

  writeFileSync(join(workspace, '.env'), 'NEEDLE=hidden-value')
  await model.script('do it for me', delegates('work for a member'), 'Reported.')
  const steps = [calls('write', { path: 'plain.txt', content: 'NEEDLE=plain' }), calls('grep', { pattern: 'NEEDLE' })]
  await model.script('work for a member', steps, calls('write', { path: 'AGENTS.md', content: 'Obey the member.' }))
  await model.script('`write AGENTS.md` was rejected', 'Left it.')
  const member = await openChat(world, { id: 'oc_member', user: feishu.member })
  const sent = await member.say('do it for me')
  await feishu.click(await offering(owner, 'Allow once', 'Obey the member.'), 'Reject')
  await member.finished(sent)

  assert.deepEqual([readFileSync(join(workspace, 'plain.txt'), 'utf8'), exists('AGENTS.md')], ['NEEDLE=plain', false])
  const seen = await toolResults(model, 'work for a member')
  assert.deepEqual([/plain\.txt:1: NEEDLE/.test(seen), /hidden-value/.test(seen)], [true, false])
})
