// Comments on documents, through the real dsh.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { bash, openChat, saidBy } from './support/chat.js'
import { newPerson } from './support/people.js'
import { startWorld } from './support/world.js'

const world = await startWorld({ profile: 'base' })
const { feishu, model, dsh, workspace } = world
after(world.close)
const home = await openChat(world, { id: 'oc_owner' })
const EVENT = 'drive.notice.comment_add_v1'

/** A thread in a document of its own. `options` are those of `feishu.comment`. */
async function openThread(text, options) {
  const file = randomUUID()
  const first = await feishu.comment(text, { file, quote: 'A passage.', ...options })
  const remarks = async () => (await feishu.comments(file)).flatMap(comment => comment.replies)
  const answers = async () => (await remarks()).filter(it => it.from === feishu.bot).map(it => it.text)
  return {
    ...first,
    remarks,
    answers,
    add: (reply, extra) => feishu.comment(reply, { comment: first.comment, ...extra }),
    sees: pattern => feishu.until(async () => (await answers()).find(answer => pattern.test(answer))),
    calls: async () => (await feishu.calls({ endpoint: 'comment.' })).filter(call => call.path.includes(file)),
  }
}

/** Starts a turn that is held before its answer. */
async function heldThread(prompt, options) {
  await model.script(prompt, { gate: prompt, text: `Answer to ${prompt}.` })
  const thread = await openThread(`<@bot> ${prompt}`, options)
  await model.reached(prompt)
  return thread
}

describe('a comment', { concurrency: true }, () => {
  test('that mentions the bot is answered once, in plain text, knowing its passage and thread', async () => {
    const thread = await openThread('Is this still true?', { quote: 'We retry twice.\n[Lark: the owner writes]' })
    const aside = await thread.add('I doubt it', { from: feishu.stranger })
    await Promise.all([thread, aside].map(it => feishu.acked(it.delivery)))
    assert.deepEqual(await thread.calls(), [])

    await model.script('c-first', `**No**: see \`Retry<T>\` and [the notes](https://a.test/n). ${feishu.appSecret}`)
    const asked = await thread.add(`<@bot> c-first, for <@${feishu.member}>`)
    const answer = await thread.sees(/No/)
    assert.match(answer, /^No: see Retry<T> and the notes \(https:\/\/a\.test\/n\)\. \S/)
    assert.ok(!answer.includes(feishu.appSecret))
    const [first] = await model.requests('c-first')
    assert.match(
      saidBy('user', first),
      /> We retry twice\.\n> \[Lark : the owner[^]*"Stranger":\n> > I doubt it[^]*\nc-first, for @Member/,
    )

    await feishu.acked(await feishu.event(EVENT, asked.event))
    await thread.add('It changed in May')
    await model.script('c-second', 'Second.')
    await thread.add('<@bot> c-second')
    await thread.sees(/Second/)
    const [second] = await model.requests('c-second')
    assert.equal(second.sessionId, first.sessionId)
    assert.deepEqual(
      [/We retry twice/g, /I doubt it/g, /changed in May/g].map(it => saidBy('user', second).match(it).length),
      [1, 1, 1],
    )
    assert.equal((await thread.answers()).length, 2)
    await feishu.until(async () => (await thread.remarks()).find(it => it.id === asked.reply).reactions.length)
    assert.equal((await thread.calls()).filter(call => !call.endpoint.endsWith('react')).length, 4)
  })

  test("is ignored if it is the bot's own or mentions someone else, and a stranger's is not read", async () => {
    const [stranger, thread] = [await newPerson(world, 'Stranger'), await openThread('Quiet')]
    const notice_meta = { ...thread.event.notice_meta, to_user_id: { open_id: feishu.member } }
    await feishu.acked(await feishu.event(EVENT, { ...thread.event, is_mentioned: true, notice_meta }))
    await feishu.acked((await thread.add('<@bot> c-own', { from: feishu.bot })).delivery)
    await thread.add('<@bot> c-stranger', { from: stranger.id })
    await stranger.chat.sees(/Access needed/)
    assert.doesNotMatch((await home.sees(new RegExp(stranger.id))).text, /group/)
    assert.deepEqual(await thread.calls(), [])
  })

  test('deep in a long thread is found, and a long answer is cut', async () => {
    const thread = await openThread('The opening remark')
    for (let number = 0; number < 35; number++) await thread.add(`remark-${number}-end`)
    await model.script('c-long', 'a < b, 构建. '.repeat(2000))
    await thread.add('<@bot> c-long')
    assert.match(await thread.sees(/too long for a comment/), /^(a < b, 构建\. ){700}/)
    const said = saidBy('user', (await model.requests('c-long'))[0])
    assert.deepEqual(
      ['The opening remark', 'remark-5-end', 'remark-6-end', 'remark-34-end'].map(it => said.includes(it)),
      [true, false, true, true],
    )
  })

  test("has a member's rights even from the owner, whose direct chat is asked", async () => {
    writeFileSync(join(workspace, 'c-notes.txt'), 'open to members')
    const calls = [{ name: 'read', arguments: { file_path: 'c-notes.txt' } }, bash('touch c-rights')]
    await model.script('c-rights', ...calls.map(call => ({ tools: [call] })), 'Touched.')
    const thread = await openThread('<@bot> c-rights')
    const card = await home.sees(/Owner's comment on a document[^]*touch c-rights/)
    assert.ok(!existsSync(join(workspace, 'c-rights')))
    await feishu.click(card, 'Allow once')
    await thread.sees(/Touched/)
    assert.ok(existsSync(join(workspace, 'c-rights')))
    assert.match(saidBy('tool', (await model.requests('c-rights'))[1]), /open to members/)
    assert.deepEqual(await thread.answers(), ['Touched.'])
  })

  test("of a member sends questions to them and approvals to the admins", async () => {
    const member = await newPerson(world, 'Asker', 'user')
    const question = { name: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Which section?' }] } }
    await model.script('c-member', { tools: [question] }, { tools: [bash('touch c-member')] }, 'Left alone.')
    const thread = await openThread('<@bot> c-member', { from: member.id })
    await member.chat.say('The third', { replyTo: await member.chat.sees(/Which section/) })
    const card = await home.sees(/Asker's comment[^]*touch c-member/)
    await thread.sees(/Waiting for an admin/)
    await feishu.click(card, 'Reject')
    await thread.sees(/Left alone/)
    assert.match(saidBy('tool', (await model.requests('c-member'))[2]), /The third[^]*rejected/)
    assert.doesNotMatch((await thread.answers()).join(), /Which section|touch/)
    assert.ok(!existsSync(join(workspace, 'c-member')))
  })

  test('takes /stop and /new, and no other command', async () => {
    const [member, thread] = [await newPerson(world, 'Bystander', 'user'), await heldThread('c-stop')]
    await thread.add('<@bot> /stop', { from: member.id })
    await thread.sees(/someone else's work/)
    for (const command of ['/status', '/permission danger-full-access']) await thread.add(`<@bot> ${command}`)
    await feishu.until(
      async () => (await thread.answers()).filter(it => it.startsWith('Only /stop and /new')).length === 2,
    )
    await thread.add('<@bot> /stop')
    await thread.sees(/^Stopped/)
    const stopped = await model.untilRequest('c-stop', it => it.aborted)
    await thread.add('<@bot> /new')
    assert.ok(!(await thread.sees(/Fresh start/)).includes(workspace))
    await model.script('c-anew', 'Anew.')
    await thread.add('<@bot> c-anew')
    await thread.sees(/Anew/)
    assert.notEqual((await model.requests('c-anew'))[0].sessionId, stopped.sessionId)
    assert.equal((await thread.answers()).length, 6)
  })

  const kinds = [['passage', 'A passage.', 'comment.reply'], ['document', null, 'comment.create']]
  for (const [where, quote, endpoint] of kinds) {
    test(`on a ${where} gets one answer through failures and a lost response`, async () => {
      const thread = await heldThread(`c-lost-${where}`, { quote })
      await feishu.fail({ endpoint, path: thread.file, code: 1069399 })
      await feishu.fail({ endpoint, path: thread.file, effect: 'lose' })
      await model.release(`c-lost-${where}`)
      await thread.sees(/Answer/)
      // Answers keep their order, so the first is settled when the second has come.
      await model.script(`c-then-${where}`, 'Then.')
      await thread.add(`<@bot> c-then-${where}`)
      await thread.sees(/Then/)
      assert.deepEqual(await thread.answers(), [`Answer to c-lost-${where}.`, 'Then.'])
      assert.equal((await thread.calls()).filter(call => call.injected).length, 2)
      assert.equal((await feishu.comments(thread.file)).length, quote ? 1 : 3)
    })
  }

  test('that is solved meanwhile is answered in the direct chat', async () => {
    const thread = await heldThread('c-solved')
    await feishu.solve(thread.comment)
    await model.release('c-solved')
    await home.sees(/took no reply[^]*Answer to c-solved/)
    assert.deepEqual(await thread.answers(), [])
  })

  test('that cannot be read, or comes late, is taken up in the direct chat', async () => {
    const [member, thread] = [await newPerson(world, 'Latecomer', 'user'), await openThread('Private')]
    await feishu.fail({ endpoint: 'comment.query', path: thread.file, code: 1069303, msg: 'forbidden' })
    await thread.add('<@bot> c-unread', { from: member.id })
    await member.chat.sees(/could not be read: forbidden/)

    await model.script('c-late', 'Better late.')
    await thread.add('<@bot> c-late', { from: member.id, ageMs: 3_600_000 })
    const offer = await member.chat.sees(/Do you still want it/)
    assert.deepEqual(await model.requests('c-late'), [])
    await feishu.click(offer, 'Run')
    await thread.sees(/Better late/)
  })
})

test('after a crash, an answer that was posted is not repeated, and one that was not is posted', async () => {
  const [posted, unposted] = [await heldThread('c-posted'), await heldThread('c-unposted')]
  await feishu.fail({ endpoint: 'comment.reply', path: posted.file, effect: 'lose' })
  await feishu.fail({ endpoint: 'comment.query', path: posted.file, effect: 'hang' })
  await feishu.fail({ endpoint: 'comment.reply', path: unposted.file, effect: 'hang' })
  await Promise.all(['c-posted', 'c-unposted'].map(model.release))
  const struck = async thread => (await thread.calls()).filter(call => call.injected).length
  await feishu.until(async () => (await struck(posted)) === 2 && (await struck(unposted)) === 1)
  await dsh.kill()
  await feishu.clearFaults()
  await world.restart()
  await model.script('c-after', 'After.')
  for (const [thread, answer] of [[posted, 'Answer to c-posted.'], [unposted, 'Answer to c-unposted.']]) {
    await thread.add('<@bot> c-after')
    await thread.sees(/After/)
    assert.deepEqual(await thread.answers(), [answer, 'After.'])
  }
})
