// From the page opening its event stream to having every topic, with 1,000 runs and 1,000 conversations stored.
import { setTimeout as sleep } from 'node:timers/promises'
import { openChat } from '../../__test__/support/chat.js'
import { readTopics } from '../../__test__/support/page.js'
import { startContender } from '../lib/contenders.js'
import { changeDatabase, copyConversations } from '../lib/database.js'
import { median } from '../lib/measure.js'
import { amount, targetTable } from '../lib/report.js'

const STORED = 1000
const LIMIT_MS = 50
const TOPICS = 'link scan settings access decisions running guardian usage conversations history audit'.split(' ')
/** Readers share a look at the database for a second, which would flatter all but the first. */
const PAUSE_MS = 1100

export async function run({ repeats }) {
  const world = await startContender('balanced')
  try {
    await world.model.script('warm up', 'Ready.')
    await (await openChat(world)).ask('warm up')
    await world.dsh.stop()
    changeDatabase(world.dsh, db => fill(db, world.workspace))
    await world.restart()
    const times = []
    let events
    for (let count = 0; count < repeats; count++) {
      await sleep(PAUSE_MS)
      const began = performance.now()
      events = await readTopics(world.dsh, TOPICS)
      times.push(performance.now() - began)
    }
    const [runs, conversations] = [events.history.value.Ok, events.conversations.value.Ok]
    if (runs.total !== STORED || conversations.pages * conversations.rows.length !== STORED) {
      throw new Error(`The page got ${runs.total} runs and ${conversations.pages} pages of conversations`)
    }
    return [
      '## Settings page',
      `From opening the event stream to having the data of both sections and all their tabs, with ${STORED} runs and ` +
        `${STORED} conversations stored. That is ${amount(Buffer.byteLength(JSON.stringify(events)) / 1024, 'KiB')}.`,
      targetTable([["The page's first data", median(times), LIMIT_MS, 'ms']]),
    ].join('\n\n')
  } finally {
    await world.close()
  }
}

function fill(db, workspace) {
  for (const [number, conversation] of copyConversations(db, STORED).entries()) {
    const delegation = {
      id: `run-${number}`,
      parent: conversation.session.id,
      task: `Stored task ${number}: ${'look through the code and report. '.repeat(5)}`,
      directory: workspace,
      model: 'scripted/main',
      startedMs: Date.now(),
      toolCalls: 7,
      durationMs: 30_000,
      usage: { inputTokens: 9000, cachedTokens: 4000, outputTokens: 800 },
      outcome: 'completed',
    }
    const session = JSON.stringify({ id: `ses_${number}`, spent: 0 })
    db.prepare('INSERT INTO delegations VALUES (NULL, ?, ?, ?, ?)').run(
      delegation.id,
      delegation.id,
      session,
      JSON.stringify(delegation),
    )
  }
}
