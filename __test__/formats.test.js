// What each release stored opens whole in this one.
import assert from 'node:assert/strict'
import { mkdirSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { answerOf, isFinished, openChat } from './support/chat.js'
import { readTopics } from './support/page.js'
import { startWorld } from './support/world.js'

const migrations = readdirSync(join(import.meta.dirname, '../crates/bridge/migrations'))

for (let version = 1; version <= migrations.length; version++) {
  test(`a database of format ${version} keeps its people, sessions, history and unfinished work`, async t => {
    const world = await startWorld({ start: false })
    t.after(world.close)
    const { dsh, model, workspace } = world
    const blanks = {
      NOW: Date.now(),
      TODAY: new Date().toLocaleDateString('sv'),
      WORKSPACE: workspace,
      DSH_HOME: dsh.home,
    }
    const dump = readFileSync(join(import.meta.dirname, `formats/${version}.sql`), 'utf8')
    mkdirSync(join(dsh.home, 'lark'), { recursive: true })
    const database = new DatabaseSync(join(dsh.home, 'lark/lark.db'))
    database.exec(dump.replaceAll(/\$(NOW|TODAY|WORKSPACE|DSH_HOME)/g, (_, name) => blanks[name]))
    const { record } = database.prepare("SELECT record FROM conversations WHERE place = 'oc_member'").get()
    database.close()
    await model.script('the queued question', 'The queued answer.')
    await world.restart()

    const [owner, member] = await Promise.all(['oc_owner', 'oc_member'].map(id => openChat(world, { id })))
    const finishedIn = (chat, answer) =>
      chat.until(async () => (await chat.botMessages()).find(it => isFinished(it) && answerOf(it) === answer))
    await finishedIn(owner, 'The stored answer.')
    await owner.sees(/ou_owner/)
    assert.match((await finishedIn(member, 'Half of it.')).text, /Interrupted/)
    await finishedIn(member, 'The queued answer.')
    assert.equal((await model.requests('the queued question'))[0].sessionId, JSON.parse(record).session.id)

    assert.match((await owner.command('/config')).text, /Pace\ssmooth[^]*15 min/)
    assert.match((await owner.command('/ws list')).text, /greeter/)
    const topics = await readTopics(dsh, ['access', 'history', 'audit'])
    assert.match(JSON.stringify(topics.access), /^(?=.*ou_member)(?=.*oc_group)(?=.*ou_stranger)/)
    assert.match(JSON.stringify(topics.history), /Say hello from the stored run/)
    assert.match(JSON.stringify(topics.audit), /allowed always/)
    assert.doesNotMatch(dsh.stderr, /unreadable|cannot store/)
  })
}
