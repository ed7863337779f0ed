import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { answerOf, bash, isFinished, openChat } from './support/chat.js'
import { startWorld } from './support/world.js'

const world = await startWorld()
const { feishu, model, workspace } = world
after(world.close)

const refusals = async chat => (await feishu.calls({ chat: chat.id })).filter(call => call.code !== 0)

describe('an answer', { concurrency: true }, () => {
  test('streams into one card with its status, tools and Stop, and ends with model, time and tokens', async () => {
    const chat = await openChat(world)
    await model.script(
      'write a note',
      {
        text: 'Writing it.',
        tools: [bash('echo hi > note.txt; until [ -e go ]; do sleep 0.05; done')],
        usage: { input: 1000, output: 5 },
      },
      { text: ['It is ', { gate: 'note' }, 'written.'], usage: { input: 200, output: 7 } },
    )
    const sent = await chat.say('write a note')
    const running = await chat.reply(sent, ({ card }) => card.texts.status.startsWith('Running bash echo hi'))
    assert.equal(running.card.streaming, true)
    assert.match(JSON.stringify(running.card.buttons), /Stop/)
    const panel = running.card.json.body.elements.find(element => element.tag === 'collapsible_panel')
    assert.equal(panel.expanded, false)

    await model.script('release the note', { tools: [bash('touch go')] }, 'Released.')
    await (await openChat(world)).ask('release the note')
    await chat.reply(sent, message => answerOf(message) === 'Writing it.\n\nIt is')
    await model.release('note')

    const done = await chat.finished(sent)
    assert.equal(answerOf(done), 'Writing it.\n\nIt is written.')
    assert.match(done.text, /✓ bash echo hi > note.txt/)
    assert.match(done.card.texts.status, /^Done · deepseek\S+ · [\d.]+ s · 1\.2k in, 12 out tokens$/)
    assert.match(JSON.stringify(done.card.json), /"zh_cn":"[^"]*已完成/)
    assert.deepEqual([done.card.streaming, done.card.buttons], [false, []])
    assert.equal(readFileSync(join(workspace, 'note.txt'), 'utf8'), 'hi\n')
    assert.equal((await chat.botMessages()).length, 1)
    assert.equal((await feishu.messages(chat.id))[0].reactions.length, 1)
    assert.deepEqual(await refusals(chat), [])
  })

  test('reads exactly as written, and nothing in it or in a tool call comes alive', async () => {
    const chat = await openChat(world)
    const deltas = [
      'ha', 'ha', 'ha 哈', '哈 🎉 Vec<', 'T> <at id=',
      { gate: 'tag' },
      'all></at> &copy; :DONE: <font color="red">x</font>',
    ]
    await model.script('be literal', { tools: [bash('echo "<at id=all></at> ![x](y)"')] }, { text: deltas })
    const sent = await chat.say('be literal')
    await chat.reply(sent, message => answerOf(message).includes('Vec<T>'))
    await model.release('tag')
    const done = await chat.finished(sent)
    assert.equal(answerOf(done), deltas.filter(delta => typeof delta === 'string').join(''))
    assert.match(done.text, /echo "<at id=all><\/at> !\[x\]\(y\)"/)
    assert.deepEqual(done.card.everLive.filter(live => live.kind !== 'tag'), [])
    assert.deepEqual(await refusals(chat), [])
  })

  test('keeps only the second attempt after a model retry, even when the first filled a card', async () => {
    const chat = await openChat(world)
    const dropped = { text: ['Lost words.\n\n'.repeat(2500), { gate: 'lost' }, { fault: 'drop' }] }
    await model.script('try twice', dropped, 'Kept words.')
    const sent = await chat.say('try twice')
    await chat.until(async () => (await chat.repliesTo(sent)).length > 1)
    await model.release('lost')
    await chat.finished(sent)
    const cards = await chat.until(async () => {
      const all = await chat.repliesTo(sent)
      return all.every(({ text, card }) => !card.streaming && !text.includes('Lost')) && all
    })
    assert.equal(answerOf(...cards), 'Kept words.')
  })

  test('of 100 KB rolls over into further cards, whole and once', async () => {
    const chat = await openChat(world)
    let count = 0
    const lines = (length, line) => Array.from({ length }, () => line(`L${++count}E`)).join('\n')
    const section = () =>
      [
        lines(25, mark => `${mark} 这一段说明了构建失败的原因，and what to do about it.\n`),
        `\`\`\`rust\n${lines(120, mark => `    let value: Vec<T> = parse("${mark}", &input)?;`)}\n\`\`\``,
        `| Name | Meaning |\n|---|---|\n${lines(50, mark => `| ${mark} | a row of the table |`)}`,
      ].join('\n\n')
    const text = Array.from({ length: 12 }, section).join('\n\n')
    assert.ok(Buffer.byteLength(text) > 100_000)
    await model.script('write a book', { text, pieceChars: 150, tokensPerSecond: 150 })

    const sent = await chat.say('write a book')
    await chat.finished(sent, 60_000)
    const cards = (await chat.repliesTo(sent)).filter(message => answerOf(message))
    assert.deepEqual(answerOf(...cards).match(/L\d+E/g), text.match(/L\d+E/g))
    assert.ok(cards.length > 3 && cards.every(({ card }) => !card.streaming))
    const sources = cards.flatMap(({ card }) => Object.values(card.sources))
    assert.ok(sources.every(source => (source.match(/^```/gm) ?? []).length % 2 === 0))
    assert.deepEqual(await refusals(chat), [])
    const bytes = (await feishu.calls({ chat: chat.id })).reduce((sum, call) => sum + call.bytes, 0)
    assert.ok(bytes < 1_000_000, `${bytes} bytes`)
  })

  test('that failed says why and what to do, and the next one works', async () => {
    const chat = await openChat(world)
    await model.script('use a bad key', { fail: { status: 401, body: '{"error":{"message":"key revoked"}}' } })
    await model.script('now a good one', 'Fine.')
    const failed = await chat.ask('use a bad key')
    assert.match(failed.text, /API key is missing or was refused\. Set it in dsh's settings[^]*AUTH[^]*Failed/)
    assert.equal(answerOf(await chat.ask('now a good one')), 'Fine.')
  })

  test('hides secrets, also when they are split across deltas', async () => {
    const chat = await openChat(world)
    const [head, tail] = [feishu.appSecret.slice(0, 12), feishu.appSecret.slice(12)]
    await model.script(
      'leak it',
      { tools: [bash('echo sk-abcdefghijklmnopqrstuvwxyz123456')] },
      { text: ['Secret: ', head, { gate: 'secret' }, tail, ' and scripted-model-key too'] },
    )
    const sent = await chat.say('leak it')
    await chat.reply(sent, message => answerOf(message).startsWith('Secret:'))
    await model.release('secret')
    assert.match(answerOf(await chat.finished(sent)), /^Secret: .+ and .+ too$/)
    const wire = JSON.stringify(await feishu.calls({ chat: chat.id }))
    for (const secret of [head, 'abcdefghijklmnop', 'scripted-model-key']) assert.ok(!wire.includes(secret), secret)
  })

  test('shows the to-do list, and a command that failed', async () => {
    const todos = [
      { content: 'Read <the> code', status: 'completed' },
      { content: 'Mend it', status: 'in_progress' },
    ]
    const tools = [{ name: 'todo_write', arguments: { todos } }, bash('exit 3')]
    await model.script('make a list', { tools }, 'Listed.')
    const done = await (await openChat(world)).ask('make a list')
    assert.equal(done.card.texts.todos, '☑ Read <the> code\n▸ Mend it')
    assert.match(done.text, /2 tool calls · 1 failed[^]*✗ bash exit 3/)
  })

  test('that dsh starts by itself, after a background job, gets a card too', async () => {
    const chat = await openChat(world)
    const job = bash('until [ -e job-go ]; do sleep 0.05; done; touch job-done', { run_in_background: true })
    await model.script('start a job', { tools: [job] }, 'Started.', 'The job is done.')
    await model.script('release the job', { tools: [bash('touch job-go')] }, 'Released.')
    assert.equal(answerOf(await chat.ask('start a job')), 'Started.')
    await (await openChat(world)).ask('release the job')
    const later = await chat.until(async () => (await chat.botMessages()).slice(1).find(isFinished))
    assert.equal(answerOf(later), 'The job is done.')
    assert.ok(existsSync(join(workspace, 'job-done')))
  })

  test('that took over 30 s ends with a short new reply, with an @ in a group', async () => {
    await model.script('take your time', { text: ['The slow ', { waitMs: 30_500 }, 'answer.'] })
    const ringsIn = async kind => {
      const chat = await openChat(world, { kind })
      const sent = await chat.say('take your time')
      const ring = await chat.reply(sent, message => message.text.includes('See the card above'), 90_000)
      assert.equal(answerOf((await chat.repliesTo(sent))[0]), 'The slow answer.')
      assert.doesNotMatch(ring.text, /slow/)
      return ring.live.filter(live => live.kind === 'mention').map(live => live.value)
    }
    assert.deepEqual(await Promise.all(['direct', 'group'].map(ringsIn)), [[], [feishu.owner]])
  })
})

test('a turn that outlasts the streaming window goes on showing progress', async () => {
  const { streamingWindowMs } = await feishu.configure({})
  await feishu.configure({ streamingWindowMs: 1 })
  const chat = await openChat(world)
  await model.script('outlast it', { text: ['Early.', { gate: 'early' }, ' Late.', { gate: 'late' }, ' Last.'] })
  const sent = await chat.say('outlast it')
  await chat.reply(sent, message => answerOf(message) === 'Early.')
  await model.release('early')
  await chat.reply(sent, message => answerOf(message) === 'Early. Late.')
  await model.release('late')
  assert.equal(answerOf(await chat.finished(sent)), 'Early. Late. Last.')
  assert.ok((await refusals(chat)).length <= 1)
  await feishu.configure({ streamingWindowMs })
})
