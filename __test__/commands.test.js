import assert from 'node:assert/strict'
import { mkdirSync, realpathSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { answerOf, bash, isFinished, openChat, saidBy } from './support/chat.js'
import { callWeb } from './support/web.js'
import { startWorld } from './support/world.js'

const slowCommand = { insert: [{ id: 'slow-command', name: new URL('support/slow-command.js', import.meta.url).href }] }
const world = await startWorld({ patch: [slowCommand] })
const { feishu, model, dsh } = world
after(world.close)

const [FLASH, PRO] = ['deepseek-v4-flash', 'deepseek-v4-pro']

const web = (method, payload) => callWeb(dsh, method, payload)

/** Runs one turn and gives the model's request. */
async function tell(chat, prompt, extra) {
  await model.script(prompt, 'Noted.')
  assert.equal(answerOf(await chat.ask(prompt, extra)), 'Noted.')
  return (await model.requests(prompt)).at(-1)
}

/** Runs one turn in a session with this title, and gives the session's id. */
async function titled(chat, title) {
  const { sessionId } = await tell(chat, `first words of ${title}`)
  await web('session.rename', { sessionId, title })
  return sessionId
}

const reply = async (chat, command, extra) => (await chat.command(command, extra)).text

/** Presses a button and waits for its card to match. */
async function press(chat, card, label, pattern) {
  const { toast } = await feishu.click(card, label)
  assert.notEqual(toast.type, 'error', toast.content)
  return chat.until(async () => (await chat.botMessages()).find(it => it.id === card.id && pattern.test(it.text)))
}

function directory(name) {
  const path = join(dsh.env.HOME, name)
  mkdirSync(path)
  return realpathSync(path)
}

async function invitedGroup() {
  const group = await openChat(world, { kind: 'group' })
  await group.command('/invite group')
  return group
}
const asMember = { from: feishu.member }

describe('commands', { concurrency: true }, () => {
  test('/cd and /ws change the directory, and coming back resumes its session', async () => {
    const [chat, shop] = [await openChat(world), directory('my shop')]
    const first = await tell(chat, 'cd-first')
    await chat.command('/ws save Origin')
    assert.match(await reply(chat, '／CD　“～/my shop”'), /Workspace changed[^]*new session/)
    await model.script('cd-where', { tools: [bash('pwd')] }, 'There.')
    await chat.ask('cd-where')
    const [, inShop] = await model.requests('cd-where')
    assert.ok(saidBy('tool', inShop).includes(shop))
    assert.doesNotMatch(saidBy('user', inShop), /cd-first/)

    await press(chat, await chat.command('/ws'), 'origin', /Back in this workspace/)
    assert.equal((await tell(chat, 'cd-back')).sessionId, first.sessionId)
    await chat.command('/new')
    await chat.command(`/cd ${shop}`)
    assert.equal((await tell(chat, 'cd-shop-again')).sessionId, inShop.sessionId)
    assert.match(await reply(chat, '/ws use origin'), /new session/)
    assert.match(await reply(chat, '/ws remove origin'), /Removed/)
    assert.match(await reply(chat, '/ws use origin'), /No workspace is saved/)
  })

  test("/cd refuses a missing directory and dsh's own, and stays where it was", async () => {
    const chat = await openChat(world)
    symlinkSync(dsh.home, join(dsh.env.HOME, 'shortcut'))
    for (const path of [dsh.home, join(dsh.home, 'lark'), '~/shortcut']) {
      assert.match(await reply(chat, `/cd ${path}`), /dsh's own directory/)
    }
    assert.match(await reply(chat, '/cd nowhere'), /no directory \S+nowhere\./)
    assert.ok((await reply(chat, '/status')).includes(world.workspace))
  })

  test("/resume finds the web UI's sessions", async () => {
    const [chat, cwd] = [await openChat(world), directory('at-the-desk')]
    const { sessionId } = await web('session.create', { cwd })
    await model.script('desk-fact', { text: ['Kept.', { gate: 'desk' }] })
    await web('session.prompt', { sessionId, mode: 'queue', content: [{ type: 'text', text: 'desk-fact' }] })
    await model.reached('desk')
    await web('session.rename', { sessionId, title: 'Quarterly **Report**' })
    const list = await chat.command('/sessions REPORT at-the-desk')
    assert.match(list.text, /1 · Quarterly \*\*Report\*\*[^]*from dsh/)
    await model.release('desk')
    await chat.until(async () => !(await web('session.list', {})).items.find(it => it.sessionId === sessionId).running)
    await press(chat, list, '1', /Session resumed/)
    const request = await tell(chat, 'desk-recall')
    assert.equal(request.sessionId, sessionId)
    assert.match(saidBy('user', request), /desk-fact/)
    assert.ok((await reply(chat, '/status')).includes(cwd))
  })

  test('/resume with a number takes the session that was shown under it', async () => {
    const chat = await openChat(world)
    const older = await titled(chat, 'Numbered one')
    await chat.command('/new')
    await titled(chat, 'Numbered two')
    await chat.command('/new')
    assert.match(await reply(chat, '/resume numbered'), /1 · Numbered two[^]*2 · Numbered one/)
    await titled(chat, 'Numbered three')
    assert.match(await reply(chat, '/resume ２'), /Session resumed\s+Numbered one/)
    assert.equal((await tell(chat, 'number-recall')).sessionId, older)
  })

  test('/resume with a number that may mean another list resumes nothing, and lists again', async () => {
    const [direct, group] = [await openChat(world), await invitedGroup()]
    await titled(direct, 'Private ledger')
    await titled(group, 'Shared notes')
    await group.command('/new')
    const unsure = async (command, extra) =>
      assert.match(await reply(group, command, extra), /Nothing was resumed[^]*1 · Shared notes/)
    await unsure('/resume 1')
    await unsure('/resume 2')
    await unsure('/resume 1', { ageMs: 30_000 })
    const others = await group.command('/resume all private ledger')
    assert.match(others.text, /1 · Private ledger/)
    await unsure('/resume --force 1', asMember)
    await unsure('/resume 1')
    await unsure('/resume 1', { replyTo: others })
    assert.match(await reply(group, '/resume 1'), /Session resumed\s+Shared notes/)
  })

  test('a session that another conversation has moves only when confirmed', async () => {
    const [holder, taker] = [await openChat(world), await openChat(world)]
    const id = await titled(holder, 'Contested')
    const question = await taker.command(`/resume ${id.slice(8, 16)}`)
    assert.match(question.text, /Another conversation has that session/)
    assert.equal((await tell(holder, 'move-before')).sessionId, id)
    await press(taker, question, 'Switch anyway', /Session resumed/)
    await holder.sees(/moved this session/)
    assert.equal((await tell(taker, 'move-taken')).sessionId, id)
    assert.notEqual((await tell(holder, 'move-after')).sessionId, id)
  })

  test('a group and its members see only its own sessions', async () => {
    const [direct, group] = [await openChat(world), await invitedGroup()]
    const [secret, shared] = [await titled(direct, 'Salary plan'), await titled(group, 'Team lunch')]
    await group.command('/new', asMember)
    const tries = [['/resume'], ['/resume salary'], ['/resume all', asMember], [`/resume ${secret}`, asMember]]
    for (const [command, who] of tries) {
      assert.doesNotMatch(await reply(group, command, who), /Salary/)
    }
    const all = await group.command('/resume all salary')
    assert.match(all.text, /Salary plan/)
    assert.match((await feishu.click(all, '1', asMember)).toast.content, /no such session|Working on it/)
    assert.match(await reply(group, `/resume ${secret}`, asMember), /no such session/)
    assert.match(await reply(group, `/resume ${shared}`, asMember), /Session resumed[^]*Team lunch/)
    await group.command(`/cd ${directory('elsewhere')}`)
    assert.match(await reply(group, `/resume ${shared}`, asMember), /takes an admin/)
  })

  test("a member gets no admin's command by typing or by button", async () => {
    const group = await invitedGroup()
    assert.equal((await feishu.click(await group.command('/config'), 'frugal', asMember)).toast.type, 'error')
    await group.command('/permission danger-full-access', asMember)
    assert.match(await reply(group, '/status'), /Pace\sbalanced/)
    assert.match(await reply(group, '/permission'), /current[^\n]*workspace-write/i)
    assert.doesNotMatch(await reply(group, '/help', asMember), /\/cd|\/compact/)
  })

  test('/fork goes on in a copy and leaves the original as it was', async () => {
    const chat = await openChat(world)
    assert.match(await reply(chat, '/fork'), /no finished turn/)
    const original = await tell(chat, 'fork-trunk')
    assert.match(await reply(chat, '/fork'), /Forked/)
    const copy = await tell(chat, 'fork-branch')
    assert.notEqual(copy.sessionId, original.sessionId)
    assert.deepEqual(copy.tools, original.tools)
    assert.deepEqual(saidBy('user', copy).match(/fork-\w+/g), ['fork-trunk', 'fork-branch'])
    await chat.command(`/resume ${original.sessionId}`)
    assert.deepEqual(saidBy('user', await tell(chat, 'fork-back')).match(/fork-\w+/g), ['fork-trunk', 'fork-back'])
  })

  test('/ps shows turns and jobs, and a switch asks before it ends them', async () => {
    const [chat, other, group] = [await openChat(world), await openChat(world), await invitedGroup()]
    await model.script('ps-job', { tools: [bash('sleep 987', { run_in_background: true })] }, 'Started.')
    await chat.ask('ps-job')
    await model.script('ps-turn', { text: ['Holding.', { gate: 'ps-turn' }] })
    const held = await other.say('ps-turn')
    await other.reply(held, card => answerOf(card) === 'Holding.')
    const everything = await reply(other, '/ps')
    assert.match(everything, /Here[^]*?Turn\sWriting/)
    assert.match(everything, /Background\ssleep 987/)
    assert.match(await reply(group, '/ps'), /Nothing is running[^]*Other chats at work/)
    assert.doesNotMatch(await reply(group, '/ps all', asMember), /sleep|Other chats/)

    const target = directory('next')
    assert.match(await reply(other, `/cd ${target}`), /Not switched yet[^]*A turn is running/)
    assert.match(await reply(other, '/status'), /Writing/)
    assert.match(await reply(other, `/cd —force ${target}`), /Workspace changed[^]*turn was stopped/)
    assert.match((await other.finished(held)).card.texts.status, /^Stopped/)
    const question = await chat.command('/new')
    assert.match(question.text, /Not switched yet[^]*sleep 987/)
    await press(chat, question, 'Switch anyway', /Background jobs ended: sleep 987/)
    assert.doesNotMatch(await reply(chat, '/ps'), /sleep 987/)
  })

  test('/model holds from the next step of a running turn', async () => {
    const chat = await openChat(world)
    await model.script('model-steps', { gate: 'model-steps', tools: [bash('true')] }, { tools: [bash('pwd')] }, 'Over.')
    const sent = await chat.say('model-steps')
    await model.reached('model-steps')
    await press(chat, await chat.command('/model'), PRO, /from the next step/)
    await model.release('model-steps')
    await chat.finished(sent)
    assert.deepEqual((await model.requests('model-steps')).map(it => it.model), [FLASH, PRO, PRO])
    assert.match(await reply(chat, '/model nonesuch'), /No model matches/)
    await chat.command('/new')
    assert.equal((await tell(chat, 'model-fresh')).model, PRO)
    await chat.command('/model default')
    assert.equal((await tell(chat, 'model-default')).model, FLASH)
  })

  test('/config changes this chat alone, by button or by typing', async () => {
    const [chat, other] = [await openChat(world), await openChat(world)]
    const card = await press(chat, await chat.command('/config'), 'frugal', /Pace\sfrugal/)
    await press(chat, card, '10 min', /Idle limit\s10 min/)
    assert.match(await reply(chat, '/status'), new RegExp(`Model\\s${FLASH}\\sPace\\sfrugal`))
    assert.match(await reply(other, '/config'), /Pace\sbalanced[^]*Idle limit\soff/)
    assert.match(await reply(chat, '/config pace fast'), /not a pace/)
    assert.match(await reply(chat, '/timeout　５分钟'), /after 5 min/)
    assert.match(await reply(chat, '/config Pace Ｓｍｏｏｔｈ'), /Pace\ssmooth/)
    assert.match(await reply(chat, '/config pace default'), /Pace\sbalanced/)
  })

  test("dsh's commands show their result, slow ones too", async () => {
    const chat = await openChat(world)
    assert.match(await reply(chat, '/help'), /\/new[^]*also \/reset, \/clear[^]*From dsh[^]*\/compact[^]*\/plan/)
    await tell(chat, `compact-me ${'and more words '.repeat(400)}`)
    assert.match(await reply(chat, '/compact'), /^(Running )?\/compact/)
    await chat.sees(/Compacted/)
    const slow = await chat.say('/slow')
    await chat.reply(slow, it => /Running \/slow/.test(it.text))
    await chat.command('/hurry')
    await chat.reply(slow, it => /Finished <b>late<\/b>/.test(it.text))
  })

  test("/stop ends a slow command of dsh's, but only for an admin", async () => {
    const group = await invitedGroup()
    const stuck = await group.say('/stuck')
    await group.reply(stuck, it => /Running \/stuck/.test(it.text))
    assert.match(await reply(group, '/stop', asMember), /Nothing is running/)
    assert.match(await reply(group, '／Stop。'), /^Stopped \/stuck\.\s*$/)
    await group.reply(stuck, it => /\/stuck was stopped/.test(it.text))
    assert.match(await reply(group, '/stop'), /Nothing is running/)
  })

  test('/resume leaves out an archived session, which its id still finds', async () => {
    const chat = await openChat(world)
    const sessionId = await titled(chat, 'Shelved')
    await chat.command('/new')
    assert.match(await reply(chat, '/resume shelved'), /1 · Shelved/)
    await web('workspace.archiveSession', { sessionId })
    assert.match(await reply(chat, '/resume shelved'), /No session found/)
    assert.match(await reply(chat, `/resume ${sessionId}`), /Session resumed/)
  })

  test('the turn of /plan is shown in the chat, with its review', async () => {
    const chat = await openChat(world)
    const review = { name: 'exit_plan_mode', arguments: { plan: '# Paint the shed' } }
    await model.script('plan-shed', { tools: [review] }, 'Painted.')
    const sent = await chat.say('/plan plan-shed')
    const isReview = it => it.card?.buttons.some(button => button.label === 'Approve')
    await feishu.click(await chat.until(async () => (await chat.botMessages()).find(isReview)), 'Approve')
    assert.equal(answerOf(await chat.finished(sent)), 'Painted.')
  })

  test('the rounds of /goal are shown in the chat, with their approvals', async () => {
    const chat = await openChat(world)
    const escalated = bash('true', { sandbox_permissions: 'danger-full-access', justification: 'For the goal' })
    await model.script('goal-tidy', { tools: [escalated] }, { text: ['Tidying.', { gate: 'goal-tidy' }] })
    await chat.say('/goal goal-tidy')
    await feishu.click(await chat.sees(/For the goal/), 'Allow once')
    await model.reached('goal-tidy')
    await chat.command('/goal clear')
    await model.release('goal-tidy')
    await chat.until(async () => (await chat.botMessages()).some(it => isFinished(it) && answerOf(it) === 'Tidying.'))
  })

  test('a slip gets a suggestion, and a path is a prompt', async () => {
    const chat = await openChat(world)
    assert.match(await reply(chat, '/stauts'), /Did you mean \/status\?/)
    assert.match(await reply(chat, '/compcat'), /Did you mean \/compact\?/)
    assert.match(await reply(chat, '/xyzzy'), /\/help lists/)
    for (const prompt of ['/tmp is full', '/etc/hosts is wrong', '/checkout returns 500']) await tell(chat, prompt)
  })
})

test('models, workspaces and earlier sessions outlast a restart, and the later of two pickers wins', async () => {
  const [chat, untouched] = [await openChat(world), await openChat(world)]
  const earlier = await titled(chat, 'Before the restart')
  await chat.command('/new')
  const { sessionId } = await tell(chat, 'pick-start')
  const { provider } = (await web('session.models', { sessionId })).current
  const pick = name => web('session.selectModel', { sessionId, provider, model: name })
  const viewed = await tell(untouched, 'pick-viewed')
  await pick(FLASH)
  await chat.command('/model pro')
  for (const prompt of ['pick-chat', 'pick-chat-again']) assert.equal((await tell(chat, prompt)).model, PRO)
  await chat.command('/model flash')
  await tell(chat, 'pick-agreed')
  await pick(PRO)
  assert.equal((await tell(chat, 'pick-web')).model, PRO)
  assert.ok((await reply(chat, '/status')).includes(PRO))
  await web('session.selectModel', { sessionId: viewed.sessionId, provider, model: FLASH })
  await untouched.command('/model pro')
  await chat.command('/ws save kept')

  await world.restart()
  assert.equal((await tell(chat, 'pick-restarted')).model, PRO)
  await web('session.models', { sessionId: viewed.sessionId })
  assert.equal((await tell(untouched, 'pick-after-viewing')).model, PRO)
  assert.match(await reply(chat, '/ws list'), /kept/)
  await press(chat, await chat.command('/resume before the restart'), '1', /Session resumed/)
  assert.equal((await tell(chat, 'pick-earlier')).sessionId, earlier)
})
