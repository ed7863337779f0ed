// Each interface, as the database grows.
import { setTimeout as sleep } from 'node:timers/promises'
import { openChat } from '../../__test__/support/chat.js'
import { runCli } from '../../__test__/support/cli.js'
import { scripted } from '../lib/answer.js'
import { withContender } from '../lib/contenders.js'
import { changeDatabase, copyConversations } from '../lib/database.js'
import { interleaved, timed } from '../lib/measure.js'
import { holdings } from '../lib/probe.js'
import { figureTable } from '../lib/report.js'

const MESSAGES_IN_CONVERSATION = 100
const COLUMNS = { 100: '10,000 messages, 100 conversations', 1000: '100,000 messages, 1,000 conversations' }
const FIGURES = [
  ['card', 'A message, to its card', 'ms'],
  ['stop', 'The Stop button, to its answer', 'ms'],
  ['ps', '`/ps all`', 'ms'],
  ['status', '`dsh-lark-rs status`', 'ms'],
  ['logs', '`dsh-lark-rs logs`', 'ms'],
  ['doctor', '`dsh-lark-rs doctor`', 'ms'],
  ['outsideHeapMb', "dsh's memory outside its JavaScript heap", 'MB'],
]
const PAUSE_MS = 500

function fill(db, conversations, app) {
  copyConversations(db, conversations)
  const message = db.prepare('INSERT INTO inbox (app, id, received_ms) VALUES (?, ?, ?)')
  for (let n = 0; n < conversations * MESSAGES_IN_CONVERSATION; n++) message.run(app, `om_stored${n}`, Date.now())
}

async function measure({ feishu, model, dsh }, chat) {
  const sent = await chat.say(await scripted(model, { text: ['Working', { fault: 'stall' }] }))
  await sleep(PAUSE_MS)
  const card = await chat.reply(sent)
  const { sentAt, answeredAt } = await feishu.click(card, 'Stop')
  await chat.finished(sent)
  const ps = await chat.say('/ps all')
  await sleep(PAUSE_MS)
  const figures = { card: card.at - sent.at, stop: answeredAt - sentAt, ps: (await chat.reply(ps)).at - ps.at }
  for (const command of ['status', 'logs', 'doctor']) {
    figures[command] = await timed(async () => {
      const { stdout, stderr } = await runCli(dsh, [command])
      if (!stdout) throw new Error(`${command} printed nothing: ${stderr}`)
    })
  }
  return { ...figures, outsideHeapMb: (await holdings(dsh)).outsideHeapMb }
}

export async function run({ repeats }) {
  const results = {}
  for (const size of Object.keys(COLUMNS)) {
    await withContender('balanced', { feishu: { roundTripMs: 0 } }, async world => {
      const chat = await openChat(world)
      await chat.ask(await scripted(world.model, 'Ready.'))
      await world.dsh.stop()
      changeDatabase(world.dsh, db => fill(db, Number(size), world.feishu.appId))
      await world.restart()
      Object.assign(results, await interleaved([size], repeats, () => measure(world, chat)))
    })
  }
  return [
    '## A full database',
    "With no network delay. The command line's times include starting Node.",
    figureTable(COLUMNS, FIGURES, results),
  ].join('\n\n')
}
