// Buttons, tools, comments and the page's actions, each at a generous size and at ten times that.
import { randomBytes, randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { bash, openChat } from '../../__test__/support/chat.js'
import { callPage, readTopics } from '../../__test__/support/page.js'
import { newPerson } from '../../__test__/support/people.js'
import { scripted } from '../lib/answer.js'
import { commandMs, PAUSE_MS } from '../lib/commands.js'
import { withContender } from '../lib/contenders.js'
import { changeDatabase } from '../lib/database.js'
import { interleaved, timed } from '../lib/measure.js'
import { figureTable } from '../lib/report.js'

const COLUMNS = { 1: 'Size 1', 10: 'Size 10' }
/** What size 1 means. */
const UNIT = { textBytes: 400, fileBytes: 2_900_000, remarks: 10, people: 100 }
const FIGURES = [
  ['approval', 'A tool call, to its approval card', 'ms'],
  ['allow', 'Allow once, to its answer', 'ms'],
  ['typed', '`/reject`', 'ms'],
  ['atPage', 'Reject on the settings page', 'ms'],
  ['choice', "A question's button, to the model hearing it", 'ms'],
  ['steer', '`/steer`, to its reaction', 'ms'],
  ['notify', '`lark_notify`, to its message', 'ms'],
  ['sendFile', '`lark_send_file`, to its message', 'ms'],
  ['get', '`/get`', 'ms'],
  ['comment', 'A comment, to the model hearing it', 'ms'],
  ['remark', "The model's last token, to the reply in the document", 'ms'],
  ['request', "A stranger's message, to the owner's card", 'ms'],
  ['admit', 'Admit, to its answer', 'ms'],
  ['list', '`/invite list`', 'ms'],
  ['remove', '`/remove`', 'ms'],
  ['picker', 'A button of `/config`, to its answer', 'ms'],
  ['watch', '`/watch`', 'ms'],
  ['doctor', '`/doctor`', 'ms'],
  ['change_settings', 'Page: save a setting', 'ms'],
  ['change_access', 'Page: change a role', 'ms'],
  ['audit', 'Page: an older page of the audit log', 'ms'],
  ['models', 'Page: list the models', 'ms'],
  ['pageDoctor', 'Page: the doctor', 'ms'],
]

const prose = size => 'some words '.repeat((size * UNIT.textBytes) / 11)
const clickMs = ({ sentAt, answeredAt }) => answeredAt - sentAt

/** Starts a turn with one tool call, and waits for the message that the call causes. */
async function call({ model }, chat, tool, test) {
  await sleep(PAUSE_MS)
  const prompt = await scripted(model, { tools: [tool] }, 'Done.')
  const sent = await chat.say(prompt)
  const message = await chat.until(async () => (await chat.botMessages()).find(it => it.at > sent.at && test(it)))
  const [{ deltas }] = await model.requests(prompt)
  return { prompt, sent, message, ms: message.at - deltas.at(-1).at }
}

const hasButton = label => message => message.card?.buttons.some(button => button.label === label)

async function decisions(world, chat, size) {
  const { feishu, model, dsh } = world
  const unconfined = { sandbox_permissions: 'danger-full-access', justification: 'To time it' }
  const command = bash(`true ${prose(size)}`, unconfined)
  async function decided(tool, label, decide) {
    const asked = await call(world, chat, tool, hasButton(label))
    const ms = await decide(asked)
    await chat.finished(asked.sent)
    return [ms, asked.ms]
  }
  const approved = decide => decided(command, 'Allow once', decide)
  const [allow, approval] = await approved(({ message }) => feishu.click(message, 'Allow once').then(clickMs))
  const [typed] = await approved(() => commandMs(chat, '/reject', /Rejected/))
  const [atPage] = await approved(async () => {
    const [{ id }] = (await readTopics(dsh, ['decisions'])).decisions.value
    return timed(() => callPage(dsh, 'respond', [id, { kind: 'reject' }]))
  })
  const questions = [{ id: 'q', question: prose(size), options: [{ label: 'Red' }, { label: 'Green' }] }]
  const [choice] = await decided({ name: 'ask_user_question', arguments: { questions } }, 'Red', async asked => {
    const { sentAt } = await feishu.click(asked.message, 'Red')
    return (await model.untilRequest(asked.prompt, (_, index) => index === 1)).receivedAt - sentAt
  })
  return { approval, allow, typed, atPage, choice }
}

async function steering({ feishu, model }, chat, size) {
  const gate = randomUUID()
  const running = await chat.say(await scripted(model, { gate, text: 'Done.' }))
  await model.reached(gate)
  await sleep(PAUSE_MS)
  const sent = await chat.say(`/steer ${await scripted(model, 'Noted.')} ${prose(size)}`)
  const isReaction = it => it.endpoint === 'reaction.add' && it.at > sent.at
  const { at } = await chat.until(async () => (await feishu.calls()).find(isReaction))
  await model.release(gate)
  await chat.finished(running)
  return { steer: at - sent.at }
}

async function tools(world, chat, size) {
  writeFileSync(join(world.workspace, 'report.bin'), randomBytes(size * UNIT.fileBytes))
  const isFile = message => message.type === 'file'
  async function used(name, args, test) {
    const { sent, ms } = await call(world, chat, { name, arguments: args }, test)
    await chat.finished(sent)
    return ms
  }
  return {
    notify: await used('lark_notify', { message: prose(size) }, it => it.text.includes(prose(1).trim())),
    sendFile: await used('lark_send_file', { path: 'report.bin' }, isFile),
    get: await commandMs(chat, '/get report.bin', isFile),
  }
}

async function comments({ feishu, model }, _chat, size) {
  const file = randomUUID()
  const { comment } = await feishu.comment(prose(1), { file, quote: prose(1) })
  for (let n = 1; n < size * UNIT.remarks; n++) await feishu.comment(prose(1), { comment })
  await sleep(PAUSE_MS)
  const prompt = await scripted(model, prose(size))
  const { reply } = await feishu.comment(`<@bot> ${prompt}`, { comment })
  const remarks = async () => (await feishu.comments(file))[0].replies
  const answer = await feishu.until(async () => (await remarks()).find(it => it.from === feishu.bot))
  const [{ receivedAt, deltas }] = await model.requests(prompt)
  const asked = (await remarks()).find(it => it.id === reply)
  return { comment: receivedAt - asked.at, remark: answer.at - deltas.at(-1).at }
}

async function people(world, chat) {
  const { id, chat: theirs } = await newPerson(world, 'Stranger')
  const sent = await theirs.say('Hello')
  const card = await chat.sees(new RegExp(`asks for access[^]*${id}\\b`))
  return {
    request: card.at - sent.at,
    admit: clickMs(await world.feishu.click(card, 'Admit')),
    list: await commandMs(chat, '/invite list', /Member/),
    change_access: await timed(() => callPage(world.dsh, 'change_access', { kind: 'makeAdmin', id })),
    remove: await commandMs(chat, `/remove ${id}`, /Stranger/),
  }
}

async function settings({ feishu, dsh }, chat) {
  const atPage = (name, request) => timed(() => callPage(dsh, name, request))
  return {
    picker: clickMs(await feishu.click(await chat.command('/config'), 'smooth')),
    watch: await commandMs(chat, '/watch', /./),
    doctor: await commandMs(chat, '/doctor', /Owner/),
    change_settings: await atPage('change_settings', { values: { monthlyBudget: 100_000 + randomBytes(1)[0] } }),
    audit: await atPage('audit', 50),
    models: await atPage('models'),
    pageDoctor: await atPage('doctor'),
  }
}

function fill(db, app, size) {
  const insert = db.prepare('INSERT INTO people VALUES (?, ?, ?)')
  for (let n = 0; n < size * UNIT.people; n++) {
    insert.run(app, `ou_stored${n}`, JSON.stringify({ name: `Member ${n}`, standing: 'member', sinceMs: Date.now() }))
  }
}

export async function run({ repeats }) {
  const results = {}
  for (const size of Object.keys(COLUMNS).map(Number)) {
    await withContender('balanced', { feishu: { roundTripMs: 0, rateLimits: false } }, async world => {
      await world.dsh.stop()
      changeDatabase(world.dsh, db => fill(db, world.feishu.appId, size))
      await world.restart()
      const chat = await openChat(world, { id: 'oc_owner' })
      async function measure() {
        const figures = {}
        for (const part of [decisions, steering, tools, comments, people, settings]) {
          Object.assign(figures, await part(world, chat, size))
        }
        return figures
      }
      Object.assign(results, await interleaved([size], repeats, measure))
    })
  }
  return [
    '## Buttons, tools, comments and page actions',
    `With no network delay. Size 1 is a text of ${UNIT.textBytes} bytes, a file of ${UNIT.fileBytes / 1e6} MB, a ` +
      `thread of ${UNIT.remarks} comments and ${UNIT.people} members.`,
    figureTable(COLUMNS, FIGURES, results),
  ].join('\n\n')
}
