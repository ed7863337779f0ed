import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { delimiter, join } from 'node:path'
import { after, describe, test } from 'node:test'
import { fillSampleWorkspace } from '../scripts/lib/sample-workspace.js'
import { answerOf, bash, isFinished, openChat, saidBy } from './support/chat.js'
import { delegates } from './support/delegation.js'
import { until } from './support/until.js'
import { startWorld } from './support/world.js'

const world = await startWorld({ opencode: true, start: false })
const { feishu, model, dsh } = world
after(world.close)

// The bridge's `git` is the real one, but waits while `<directory>.hold` exists.
const bin = join(dsh.dir, 'bin')
const realGit = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim()
const waiting = 'while [ -e "$2.hold" ]; do : > "$2.held"; sleep 0.05; done'
mkdirSync(bin, { recursive: true })
writeFileSync(join(bin, 'git'), `#!/bin/sh\n${waiting}\nexec ${realGit} "$@"\n`, { mode: 0o755 })
await world.restart({ PATH: bin + delimiter + dsh.env.PATH })

/** A chat in a directory of its own, by default a repository. */
async function project(name, { isRepository = true, ...options } = {}) {
  const dir = join(realpathSync(dsh.dir), name)
  if (!existsSync(dir)) {
    mkdirSync(dir)
    if (isRepository) fillSampleWorkspace(dir)
  }
  const chat = await openChat(world, options)
  if (options.kind === 'group') await chat.command('/invite group')
  await chat.command(`/cd ${dir}`)
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull }
  /** On a busy machine the summary may follow the card as a message of its own. */
  const summaryAfter = sent =>
    chat.until(async () => (await chat.botMessages()).find(it => it.at >= sent.at && /files? changed/.test(it.text)))
  return {
    ...chat,
    dir,
    summaryAfter,
    git: (...args) => execFileSync('git', args, { cwd: dir, env, encoding: 'utf8' }).trim(),
    read: path => readFileSync(join(dir, path), 'utf8'),
    write: (path, text) => writeFileSync(join(dir, path), text),
    has: path => existsSync(join(dir, path)),
    /** Runs a turn that calls one tool, and gives the message with its summary. */
    async change(prompt, tool, extra) {
      await model.script(prompt, { tools: [typeof tool === 'string' ? bash(tool) : tool] }, 'Changed.')
      const sent = await chat.say(prompt, extra)
      await chat.finished(sent)
      return summaryAfter(sent)
    },
    async holdGit(action) {
      writeFileSync(`${dir}.hold`, '')
      await action(() => until(() => existsSync(`${dir}.held`), 'git to be called'))
      rmSync(`${dir}.hold`)
    },
  }
}

const write = (path, content) => ({ name: 'write', arguments: { file_path: path, content } })

describe('changes', { concurrency: 4 }, () => {
  test('are summed up, shown, undone and brought back, and the agent is told', async () => {
    const chat = await project('basic')
    chat.write('draft.txt', 'not committed\n')
    const [original, index] = [chat.read('greet.js'), readFileSync(join(chat.dir, '.git/index'))]
    const edit = "sed -i s/Hello/Hi/ greet.js; mv README.md '说 明.md'; printf '\\0\\1' > logo.png; truncate -s 11M big"
    const card = await chat.change('c-basic', edit)
    assert.match(card.text, /3 files changed · \+1 −1\ngreet.js · \+1 −1\n/)
    assert.match(card.text, /logo.png · new · binary\n说 明.md · was README.md/)
    assert.match(card.text, /skipped.*: big/)

    await feishu.click(card, 'Diff')
    const diff = await chat.sees(/@@/)
    assert.match(diff.text, /\n- {2}return `Hello, \$\{name\}!`\n\+ {2}return `Hi, /)
    assert.doesNotMatch((await chat.command('/diff logo.png')).text, /greet/)
    assert.match((await chat.command('/diff draft.txt')).text, /did not touch draft.txt/)

    await feishu.click(card, 'Undo')
    const undone = await chat.sees(/^Undone/)
    assert.match(undone.text, /README.md\ngreet.js\nlogo.png\n说 明.md[^]*Ignored and skipped files are not covered/)
    assert.deepEqual([chat.read('greet.js'), chat.has('README.md'), chat.has('logo.png')], [original, true, false])
    assert.deepEqual(readFileSync(join(chat.dir, '.git/index')), index)
    await model.script('c-told', 'I see.')
    await chat.ask('c-told')
    assert.match(saidBy('user', (await model.requests('c-told'))[0]), /the user undid .*greet\.js/)

    assert.match((await chat.command('/undo')).text, /^Undone/)
    assert.match(chat.read('greet.js'), /Hi, /)
    chat.write('greet.js', 'mine')
    await feishu.click(card, 'Undo')
    assert.match((await chat.sees(/^Partly undone/)).text, /left alone:\ngreet.js/)
    assert.deepEqual([chat.read('greet.js'), chat.read('draft.txt')], ['mine', 'not committed\n'])
  })

  test('hold back tools but never text, and the next turn does not race the closing snapshot', async () => {
    const chat = await project('waiting')
    await model.script('c-talk', 'Only words.')
    await model.script('c-first', { text: 'Starting.', tools: [bash('touch first')] }, { gate: 'c-end', text: 'One.' })
    await model.script('c-second', { text: 'Next.', tools: [bash('touch second')] }, 'Two.')
    let first, second
    await chat.holdGit(async called => {
      await chat.ask('c-talk')
      assert.equal(existsSync(`${chat.dir}.held`), false)
      first = await chat.say('c-first')
      await Promise.all([called(), chat.reply(first, message => answerOf(message) === 'Starting.')])
      assert.equal(chat.has('first'), false)
    })
    await model.reached('c-end')
    await chat.holdGit(async () => {
      second = await chat.say('c-second')
      await model.release('c-end')
      assert.match(answerOf(await chat.finished(first)), /One\./)
      await chat.reply(second, message => answerOf(message) === 'Next.')
      assert.equal(chat.has('second'), false)
    })
    assert.match((await chat.sees(/first · new/)).text, /^1 file changed/)
    assert.match((await chat.sees(/second · new/)).text, /1 file changed/)
  })

  test("cover a subagent's and opencode's work", async () => {
    const chat = await project('delegated')
    await model.script('c-child-task', { tools: [bash('touch by-child')] }, 'Made.')
    const opencodeWrite = { name: 'write', arguments: { path: 'by-opencode', content: 'x' } }
    await model.script('c-opencode-task', { tools: [opencodeWrite] }, 'Made.')
    const task = prompt => ({ description: 'Make a file', prompt, run_in_background: false })
    assert.match((await chat.change('c-sub', { name: 'subagent', arguments: task('c-child-task') })).text, /by-child/)
    const card = await chat.change('c-other', { name: 'subagent_opencode', arguments: task('c-opencode-task') })
    assert.match(card.text, /1 file changed.*\nby-opencode/)
    assert.doesNotMatch(card.text, /overlapped/)
  })

  test('keep secrets out of a group, and are undone only by their author or an admin', async () => {
    const chat = await project('group', { kind: 'group' })
    const [key, from] = [`sk-${'a1B2'.repeat(8)}`, feishu.member]
    chat.write('source', `<at id=all></at>\n\`\`\`\nkey = ${key}\n`)
    const card = await chat.change('c-secret', 'cp source notes.md; echo PASSWORD=hunter$((1+1)) > .env')
    const diff = await chat.command('/diff', { from })
    assert.match(diff.text, /\+<at id=all><\/at>\n\+```\n\+key = .*••••[^]*Withheld.*\.env/)
    assert.deepEqual(diff.live.filter(it => it.value !== 'font'), [])
    assert.doesNotMatch(diff.text + (await chat.command('/diff .env')).text, /hunter2|a1B2/)
    await chat.holdGit(async () => {
      assert.match((await feishu.click(card, 'Undo', { from })).toast.content, /Working on it/)
    })
    await chat.sees(/Only an admin, or whoever/)
    assert.match((await chat.command('/worktree new', { from })).text, /Only an admin/)

    await chat.change('c-own', write('own.txt', 'mine'), { from })
    assert.match((await chat.command('/undo', { from })).text, /^Undone/)
    assert.deepEqual([chat.has('own.txt'), chat.has('.env')], [false, true])

    await model.script('c-linger', { tools: [write('own.txt', 'mine')] }, { gate: 'c-linger', text: 'Changed.' })
    const sent = await chat.say('c-linger', { from })
    await model.reached('c-linger')
    chat.write('AGENTS.md', "The owner's new rule.")
    await model.release('c-linger')
    await Promise.all([chat.finished(sent), chat.summaryAfter(sent)])
    assert.match((await chat.command('/undo', { from })).text, /protected files: AGENTS\.md/)
    assert.equal(chat.has('AGENTS.md'), true)
  })

  test('come as a file when there are many', async () => {
    const chat = await project('many')
    const card = await chat.change('c-many', 'mkdir gen; for n in $(seq 300); do echo "line $n" > gen/$n; done')
    assert.match(card.text, /300 files changed · \+300[^]*and 295 more/)
    const file = await chat.reply(await chat.say('/diff'), message => message.type === 'file')
    const patch = await feishu.resource(file.content.file_key)
    await chat.command('/undo')
    assert.equal(chat.has('gen'), false)
    execFileSync('git', ['apply'], { cwd: chat.dir, input: patch })
    assert.equal(chat.read('gen/300'), 'line 300\n')
  })

  test('are not undone while another turn runs there, and say when one overlapped', async () => {
    const [one, other] = [await project('shared'), await project('shared')]
    await model.script('c-long', { tools: [bash('touch long')] }, { gate: 'c-long', text: 'Done.' })
    const long = await other.say('c-long')
    await model.reached('c-long')
    assert.match((await one.change('c-short', 'touch short')).text, /overlapped/)
    assert.match((await one.command('/undo')).text, /A turn is running/)
    await model.release('c-long')
    assert.match((await other.summaryAfter(long)).text, /overlapped/)
    assert.match((await one.command('/undo')).text, /^Undone[^]*overlapped/)
    assert.deepEqual([one.has('short'), one.has('long')], [false, true])
  })

  test('are not undone while opencode works there in the background, and say that it overlapped', async () => {
    const chat = await project('behind')
    await model.script('c-aside', delegates('c-behind', { run_in_background: true }), 'Started.')
    await model.script('c-behind', { gate: 'c-behind', text: 'Finished.' })
    await chat.ask('c-aside')
    assert.match((await chat.change('c-meanwhile', 'touch meanwhile')).text, /overlapped/)
    assert.match((await chat.command('/undo')).text, /or opencode is/)
    assert.equal(chat.has('meanwhile'), true)
  })

  test('name their directory once the conversation has left it', async () => {
    const chat = await project('left')
    await chat.change('c-left', 'touch left')
    await chat.command(`/cd ${world.workspace}`)
    for (const command of ['/diff', '/undo']) assert.ok((await chat.command(command)).text.includes(`in ${chat.dir},`))
  })

  test('are silent outside git until asked for', async () => {
    const chat = await project('plain', { isRepository: false })
    await model.script('c-plain', { tools: [bash('touch new')] }, 'Made.')
    const { card } = await chat.ask('c-plain')
    assert.deepEqual([card.texts.notes, card.buttons], [undefined, []])
    for (const command of ['/diff', '/undo', '/worktree new']) {
      assert.match((await chat.command(command)).text, /not in a git repository/)
    }
  })

  test('in a worktree stay there, with the history, until they are merged', async () => {
    const chat = await project('branching')
    chat.write('AGENTS.md', 'Not committed.')
    await model.script('w-before', 'Noted.')
    await chat.ask('w-before')
    assert.match((await chat.command('/worktree new login')).text, /dsh\/login/)
    assert.match((await chat.command('/status')).text, /Worktree\s+dsh\/login/)
    assert.match((await chat.command('/worktree list')).text, /login · this conversation/)
    assert.match((await chat.change('w-work', 'echo theirs > README.md')).text, /README.md/)
    const heard = JSON.stringify((await model.requests('w-work'))[0].messages)
    assert.match(heard, /w-before[^]*you now work in a git worktree/)
    assert.match(chat.read('README.md'), /Greeter/)

    assert.match((await chat.command('/worktree remove')).text, /not merged/)
    chat.write('README.md', 'ours\n')
    assert.match((await chat.command('/worktree merge')).text, /uncommitted files[^]*README.md/)
    chat.git('commit', '-qam', 'Ours')
    assert.match((await chat.command('/worktree merge')).text, /conflict[^]*README.md/)
    chat.git('revert', '--no-edit', 'HEAD')
    const merged = await chat.command('/worktree merge')
    assert.match(merged.text, /Merged login into main/)
    assert.deepEqual([chat.read('README.md'), chat.git('status', '--short')], ['theirs\n', '?? AGENTS.md'])
    await feishu.click(merged, 'Remove the worktree')
    await chat.sees(/Removed login[^]*worktree's directory and the branch dsh\/login are deleted[^]*back in/)
    assert.deepEqual([chat.git('branch'), existsSync(`${chat.dir}.worktrees`)], ['* main', false])
    for (const command of ['/diff', '/undo']) {
      assert.match((await chat.command(command)).text, /made in \S+login, which no longer exists/)
    }
  })

  test('in a worktree follow the project rules, and are discarded only after a confirmation', async () => {
    const chat = await project('discarding')
    chat.write('AGENTS.md', 'Rule: greet warmly.')
    await chat.command('/worktree new idea')
    await chat.change('w-idea', 'touch idea.txt')
    assert.match(JSON.stringify((await model.requests('w-idea'))[0].messages), /greet warmly/)
    const question = await chat.command('/worktree remove idea')
    assert.ok(existsSync(`${chat.dir}.worktrees/idea/idea.txt`))
    await feishu.click(question, 'Discard')
    await chat.sees(/Removed idea/)
    assert.equal(chat.git('worktree', 'list').split('\n').length, 1)
  })
})

test('a crash in a turn loses neither the answer nor the undo, nor what the agent must be told', async () => {
  const [chat, earlier] = [await project('crash'), await project('before-crash')]
  await earlier.change('c-earlier', 'touch gone')
  await earlier.command('/undo')
  await model.script('c-crash', { tools: [bash('touch made')] }, { text: ['All done.', { gate: 'c-crash' }] })
  const sent = await chat.say('c-crash')
  await chat.reply(sent, message => answerOf(message) === 'All done.')
  // Its write to the inbox comes after that of the text.
  await chat.command('/status')
  await dsh.kill()
  await world.restart()
  assert.equal(answerOf(await chat.reply(sent, isFinished)), 'All done.')
  const summary = await chat.summaryAfter(sent)
  assert.match(summary.text, /made · new\n.*while dsh was down/)
  await feishu.click(summary, 'Undo')
  await chat.sees(/^Undone/)
  assert.equal(chat.has('made'), false)

  await model.script('c-later', 'I see.')
  await earlier.ask('c-later')
  assert.match(saidBy('user', (await model.requests('c-later'))[0]), /the user undid .*gone/)
})

test('without git, turns run as usual and the commands say what is missing', async () => {
  const chat = await project('no-git')
  rmSync(join(bin, 'git'))
  symlinkSync(process.execPath, join(bin, 'node'))
  await world.restart({ PATH: bin })
  await model.script('c-no-git', { tools: [write('new.txt', 'new')] }, 'Made.')
  const { card } = await chat.ask('c-no-git')
  assert.deepEqual([chat.has('new.txt'), card.texts.notes, card.buttons], [true, undefined, []])
  for (const command of ['/diff', '/undo', '/worktree new']) {
    assert.match((await chat.command(command)).text, /git, which is not installed/)
  }
})
