// A worktree's life, beside what git itself takes for the same.
import { execFileSync } from 'node:child_process'
import { realpathSync } from 'node:fs'
import { join } from 'node:path'
import { openChat } from '../../__test__/support/chat.js'
import { scripted } from '../lib/answer.js'
import { commandMs } from '../lib/commands.js'
import { withContender } from '../lib/contenders.js'
import { fewer, interleaved, timed } from '../lib/measure.js'
import { figureTable } from '../lib/report.js'
import { repository } from '../lib/repository.js'

const CHANGED = 10
const COLUMNS = { 5000: '5,000 files', 50_000: '50,000 files' }
const FIGURES = [
  ['add', '`git worktree add`', 'ms'],
  ['create', '`/worktree new`', 'ms'],
  ['list', '`/worktree list`', 'ms'],
  ['merge', `\`/worktree merge\`, ${CHANGED} files changed`, 'ms'],
  ['drop', '`git worktree remove`', 'ms'],
  ['remove', '`/worktree remove`', 'ms'],
]

/** Files that have reached the disk take several times as long to delete, so both removals get such files. */
const flushed = work => (execFileSync('sync'), work())

async function measure(chat, dir, { change, git }) {
  const figures = {
    add: await timed(() => git('worktree', 'add', '--quiet', '--detach', `${dir}.plain`)),
    drop: await flushed(() => timed(() => git('worktree', 'remove', `${dir}.plain`))),
    create: await commandMs(chat, '/worktree new task', /dsh\/task/),
    list: await commandMs(chat, '/worktree list', /task · this conversation/),
  }
  change(CHANGED, `${dir}.worktrees/task`)
  figures.merge = await commandMs(chat, '/worktree merge', /Merged task/)
  figures.remove = await flushed(() => commandMs(chat, '/worktree remove', /Removed task/))
  return figures
}

export function run({ repeats }) {
  return withContender('balanced', { feishu: { roundTripMs: 0 } }, async world => {
    const results = {}
    for (const size of Object.keys(COLUMNS)) {
      const dir = join(realpathSync(world.dsh.dir), `files-${size}`)
      const [files, chat] = [repository(dir, Number(size)), await openChat(world)]
      await chat.command(`/cd ${dir}`)
      await chat.ask(await scripted(world.model, 'Ready.'))
      Object.assign(results, await interleaved([size], fewer(repeats), () => measure(chat, dir, files)))
    }
    return ['## Worktrees', 'With no network delay.', figureTable(COLUMNS, FIGURES, results)].join('\n\n')
  })
}
