import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answerOf, openChat, saidBy } from './support/chat.js'
import { UNSTREAMED } from './support/unstreamed.js'
import { startWorld } from './support/world.js'

test('a dsh that streams nothing, and has neither session queries nor attachments', async t => {
  const removed = ['session-query-sqlite', 'attachment-local'].map(id => ({ id, disabled: true }))
  const world = await startWorld({ profile: 'base', patch: [...removed, ...UNSTREAMED] })
  t.after(world.close)
  const { model } = world
  const chat = await openChat(world)
  const answer = 'The code word is walnut. '.repeat(20).trim()
  await model.script('Pick a code word', { text: answer, pieceChars: 7 })
  await model.script('Say it again', 'Walnut.')

  await t.test('gives the whole answer', async () => {
    assert.equal(answerOf(await chat.ask('Pick a code word')), answer)
  })

  await t.test('has the doctor say what is off, and why', async () => {
    const { text } = await chat.command('/doctor')
    assert.match(text, /no sessionQuery, so earlier sessions[^]*no attachments, so [^]*only once they are whole/)
  })

  await t.test('continues the session after a restart', async () => {
    await world.restart()
    assert.equal(answerOf(await chat.ask('Say it again')), 'Walnut.')
    assert.match(saidBy('assistant', (await model.requests('Say it again'))[0]), /walnut/)
  })
})
