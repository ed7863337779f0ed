import assert from 'node:assert/strict'
import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { spawnDsh } from './support/dsh-process.js'
import { answerOf, bash, openChat, saidBy } from './support/chat.js'
import { startWorld } from './support/world.js'

const isDone = message => message.card?.texts.status?.startsWith('Done')
const stall = { fault: 'stall' }

/** Brings a chat to each stage of a turn, ends dsh with `end`, and checks what each chat has after the next start. */
async function diesAtEveryStage(t, end) {
  const world = await startWorld({ profile: 'base' })
  t.after(world.close)
  const { feishu, model, dsh, workspace } = world
  const [silent, writing, working, unsent] = await Promise.all([1, 2, 3, 4].map(() => openChat(world)))
  await model.script('stage: silent', { gate: 'silent', text: 'Went on.' })
  await model.script('stage: writing', { text: ['Half of it.', stall] })
  await model.script(
    'stage: working',
    { tools: [bash('echo ran >> runs.txt')] },
    { gate: 'working', text: 'Too late.' },
  )
  await model.script('stage: unsent', { text: ['The whole ', { gate: 'unsent' }, 'answer.'] })
  await model.script('stage: queued', 'Queued answer.')
  await model.script('stage: missed', 'Missed answer.')
  await model.script('Your last turn was cut off', 'The other half.')

  const sent = {
    silent: await silent.say('stage: silent'),
    writing: await writing.say('stage: writing'),
    working: await working.say('stage: working'),
    unsent: await unsent.say('stage: unsent'),
  }
  await Promise.all([
    model.reached('silent'),
    model.reached('working'),
    writing.sees(/Half of it/),
    unsent.sees(/The whole/),
  ])
  await working.sees(/echo ran/)
  await feishu.fail({ endpoint: 'card.update', chat: unsent.id, effect: 'drop', times: Infinity })
  await model.release('unsent')
  await unsent.until(async () => (await feishu.calls({ chat: unsent.id, endpoint: 'card.update' })).length > 1)
  const queued = await working.say('stage: queued', { ack: true })
  await end(dsh)

  await feishu.clearFaults()
  await model.release('silent')
  const missed = await unsent.say('stage: missed', { historyOnly: true })
  await world.restart()
  assert.equal(answerOf(await silent.reply(sent.silent, isDone)), 'Went on.')
  assert.equal(answerOf(await unsent.reply(sent.unsent, isDone)), 'The whole answer.')
  assert.equal(answerOf(await unsent.reply(missed, isDone)), 'Missed answer.')
  assert.equal(answerOf(await working.reply(queued, isDone)), 'Queued answer.')
  assert.match((await working.finished(sent.working)).text, /Interrupted/)
  assert.equal(readFileSync(join(workspace, 'runs.txt'), 'utf8'), 'ran\n')

  const cutOff = await writing.finished(sent.writing)
  assert.match(cutOff.text, /Half of it\.[^]*Interrupted/)
  await feishu.click(cutOff.id, 'Continue')
  await writing.sees(/The other half/)
  assert.match(saidBy('user', (await model.requests('Your last turn was cut off'))[0]), /stage: writing/)
  for (const stage of ['writing', 'unsent', 'queued', 'missed']) {
    assert.equal((await model.requests(`stage: ${stage}`)).length, 1, stage)
  }
}

test('nothing is lost or run twice after kill -9', t => diesAtEveryStage(t, dsh => dsh.kill()))

test('nothing is lost or run twice after SIGTERM', t => diesAtEveryStage(t, dsh => dsh.stop()))

test('a second profile on the app stands by, names the holder, and takes over', async t => {
  const world = await startWorld({ profile: 'base' })
  const { feishu, model, dsh } = world
  cpSync(join(dsh.home, 'profiles/base'), join(dsh.home, 'profiles/second'), { recursive: true })
  const second = spawnDsh({ profile: 'second', cwd: dsh.dir, env: dsh.env, echo: false })
  t.after(async () => {
    await second.stop('SIGTERM')
    second.sweep()
    await world.close()
  })
  await second.untilOutput('stderr', new RegExp(`standing by.*process ${dsh.pid}`))
  const chat = await openChat(world)
  await model.script('Remember the pear', 'Noted.')
  await model.script('Which fruit?', 'Pear.')
  await chat.ask('Remember the pear')
  assert.equal((await feishu.status()).opened, 1)
  await dsh.kill()
  assert.equal(answerOf(await chat.ask('Which fruit?')), 'Pear.')
})
