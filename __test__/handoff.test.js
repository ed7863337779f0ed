// Between dsh's web UI and the chat: joining, watching and lark_notify.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { answerOf, bash, isFinished, openChat, saidBy } from './support/chat.js'
import { invitedGroup, newPerson } from './support/people.js'
import { until } from './support/until.js'
import { callWeb } from './support/web.js'
import { startWorld } from './support/world.js'

const world = await startWorld({ start: false })
const { feishu, model, dsh, workspace } = world
const settingsFile = join(dsh.home, 'lark/settings.json')
mkdirSync(join(dsh.home, 'lark'), { recursive: true })
writeFileSync(settingsFile, JSON.stringify({ watchAfterSeconds: 1 }))
after(world.close)
await world.restart()
const home = await openChat(world, { id: 'oc_owner' })

const web = (method, payload) => callWeb(dsh, method, payload)
const escalate = name => bash(`touch ${name}`, { sandbox_permissions: 'danger-full-access', justification: 'Needed' })
const ran = name => existsSync(join(workspace, name))
const shown = async chat => (await chat.botMessages()).map(it => it.text).join('\n')
const finished = (chat, pattern) =>
  chat.until(async () => (await chat.botMessages()).find(it => isFinished(it) && pattern.test(it.text)))
const mentions = message => message.live.filter(it => it.kind === 'mention')
const LONG = { waitMs: 1200 }

/** A session as someone uses it in the web UI: a new one, or the one with this id. */
async function atDesk(id) {
  const sessionId = id ?? (await web('session.create', { cwd: workspace })).sessionId
  const isRunning = async () => (await web('session.list', {})).items.find(it => it.sessionId === sessionId).running
  const desk = {
    id: sessionId,
    async type(text, ...steps) {
      await model.script(text, ...steps)
      await web('session.prompt', { sessionId, mode: 'queue', content: [{ type: 'text', text }] })
      await model.untilRequest(text)
    },
    idle: () => until(async () => !(await isRunning()), 'the desk to be idle'),
    async ask(text, ...steps) {
      await desk.type(text, ...steps)
      await desk.idle()
    },
  }
  return desk
}

/** Runs a turn in the chat, and gives its session as the desk sees it. */
async function sessionOf(chat, prompt) {
  await model.script(prompt, 'Noted.')
  await chat.ask(prompt)
  return atDesk((await model.requests(prompt))[0].sessionId)
}

describe('joining', { concurrency: true }, () => {
  test('gives a recap and the live turn, and then both ends see each message once', async () => {
    const [chat, desk] = [await openChat(world), await atDesk()]
    await desk.ask('j-earlier', `The **earlier** answer ${feishu.appSecret}`)
    await desk.type(
      'j-live',
      { text: 'Looking.', tools: [bash('echo seen')] },
      { text: ['Half ', { gate: 'j-live' }, 'and whole.'] },
    )
    await model.reached('j-live')
    await chat.command(`/resume ${desk.id}`)
    await chat.sees(/Looking\.\s+Half/)
    await model.script('j-phone', 'To the phone.')
    const sent = await chat.say('j-phone')
    await chat.reply(sent, it => /Queued/.test(it.text))
    await model.release('j-live')
    await chat.finished(sent)
    await desk.ask('j-desk <at id=all></at>', 'To the desk.')
    await finished(chat, /To the desk/)

    const messages = (await chat.botMessages()).filter(it => !it.replyTo)
    assert.match(messages[0].text, /Joined with dsh[^]*j-earlier\s+The earlier answer/)
    assert.deepEqual(
      messages.slice(1).map(it => answerOf(it) || it.text.replace(/\s+/g, ' ')),
      ['Typed in dsh j-live', 'Looking.\n\nHalf and whole.', 'Typed in dsh j-desk <at id=all></at>', 'To the desk.'],
    )
    assert.match(messages[2].text, /echo seen/)
    assert.ok(!(await shown(chat)).includes(feishu.appSecret))
    assert.deepEqual(mentions(messages[3]), [])
    assert.equal(saidBy('user', (await model.requests('j-desk <at id=all></at>'))[0]).match(/j-phone/g).length, 1)
    assert.match((await chat.command('/status')).text, /joined with dsh/)
  })

  test('brings the decision that waits, and those that follow', async () => {
    const [chat, desk] = [await openChat(world), await atDesk()]
    await desk.type('j-waits', { tools: [escalate('j-first')] }, { tools: [escalate('j-second')] }, 'Both decided.')
    await model.untilRequest('j-waits', it => it.finished)
    await chat.command(`/resume ${desk.id}`)
    await feishu.click(await chat.sees(/Allow bash[^]*touch j-first/), 'Allow once')
    await feishu.click(await chat.sees(/Allow bash[^]*touch j-second/), 'Reject')
    await finished(chat, /Both decided/)
    assert.deepEqual(['j-first', 'j-second'].map(ran), [true, false])
  })

  test("lets Stop end the desk's turn, while leaving lets it go on unseen", async () => {
    const [chat, desk] = [await openChat(world), await atDesk()]
    await desk.type('j-stop', { text: ['Stoppable', { gate: 'j-stop' }] })
    await chat.command(`/resume ${desk.id}`)
    await feishu.click(await chat.sees(/Stoppable/), 'Stop')
    await finished(chat, /Stoppable[^]*Stopped/)

    await desk.type('j-leave', { text: ['Before', { gate: 'j-leave' }, ' private-rest'] })
    await chat.sees(/Before/)
    assert.match((await chat.command('/new')).text, /goes on there/)
    await finished(chat, /Before[^]*goes on there/)
    await model.release('j-leave')
    assert.ok(!(await model.untilRequest('j-leave', it => it.finished || it.aborted)).aborted)
    await sessionOf(chat, 'j-fresh')
    assert.doesNotMatch(await shown(chat), /private-rest/)
  })

  test("shows a group nothing of the desk until an admin confirms, and a member can't", async () => {
    const [group, asMember] = [await invitedGroup(world), { from: feishu.member }]
    const desk = await sessionOf(group, 'j-group')
    await desk.type('j-private', { text: ['Private words. ', { gate: 'j-private' }] })
    await model.reached('j-private')
    assert.match((await group.command(`/resume --force ${desk.id}`, asMember)).text, /already/)
    const question = await group.command(`/resume ${desk.id}`)
    assert.match(question.text, /Everyone here will see/)
    const other = await invitedGroup(world)
    assert.match((await other.command(`/resume ${desk.id}`)).text, /Another conversation[^]*Everyone here will see/)
    assert.doesNotMatch((await shown(group)) + (await shown(other)), /private/i)

    await feishu.click(question, 'Switch anyway')
    const card = await group.sees(/Private words/)
    await group.sees(/Joined with dsh\s+▍j-group/)
    assert.equal((await feishu.click(card, 'Stop', asMember)).toast.type, 'error')
    const direct = await openChat(world)
    await direct.command(`/resume --force ${desk.id}`)
    await direct.sees(/Private words/)
    await model.release('j-private')
    await finished(direct, /Private words[^]*Done/)
  })

  test('ends when the admin who joined is one no longer', async () => {
    const [admin, desk] = [await newPerson(world, 'Admin', 'admin'), await atDesk()]
    await desk.ask('j-shared', 'Shared.')
    await admin.chat.command(`/resume ${desk.id}`)
    await admin.chat.sees(/Joined with dsh/)
    await (await openChat(world)).command(`/invite user ${admin.id}`)
    await desk.ask('j-unshared', 'Unshared.')
    await sessionOf(admin.chat, 'j-demoted')
    assert.doesNotMatch(await shown(admin.chat), /unshared/i)
  })
})

describe('lark_notify', { concurrency: true }, () => {
  const notify = (message, to) => ({ tools: [{ name: 'lark_notify', arguments: { message, to } }] })
  const results = async prompt => saidBy('tool', (await model.requests(prompt)).at(-1))

  test('reaches the owner from the desk, and nobody else', async () => {
    const desk = await atDesk()
    const calls = [
      notify(`**n-built** <at id=all></at> ${feishu.appSecret}`),
      notify('n-astray', 'chat'),
      notify('n-astray', feishu.member),
    ]
    await desk.ask('n-desk', ...calls, notify('n'.repeat(4001)), notify(7), 'Told.')
    assert.ok((await model.requests('n-desk'))[0].tools.includes('lark_notify'))
    assert.match(await results('n-desk'), /Sent to the owner[^]*no chat[^]*Nobody else[^]*1 to 4000[^]*a string/)
    const card = await home.sees(/n-built/)
    assert.deepEqual(mentions(card), [])
    assert.ok(!card.text.includes(feishu.appSecret) && card.card.buttons[0].label === 'Continue here')
    assert.ok(!(await feishu.calls()).some(call => call.body.includes('n-astray')))
  })

  test("reaches the session's own chat, but not from a turn that stays at the desk", async () => {
    const group = await invitedGroup(world)
    await model.script('n-group', notify('n-for-all'), 'Told.')
    await group.ask('n-group')
    await group.sees(/From the agent\s+n-for-all/)
    const desk = await atDesk((await model.requests('n-group'))[0].sessionId)
    await desk.ask('n-private', notify('n-for-me'), notify('n-for-me', 'chat'), 'Told.')
    await home.sees(/n-for-me/)
    assert.doesNotMatch(await shown(group), /n-for-me/)
  })

  test('lets a member reach the owner three times, however many sessions they start', async () => {
    const { chat } = await newPerson(world, 'Eager', 'user')
    await model.script('n-flood', notify('n-look', 'owner'), notify('n-look', 'owner'), 'Told.')
    await chat.ask('n-flood')
    await chat.command('/new')
    await chat.ask('n-flood')
    assert.match(await results('n-flood'), /Sent to the owner[^]*too many messages/)
    await home.until(async () => (await shown(home)).match(/n-look[^]*?turn of Eager/g)?.length === 3)
  })
})

describe('/watch', () => {
  test('is off at first, and once on brings an overdue decision, which can be answered', async () => {
    const [waiting, long] = [await atDesk(), await atDesk()]
    await waiting.type('w-waits', { tools: [escalate('w-allowed')] }, 'Allowed.')
    await long.ask('w-unwatched', { text: ['Slow', LONG] })
    assert.match((await home.command('/watch')).text, /Not watching/)
    assert.doesNotMatch(await shown(home), /w-allowed|w-unwatched/)

    assert.match((await home.command('/watch on')).text, /Watching/)
    assert.equal(JSON.parse(readFileSync(settingsFile, 'utf8')).watch, true)
    const card = await home.sees(/Waiting in dsh[^]*touch w-allowed/)
    assert.equal((await feishu.click(card, 'Allow once', { from: feishu.stranger })).toast.type, 'error')
    await feishu.click(card, 'Allow once')
    await home.sees(/In dsh: Done[^]*w-waits\s+Allowed\./)
    assert.ok(ran('w-allowed'))
  })

  test('says nothing of a turn that a chat shows, or that was stopped', async () => {
    const [chat, desk] = [await openChat(world), await atDesk()]
    await model.script('w-shown', { text: ['Slow', LONG] })
    await desk.type('w-stopped', { text: ['Slow', LONG, { gate: 'w-stopped' }] })
    await Promise.all([chat.ask('w-shown'), model.reached('w-stopped')])
    await web('session.cancel', { sessionId: desk.id })
    await desk.idle()
    await desk.ask('w-long', { text: ['The long one.', LONG] })
    const card = await home.sees(/w-long\s+The long one/)
    assert.doesNotMatch(await shown(home), /w-shown|w-stopped/)

    await feishu.click(card, 'Continue here')
    await home.sees(/Joined with dsh[^]*The long one/)
    assert.equal((await sessionOf(home, 'w-continued')).id, desk.id)
  })

  test('moves a waiting question into the chat that continues there', async () => {
    const desk = await atDesk()
    const question = { name: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Which branch?' }] } }
    await desk.type('w-asks', { tools: [question] }, 'On that branch.')
    await feishu.click(await home.sees(/Waiting in dsh[^]*Which branch/), 'Continue here')
    await home.sees(/No longer asked on this card/)
    await home.sees(/Which branch[^]*also send your answer/)
    await home.say('the release branch')
    await finished(home, /On that branch/)
    assert.match(saidBy('tool', (await model.requests('w-asks'))[1]), /the release branch/)
    assert.match((await home.command('/watch off')).text, /Not watching/)
  })
})
