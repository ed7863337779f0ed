// Every role against every command and button.
import assert from 'node:assert/strict'
import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { openChat } from './support/chat.js'
import { newPerson } from './support/people.js'
import { startWorld } from './support/world.js'

const ALL = ['member', 'admin', 'owner']
const ADMINS = ['admin', 'owner']

const COMMANDS = {
  new: ALL, stop: ALL, steer: ALL, status: ALL, help: ALL, whoami: ALL, ps: ALL, resume: ALL, fork: ALL, get: ALL,
  timeout: ADMINS, cd: ADMINS, ws: ADMINS, model: ADMINS, config: ADMINS, allow: ADMINS, reject: ADMINS,
  invite: ADMINS, remove: ADMINS, doctor: ADMINS, reconnect: ADMINS,
  diff: ALL, undo: ALL, worktree: ADMINS, restart: ADMINS, safemode: ADMINS, watch: ['owner'],
}
const BUTTONS = {
  stop: ALL, join: ALL, discard: ALL, choose: ALL, answer: ALL, command: ALL,
  continue: ALL, 'run-late': ALL, 'discard-late': ALL, diff: ALL, undo: ALL,
  allow: ADMINS, always: ADMINS, reject: ADMINS, admit: ADMINS, ignore: ADMINS, 'stop-safe-task': ADMINS,
  resume: ADMINS,
}
const REFUSAL = /Only (an admin|the owner) can do this\.|You don't have access to this\./

const world = await startWorld()
const { feishu } = world
after(world.close)
const people = {
  stranger: await newPerson(world, 'Stranger'),
  member: await newPerson(world, 'Member', 'user'),
  admin: await newPerson(world, 'Admin', 'admin'),
  owner: { chat: await openChat(world) },
}

test('every command and button has a row', () => {
  const files = globSync(join(import.meta.dirname, '../crates/bridge/src/**/*.rs'))
  const source = files.map(file => readFileSync(file, 'utf8')).join('\n')
  const declared = pattern => [...source.matchAll(pattern)].map(([, name]) => name).toSorted()
  assert.deepEqual(declared(/Command \{\s*names: &\["([^"]+)"/g), Object.keys(COMMANDS).toSorted())
  assert.deepEqual(declared(/Action \{\s*name: "([^"]+)"/g), Object.keys(BUTTONS).toSorted())
})

test('each button admits exactly its roles', async () => {
  await people.stranger.chat.say('hello')
  const admitted = Object.fromEntries(Object.keys(BUTTONS).map(name => [name, []]))
  for (const [role, { chat }] of Object.entries(people)) {
    const card = role === 'stranger' ? await chat.sees(/Access needed/) : await chat.command('/whoami')
    for (const name of Object.keys(BUTTONS)) {
      const value = { action: name, place: { chat: chat.id, thread: null, direct: true }, argument: 'gone' }
      const { toast } = await feishu.click(card, '', { action: { tag: 'button', value } })
      if (!REFUSAL.test(toast.content)) admitted[name].push(role)
    }
  }
  assert.deepEqual(admitted, BUTTONS)
})

test('each command admits exactly its roles', async () => {
  const admitted = {}
  for (const name of Object.keys(COMMANDS)) {
    await people.stranger.chat.say(`/${name}`, { ack: true })
    admitted[name] = []
    for (const role of ALL) {
      if (!REFUSAL.test((await people[role].chat.command(`/${name}`)).text)) admitted[name].push(role)
    }
  }
  assert.deepEqual(admitted, COMMANDS)
  assert.equal((await people.stranger.chat.botMessages()).length, 1)
})
