import assert from 'node:assert/strict'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { answerOf, bash, openChat, saidBy } from './support/chat.js'
import { startWorld } from './support/world.js'

const world = await startWorld()
const { feishu, model, workspace } = world
after(world.close)

/** Starts a turn that stays open until `name` is released. */
async function hold(chat, name, ...laterSteps) {
  await model.script(name, { text: ['Holding.', { gate: name }] }, ...laterSteps)
  const sent = await chat.say(name)
  return { sent, card: await chat.reply(sent, message => answerOf(message) === 'Holding.') }
}

const sessionOf = async prompt => (await model.requests(prompt))[0].sessionId

describe('a conversation', { concurrency: true }, () => {
  test('keeps its session, which no other chat or topic shares, until /new', async () => {
    const [direct, group, topics] = await Promise.all(
      ['direct', 'group', 'topic'].map(kind => openChat(world, { kind })),
    )
    const prompts = ['s-first', 's-second', 's-group', 's-topic', 's-same-topic', 's-other-topic', 's-fresh']
    for (const prompt of prompts) await model.script(prompt, 'Noted.')
    await direct.ask('s-first')
    await direct.ask('s-second')
    await group.ask('s-group')
    const opening = await topics.say('s-topic')
    assert.equal((await topics.finished(opening)).thread, opening.thread)
    assert.equal((await topics.ask('s-same-topic', { replyTo: opening.id, inThread: true })).thread, opening.thread)
    await topics.ask('s-other-topic')
    assert.match((await direct.command('／New')).text, /new session/)
    await direct.ask('s-fresh')

    const sessions = await Promise.all(prompts.map(sessionOf))
    assert.deepEqual(sessions.map(session => sessions.indexOf(session)), [0, 0, 2, 3, 3, 5, 6])
  })

  test('lets nothing from a stranger, another bot or group chatter reach the model', async () => {
    const group = await openChat(world, { kind: 'group' })
    await feishu.say('unheard: direct', { chat: 'oc_stranger', from: feishu.stranger, ack: true })
    await group.say('unheard: mention', { from: feishu.stranger, ack: true })
    await group.say('unheard: bot', { fromBot: true, ack: true })
    await group.say('unheard: chatter', { atBot: false, ack: true })
    await group.say(`<@all> <@${feishu.member}> unheard: others`, { atBot: false, ack: true })
    await model.script('heard at last', 'Yes.')
    await group.ask('heard at last')
    assert.doesNotMatch(JSON.stringify(await model.allRequests()), /unheard/)
    assert.equal((await group.botMessages()).length, 1)
  })

  test('queues messages in order, runs each once, and answers commands meanwhile', async () => {
    const chat = await openChat(world)
    const { sent } = await hold(chat, 'q-hold')
    for (const prompt of ['q-one', 'q-two']) await model.script(prompt, `Did ${prompt}.`)
    const [one, two] = [await chat.say('q-one'), await chat.say('q-two')]
    for (const again of [sent, one]) await feishu.acked(await feishu.redeliver(again.id))
    assert.match((await chat.reply(two)).text, /Queued, number 2/)
    assert.match((await chat.command('/status')).text, /Writing…[^]*Queued\s2/)
    assert.match((await chat.command('/help')).text, /\/new[^]*\/stop[^]*\/status/)

    await model.release('q-hold')
    assert.equal(answerOf(await chat.finished(two)), 'Did q-two.')
    const requests = await Promise.all(['q-hold', 'q-one', 'q-two'].map(prompt => model.requests(prompt)))
    assert.deepEqual(requests.map(each => each.length), [1, 1, 1])
    assert.deepEqual(saidBy('user', requests[2][0]).match(/q-\w+/g), ['q-hold', 'q-one', 'q-two'])
    await chat.reply(two, receipt => /No longer queued/.test(receipt.text) && receipt.card.buttons.length === 0)
  })

  test('stops a running tool with the button, and says that the queue goes on', async () => {
    const chat = await openChat(world)
    await model.script('run for ever', { tools: [bash('touch ticking; while sleep 0.05; do echo >> ticking; done')] })
    await model.script('then this', 'Next.')
    const sent = await chat.say('run for ever')
    const card = await chat.reply(
      sent,
      message => /Running bash/.test(message.text) && existsSync(join(workspace, 'ticking')),
    )
    const next = await chat.say('then this')
    await chat.reply(next)

    const { toast, action } = await feishu.click(card.id, 'Stop')
    assert.equal(toast.content, 'Stopped. The queued message runs next.')
    assert.match((await chat.finished(sent)).text, /■ bash[^]*Stopped/)
    const ticks = readFileSync(join(workspace, 'ticking')).length
    assert.equal(answerOf(await chat.finished(next)), 'Next.')
    assert.match((await feishu.click(card.id, 'Stop', { action })).toast.content, /already ended/)
    assert.match((await chat.command('/cancel')).text, /Nothing is running/)
    assert.equal(readFileSync(join(workspace, 'ticking')).length, ticks)
  })

  test('keeps the text so far on /stop, and /new discards the queue and says so', async () => {
    const chat = await openChat(world)
    const stopped = await hold(chat, 'n-stop')
    await chat.command('/stop')
    assert.equal(answerOf(await chat.finished(stopped.sent)), 'Holding.')

    const { sent } = await hold(chat, 'n-hold')
    const queued = await chat.say('n-never')
    await model.script('n-after', 'Fresh.')
    assert.match((await chat.command('/new')).text, /stopped, and the queue \(1\) discarded/)
    assert.match((await chat.finished(sent)).card.texts.status, /^Stopped/)
    await chat.reply(queued, receipt => receipt.text === 'Discarded.')
    await chat.ask('n-after')
    await model.untilRequest('n-hold', request => request.aborted)
    assert.doesNotMatch(JSON.stringify(await model.allRequests()), /n-never/)
  })

  test('lets a queued message join the turn, be discarded or be recalled, and takes /steer', async () => {
    const chat = await openChat(world)
    const { sent } = await hold(chat, 'j-hold', 'Adjusted.')
    const [joined, discarded, recalled] = [
      await chat.say('j-joined'),
      await chat.say('j-discarded'),
      await chat.say('j-recalled'),
    ]
    await feishu.click((await chat.reply(joined)).id, 'Add to this turn')
    await feishu.click((await chat.reply(discarded)).id, 'Discard')
    await chat.reply(recalled)
    await feishu.recall(recalled.id)
    await chat.sees(/Recalled, so it will not run/)
    await chat.say('/steer j-steered')
    await chat.command('/status')
    await model.release('j-hold')

    assert.equal(answerOf(await chat.finished(sent)), 'Holding.\n\nAdjusted.')
    const heard = saidBy('user', (await model.requests('j-hold')).at(-1))
    assert.deepEqual(heard.match(/j-\w+/g), ['j-hold', 'j-joined', 'j-steered'])
    assert.match((await chat.command('/status')).text, /Idle[^]*Queued\s0/)
  })
})

test('/timeout stops a silent model, but not a running tool', async () => {
  const chat = await openChat(world)
  assert.match((await chat.command('/timeout soon')).text, /Give the minutes/)
  const slow = bash('until [ -e limited ]; do sleep 0.05; done; sleep 4')
  await model.script('go silent', { tools: [slow] }, { text: ['Then silence.', { fault: 'stall' }] })
  const sent = await chat.say('go silent')
  // On a busy machine, a turn's start alone can be silent for that long.
  await chat.reply(sent, it => /Running bash/.test(it.text))
  assert.match((await chat.command('/timeout 3s')).text, /after 3\.0 s without activity/)
  writeFileSync(join(workspace, 'limited'), '')
  assert.match((await chat.finished(sent)).text, /✓ bash until[^]*Then silence\.[^]*Stopped after 3\.0 s/)
  assert.match((await chat.command('/timeout off')).text, /no idle limit/)
})

test('a socket that is reopened on request leaves a running turn alone', async () => {
  const chat = await openChat(world)
  const { sent } = await hold(chat, 'r-hold')
  const { opened } = await feishu.status()
  await chat.command('/reconnect')
  await feishu.until(async () => (await feishu.status()).opened > opened)
  await model.release('r-hold')
  assert.match((await chat.finished(sent)).card.texts.status, /^Done/)
})
