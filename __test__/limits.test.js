import assert from 'node:assert/strict'
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { after, describe, test } from 'node:test'
import { bash, saidBy } from './support/chat.js'
import { invitedGroup, newPerson } from './support/people.js'
import { until } from './support/until.js'
import { callWeb } from './support/web.js'
import { startWorld } from './support/world.js'

const world = await startWorld({ patch: [{ insert: [{ id: 'schedule', name: '@deepseek-ai/dsh-schedule' }] }] })
const { feishu, model, dsh, workspace } = world
after(world.close)

const asMember = { from: feishu.member }
const inside = name => join(workspace, name)
writeFileSync(inside('notes.txt'), 'needle in the notes\n')
writeFileSync(inside('.env'), 'needle=withheld-value\n')
writeFileSync(join(dsh.dir, 'outside.txt'), 'withheld-value\n')
symlinkSync('../outside.txt', inside('link.txt'))
symlinkSync('../made-outside.txt', inside('dangling.txt'))

const call = (name, args) => ({ tools: [{ name, arguments: args }] })
const touch = name => ({ tools: [bash(`touch ${name}`)] })
const jobUntil = name => ({ tools: [bash(`until [ -e ${name} ]; do sleep 0.1; done`, { run_in_background: true })] })
const delegate = (prompt, background) =>
  call('subagent', { description: 'Help', prompt, run_in_background: background })
const results = async prompt => saidBy('tool', (await model.requests(prompt)).at(-1))

/** Answers the open request in `chat` that matches, as the owner. */
async function decide(chat, pattern, label) {
  const isOpen = it => pattern.test(it.text) && JSON.stringify(it.card?.buttons ?? []).includes('Allow once')
  const card = await chat.until(async () => (await chat.botMessages()).find(isOpen))
  await feishu.click(card, label)
  await chat.until(async () => !isOpen((await chat.botMessages()).find(it => it.id === card.id)))
  return card
}

describe("a member's turn", { concurrency: true }, () => {
  test('reads, searches and edits the workspace unasked, and finds no secrets', async () => {
    const group = await invitedGroup(world)
    await model.script('free work',
      call('read', { file_path: 'notes.txt' }),
      call('grep', { pattern: 'needle', include: '{.env,notes.txt}' }),
      call('glob', { pattern: '**/*' }),
      call('write', { file_path: 'new/made.txt', content: 'made' }),
      'Done.')
    await group.ask('free work', asMember)
    assert.match(await results('free work'), /Found 1 match/)
    assert.doesNotMatch(await results('free work'), /withheld-value|\.env/)
    assert.equal(readFileSync(inside('new/made.txt'), 'utf8'), 'made')

    const search = call('grep', { pattern: 'needle', include: '.env' })
    await model.script('owner searches', search, touch('by-owner'), 'Done.')
    await group.ask('owner searches')
    assert.match(await results('owner searches'), /withheld-value/)
    assert.ok(existsSync(inside('by-owner')))
  })

  test('asks an admin for everything else', async () => {
    const group = await invitedGroup(world)
    const wider = { sandbox_permissions: 'danger-full-access', justification: 'Needed' }
    const asked = [
      [call('read', { file_path: '.env' }), /may hold secrets/],
      [call('read', { file_path: 'link.txt' }), /outside\.txt/],
      [call('grep', { pattern: 'withheld', path: '..' }), /outside the workspace/],
      [call('write', { file_path: 'dangling.txt', content: 'x' }), /made-outside\.txt/],
      [call('write', { file_path: 'AGENTS.md', content: 'x' }), /steers the agent/],
      [call('write', { file_path: 'wider.txt', content: 'x', ...wider }), /danger-full-access/],
      [touch('by-member'), /touch by-member/],
    ]
    await model.script('limited work', asked.map(([step]) => step), 'Done.')
    const sent = await group.say('limited work', asMember)
    let last
    for (const [, shown] of asked) last = await decide(group, shown, 'Reject')
    await group.finished(sent)
    assert.doesNotMatch(JSON.stringify(last.card.buttons), /Always allow/)
    assert.doesNotMatch(await results('limited work'), /withheld-value/)
    assert.deepEqual(['../made-outside.txt', 'AGENTS.md', 'wider.txt', 'by-member'].map(inside).filter(existsSync), [])
  })

  test('asks once for a wider sandbox, and again for the same call later', async () => {
    const group = await invitedGroup(world)
    const wider = { sandbox_permissions: 'danger-full-access', justification: 'To note it outside' }
    const step = { tools: [bash('echo ran >> ../escalated.txt', wider)] }
    await model.script('wider work', step, step, 'Done.')
    const sent = await group.say('wider work', asMember)
    await decide(group, /danger-full-access[^]*To note it outside/, 'Allow once')
    await decide(group, /escalated\.txt/, 'Reject')
    await group.finished(sent)
    assert.equal(readFileSync(inside('../escalated.txt'), 'utf8'), 'ran\n')
  })

  test('is still theirs when an admin presses Continue, which then leaves the card', async () => {
    const [smooth, frugal] = [await invitedGroup(world), await invitedGroup(world)]
    await frugal.command('/config pace frugal')
    for (const group of [smooth, frugal]) {
      await model.script('cut short', { text: 'Half of it.', finish: 'length' })
      await model.script('Your last turn was cut off', touch('by-continuing'), 'The rest.')
      const sent = await group.say('cut short', asMember)
      await feishu.click(await group.finished(sent), 'Continue')
      await decide(group, /touch by-continuing/, 'Reject')
      await group.sees(/The rest/)
      const used = await group.reply(sent, it => /Half of it[^]*Continued below/.test(it.text))
      assert.deepEqual(used.card.buttons, [])
    }
  })

  test('is limited under the minimal preset, which has no sandbox', async () => {
    const group = await invitedGroup(world)
    const { sessionId } = await callWeb(dsh, 'session.create', { cwd: workspace, agentPreset: 'minimal' })
    await callWeb(dsh, 'session.rename', { sessionId, title: 'Minimal' })
    assert.match((await group.command(`/resume --force ${sessionId}`)).text, /Session resumed/)
    const editor = (command, name, more) => call('str_replace_editor', { command, path: inside(name), ...more })
    await model.script('minimal work',
      editor('view', 'notes.txt'),
      editor('create', 'minimal.txt', { file_text: 'made' }),
      editor('view', '.env'),
      editor('create', '../minimal.txt', { file_text: 'made' }),
      call('bash', { command: 'touch by-minimal' }),
      'Done.')
    const sent = await group.say('minimal work', asMember)
    for (const shown of [/may hold secrets/, /outside the workspace/, /by-minimal/]) {
      await decide(group, shown, 'Reject')
    }
    await group.finished(sent)
    assert.match(await results('minimal work'), /needle in the notes/)
    assert.doesNotMatch(await results('minimal work'), /withheld-value/)
    const made = ['minimal.txt', '../minimal.txt', 'by-minimal'].filter(name => existsSync(inside(name)))
    assert.deepEqual(made, ['minimal.txt'])
  })

  test("limits a subagent's subagent, also after an admin's turn", async () => {
    const group = await invitedGroup(world)
    await model.script('top task', delegate('middle task', true), 'Started.')
    await model.script('middle task', { gate: 'middle', ...delegate('bottom task', false) }, 'Done.')
    await model.script('bottom task', touch('by-grandchild'), 'Done.')
    await model.script('owner between', 'Hello.', touch('after-subagent'), 'Done.')
    await group.ask('top task', asMember)
    await group.ask('owner between')
    await model.release('middle')
    await decide(group, /touch by-grandchild/, 'Allow once')
    await decide(group, /touch after-subagent/, 'Reject')
    assert.deepEqual(['by-grandchild', 'after-subagent'].map(name => existsSync(inside(name))), [true, false])
  })

  test("limits the turn that its job starts, but not that of an admin's job", async () => {
    const group = await invitedGroup(world)
    await model.script('member job', jobUntil('end-one'), 'Started.')
    const later = [touch('after-one'), 'Noted.', touch('after-two'), 'Noted.']
    await model.script('owner job', jobUntil('end-two'), 'Started.', ...later)
    const sent = await group.say('member job', asMember)
    await decide(group, /end-one/, 'Allow once')
    await group.finished(sent)
    await group.ask('owner job')
    writeFileSync(inside('end-one'), '')
    await decide(group, /touch after-one/, 'Reject')
    await group.sees(/Noted\.[^]*Done|Done[^]*Noted\./)
    writeFileSync(inside('end-two'), '')
    await group.until(() => existsSync(inside('after-two')))
    assert.ok(!existsSync(inside('after-one')))
  })

  test('limits the rounds of its goal', async () => {
    const group = await invitedGroup(world)
    await model.script('set a goal', call('create_goal', { objective: 'goal objective', max_goal_rounds: 1 }), 'Set.')
    await model.script('goal objective', touch('by-goal'), 'Done.')
    await group.say('set a goal', asMember)
    await decide(group, /create_goal/, 'Allow once')
    await decide(group, /touch by-goal/, 'Reject')
    assert.ok(!existsSync(inside('by-goal')))
  })

  test("is what an admin's turn becomes when they are demoted", async () => {
    const [admin, group] = await Promise.all([newPerson(world, 'Admin', 'admin'), invitedGroup(world)])
    await model.script('demoted midway', touch('as-admin'), { gate: 'demoted', ...touch('as-member') }, 'Done.')
    await group.say('demoted midway', { from: admin.id })
    await model.reached('demoted')
    await group.command(`/invite user <@${admin.id}>`)
    await model.release('demoted')
    await decide(group, /touch as-member/, 'Reject')
    assert.deepEqual(['as-admin', 'as-member'].map(name => existsSync(inside(name))), [true, false])
  })
})

test("Continue after a crash keeps the limits of a turn that took a member's job, whoever began it", async () => {
  const [byDsh, byOwner] = [await invitedGroup(world), await invitedGroup(world)]
  const cutOff = { text: ['Half of it.', { fault: 'stall' }] }
  await model.script('job for dsh', jobUntil('end-for-dsh'), 'Started.', cutOff)
  await model.script('job for the owner', jobUntil('end-for-owner'), 'Started.')
  await model.script('owner is busy', { gate: 'job-ended', ...call('read', { file_path: 'notes.txt' }) }, cutOff)
  await model.script('Your last turn was cut off', touch('after-crash'), 'The rest.')
  for (const [group, prompt] of [[byDsh, 'job for dsh'], [byOwner, 'job for the owner']]) {
    const sent = await group.say(prompt, asMember)
    await decide(group, /end-for/, 'Allow once')
    await group.finished(sent)
  }
  await byOwner.say('owner is busy')
  await model.reached('job-ended')
  for (const name of ['end-for-dsh', 'end-for-owner']) writeFileSync(inside(name), '')
  await until(async () => !/Background/.test((await byOwner.command('/ps')).text), 'the job to end')
  await model.release('job-ended')
  await Promise.all([byDsh, byOwner].map(group => group.sees(/Half of it/)))
  // Its write to the inbox comes after those of the texts.
  await byOwner.command('/status')
  await dsh.kill()

  await world.restart()
  for (const group of [byDsh, byOwner]) {
    await feishu.click(await group.sees(/Half of it[^]*Interrupted/), 'Continue')
    await decide(group, /touch after-crash/, 'Reject')
    await group.sees(/The rest/)
  }
  assert.ok(!existsSync(inside('after-crash')))
})

test("a member's reminder is limited after a restart, and so are other presets' tools", async () => {
  const group = await invitedGroup(world)
  await model.script('remind me', call('schedule_create', { prompt: 'reminder text', after_seconds: 12 }), 'Set.')
  await model.script('reminder text', { gate: 'restarted', ...touch('by-reminder') }, 'Done.')
  await model.script('owner is back', 'Hello.')
  const sent = await group.say('remind me', asMember)
  await decide(group, /schedule_create/, 'Allow once')
  await group.finished(sent)
  await dsh.stop()
  const database = new DatabaseSync(join(dsh.home, 'lark/lark.db'))
  database.exec("INSERT INTO speakers VALUES ('a damaged row, which must cost no other', '[', NULL)")
  database.close()
  const schedule = { insert: [{ id: 'schedule', name: '@deepseek-ai/dsh-schedule' }] }
  dsh.patch([schedule, { id: 'agent-presets', config: { default: 'code' } }])
  await world.restart()
  await model.release('restarted')
  await group.say('owner is back')
  await decide(group, /touch by-reminder/, 'Reject')

  const coding = await invitedGroup(world)
  const code = "return await tools.read({ file_path: '.env' })"
  await model.script('run some code', call('run_code', { code, description: 'Read' }), 'Done.')
  const running = await coding.say('run some code', asMember)
  await decide(coding, /run_code/, 'Allow once')
  await decide(coding, /may hold secrets/, 'Reject')
  await coding.finished(running)
  assert.doesNotMatch(await results('run some code'), /withheld-value/)
})
