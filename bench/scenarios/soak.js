// Many turns in one dsh. It takes over ten minutes, since Lark allows an app 1,000 messages a minute.
import { setTimeout as sleep } from 'node:timers/promises'
import { isFinished, openChat } from '../../__test__/support/chat.js'
import { until } from '../../__test__/support/until.js'
import { withContender } from '../lib/contenders.js'
import { holdings } from '../lib/probe.js'
import { amount, table } from '../lib/report.js'

const CHATS = 40
const TURNS_IN_SESSION = 25
const SESSIONS = 10
const PROMPT = 'One more turn.'
/** Forty watchers of every change in the simulator would take more processor time than the turns. */
const LOOK_EVERY_MS = 400
const PATIENCE_MS = 120_000
const FIGURES = [
  ['misses', 'Replies missed', ''],
  ['residentMb', 'Resident', 'MB'],
  ['heapMb', 'JavaScript heap', 'MB'],
  ['outsideHeapMb', 'Outside the heap', 'MB'],
  ['descriptors', 'Descriptors', ''],
  ['agents', 'Live agents', ''],
]

/** Gives whether the expected reply came. A miss is described, and the soak goes on. */
async function exchange({ feishu, dsh }, chat, text, test) {
  const sent = await chat.say(text)
  const answered = () => sleep(LOOK_EVERY_MS).then(async () => (await chat.repliesTo(sent)).some(test))
  return until(answered, `the reply to "${text}"`, PATIENCE_MS).catch(async error => {
    console.error(`${error.message}\n${await feishu.dump(chat.id)}\n${dsh.stderr.slice(-2000)}`)
    return false
  })
}

/** dsh holds a session's whole history, so only with new sessions can anything stay flat. Gives the misses. */
async function session(world, chat) {
  const answers = [await exchange(world, chat, '/new', reply => reply.text.includes('new session'))]
  for (let turn = 0; turn < TURNS_IN_SESSION; turn++) {
    answers.push(await exchange(world, chat, PROMPT, reply => isFinished(reply) && reply.text.includes('Here it is.')))
  }
  return answers.filter(came => !came)
}

export function run() {
  // A month's free quota would end after 2,400 turns.
  return withContender('balanced', { feishu: { quota: null } }, async world => {
    await world.model.script(PROMPT, { text: ['Here ', 'it ', 'is.'] })
    const chats = await Promise.all(Array.from({ length: CHATS }, () => openChat(world)))
    const rows = []
    for (let round = 1; round <= SESSIONS; round++) {
      const misses = (await Promise.all(chats.map(chat => session(world, chat)))).flat().length
      const held = { ...(await holdings(world.dsh)), misses }
      rows.push([round * CHATS * TURNS_IN_SESSION, ...FIGURES.map(([figure, , unit]) => amount(held[figure], unit))])
      console.error(`  ${rows.at(-1).join(', ')}`)
    }
    return [
      '## Soak',
      `One run. ${CHATS} chats take short turns, and each starts a new session after ${TURNS_IN_SESSION}. The ` +
        'figures are of the whole dsh process, after a full garbage collection.',
      table(['Turns', ...FIGURES.map(([, label]) => label)], rows),
    ].join('\n\n')
  })
}
