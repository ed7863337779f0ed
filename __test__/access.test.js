import assert from 'node:assert/strict'
import { after, describe, test } from 'node:test'
import { answerOf, openChat } from './support/chat.js'
import { invitedGroup, newPerson } from './support/people.js'
import { startWorld } from './support/world.js'

const world = await startWorld()
const { feishu, model } = world
after(world.close)

const owner = await openChat(world, { id: 'oc_owner' })
const requestOf = person => owner.sees(new RegExp(`asks for access[^]*${person.id}\\b`))

describe('access', { concurrency: true }, () => {
  test('a stranger is told once, and the owner admits them with a card that works once', async () => {
    const stranger = await newPerson(world, 'Newcomer')
    for (const text of ['unheard one', 'unheard two', '/help']) await stranger.chat.say(text, { ack: true })
    const card = await requestOf(stranger)
    assert.match(card.text, /Newcomer/)
    assert.equal((await feishu.click(card, 'Admit', { from: stranger.id })).toast.type, 'error')
    const { action } = await feishu.click(card, 'Admit')
    await stranger.chat.sees(/You have access now/)
    await owner.sees(/Newcomer is now a member/)
    assert.equal((await stranger.chat.botMessages()).length, 2)
    assert.match((await stranger.chat.command('/whoami')).text, /Member/)
    await owner.command(`/remove ${stranger.id}`)
    assert.match((await feishu.click(card, '', { action })).toast.content, /already been answered/)
    assert.doesNotMatch(JSON.stringify(await model.allRequests()), /unheard/)
  })

  test('a stranger who addresses the bot in a group hears of it in private, and the owner learns where', async () => {
    const [stranger, group] = await Promise.all([
      newPerson(world, 'Passer-by'),
      openChat(world, { kind: 'group', name: 'Sales' }),
    ])
    await feishu.acked(await feishu.addBot(group.id, stranger.id))
    for (const text of ['unheard in a group', '/status']) await group.say(text, { from: stranger.id, ack: true })
    const card = await requestOf(stranger)
    assert.match(card.text, /wrote in Sales, which is not invited/)
    await feishu.click(card, 'Admit')
    await stranger.chat.sees(/again here/)
    assert.deepEqual([(await stranger.chat.botMessages()).length, await group.botMessages()], [2, []])
    assert.doesNotMatch(JSON.stringify(await model.allRequests()), /unheard/)
    assert.match((await group.command('／invite　Ｇｒｏｕｐ')).text, /Everyone/)
  })

  test("the owner's card names a group that the bot was not seen to join, and says how to invite it", async () => {
    const [stranger, group] = [await newPerson(world, 'Caller'), await openChat(world, { kind: 'group', name: 'Ops' })]
    await group.say('unheard in Ops', { from: stranger.id })
    assert.match((await requestOf(stranger)).text, /wrote in Ops, .*@ me there with \/invite group/)
  })

  test("a group's invitation holds only there, and a member's only in invited groups", async () => {
    const [guest, member] = await Promise.all([newPerson(world, 'Guest'), newPerson(world, 'Member', 'user')])
    const [invited, other] = await Promise.all([invitedGroup(world), openChat(world, { kind: 'group' })])
    assert.match((await invited.command('/whoami', { from: guest.id })).text, /Member/)
    await guest.chat.say('/whoami')
    await guest.chat.sees(/Access needed/)
    await other.say('/whoami', { from: member.id })
    await member.chat.sees(/group is not invited/)
    assert.deepEqual(await other.botMessages(), [])
  })

  test('an admin cannot remove the owner, and the list stays out of the group', async () => {
    const [admin, group] = await Promise.all([newPerson(world, 'Admin'), invitedGroup(world)])
    assert.match((await group.command(`/invite admin <@${admin.id}>`)).text, /Admin is now an admin/)
    for (const line of ['/remove', '/invite user']) {
      assert.match((await group.command(`${line} <@${feishu.owner}>`, { from: admin.id })).text, /owner always/)
    }
    assert.doesNotMatch((await group.command('/invite list', { from: admin.id })).text, /ou_/)
    await admin.chat.sees(new RegExp(`Backend\\s${group.id}`))
  })

  test('removing someone stops their turn and drops their queue', async () => {
    const member = await newPerson(world, 'Leaver', 'user')
    await model.script('long task', { text: ['Working.', { gate: 'never' }] })
    const running = await member.chat.say('long task')
    await member.chat.reply(running, message => answerOf(message) === 'Working.')
    await member.chat.command('queued and unheard')
    await owner.command(`/remove ${member.id}`)
    assert.match((await member.chat.finished(running)).text, /access was taken away/)
    await member.chat.sees(/no longer has access/)
    assert.doesNotMatch(JSON.stringify(await model.allRequests()), /unheard/)
  })

  test('removing the bot ends the invitation', async () => {
    const [guest, group] = await Promise.all([newPerson(world, 'Visitor'), invitedGroup(world)])
    await feishu.acked(await feishu.removeBot(group.id, feishu.owner))
    await feishu.acked(await feishu.addBot(group.id, guest.id))
    await group.say('/whoami', { from: guest.id })
    await guest.chat.sees(/Access needed/)
    assert.match((await group.command('/whoami')).text, /Owner/)
  })

  test("the bot's menu runs a command with the person's rights", async () => {
    const { id, chat } = await newPerson(world, 'Menu user', 'user')
    const items = [['new_session', /new session/], ['reconnect', /Only an admin/], ['what', /not the name/]]
    for (const [key, answer] of items) {
      await feishu.event('application.bot.menu_v6', { operator: { operator_id: { open_id: id } }, event_key: key })
      await chat.sees(answer)
    }
  })
})

test('a flood of strangers is bounded, and roles and bounds outlast a restart', async () => {
  const admin = await newPerson(world, 'Lasting', 'admin')
  const flood = await Promise.all(Array.from({ length: 15 }, (_, n) => newPerson(world, `Stranger ${n}`)))
  const requests = async () => (await owner.botMessages()).filter(it => /asks for access/.test(it.text)).length
  for (const { chat } of flood) await chat.say('let me in', { ack: true })
  await owner.until(async () => (await requests()) >= 10)
  await world.restart()
  for (const { chat } of flood) await chat.say('let me in', { ack: true })
  assert.match((await admin.chat.command('/whoami')).text, /Admin/)
  assert.equal((await owner.command('/invite list')).text.match(/Asking/g).length, 10)
  assert.equal(await requests(), 10)
})
