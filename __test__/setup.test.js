import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { answerOf, openChat } from './support/chat.js'
import { atExitOrSooner } from './support/cleanup.js'
import { runCli } from './support/cli.js'
import { dshEntry } from './support/install.js'
import { until } from './support/until.js'
import { CONNECTED, startWorld } from './support/world.js'

const NO_APP = { DSH_LARK_APP_ID: undefined, DSH_LARK_APP_SECRET: undefined, DSH_LARK_OWNER: undefined }
const linuxOnly = { skip: process.platform !== 'linux' && 'needs script(1) from util-linux' }

/** Runs dsh on a pseudo-terminal. */
function startInTerminal(dsh) {
  const env = { ...dsh.env, SHELL: '/bin/sh', NODE: process.execPath, ENTRY: dshEntry }
  const child = spawn('script', ['-qefc', 'exec "$NODE" "$ENTRY" --profile base', '/dev/null'], { cwd: dsh.dir, env })
  const kill = atExitOrSooner(() => child.kill('SIGKILL'))
  const exited = once(child, 'exit')
  const terminal = {
    screen: '',
    links: () => terminal.screen.match(/^http\S+(?=\r)/gm) ?? [],
    link: nth => until(() => terminal.links()[nth], () => `code ${nth} in:\n${terminal.screen}`),
    async interrupt() {
      if (child.exitCode === null) child.stdin.write('\x03')
      await exited
      kill()
    },
  }
  child.stdout.setEncoding('utf8').on('data', text => (terminal.screen += text))
  return terminal
}

/** The first code on the screen, as rows of modules with their margin. */
function modulesOn(screen) {
  const lines = screen.slice(0, screen.indexOf('\nhttp')).match(/(?<=\[30;107m)[ ▄▀█]+/g)
  return lines.flatMap(line => ['▀█', '▄█'].map(dark => line.replace(/./g, cell => (dark.includes(cell) ? '#' : '.'))))
}

test('from an empty home to a first answer, by a scan in the terminal', linuxOnly, async t => {
  const world = await startWorld({ profile: 'base', env: NO_APP, start: false, feishu: { scopes: [], callbacks: [] } })
  const { feishu, model, dsh } = world
  const terminal = startInTerminal(dsh)
  t.after(() => terminal.interrupt().then(world.close))
  const state = name => join(dsh.home, 'lark', name)

  await t.test('draws a code, and a new one when it expires or is declined', async () => {
    const first = await terminal.link(0)
    const rows = modulesOn(terminal.screen)
    assert.ok(rows[0].length <= 100, `${rows[0].length} columns`)
    assert.match(rows[1], /^\.#{7}\..*\.#{7}\.$/)
    assert.match(rows[2], /^\.#\.{5}#\..*\.#\.{5}#\.$/)
    await feishu.scan(first, { verdict: 'expire' })
    await feishu.scan(await terminal.link(1), { verdict: 'deny' })
    await terminal.link(2)
    assert.match(terminal.screen, /has expired[^]*已过期[^]*was declined/)
    assert.ok(!existsSync(state('settings.json')))
  })

  await t.test('asks for the rights that the manual lists, without all group messages', async () => {
    const { scopes, events, callbacks } = await feishu.scan(await terminal.link(2), { from: feishu.member })
    const manual = readFileSync(new URL('../docs/setup.md', import.meta.url), 'utf8')
    const listed = manual.split('## What the app needs')[1].split('\n## ')[0].match(/(?<=`)[\w.:]{9,}(?=`)/g)
    assert.deepEqual([...scopes, ...events, ...callbacks, 'im:message.group_msg'].toSorted(), listed.toSorted())
  })

  await t.test('welcomes the scanner as the owner, and answers', async () => {
    const chat = await openChat(world, { id: 'oc_member', user: feishu.member })
    await chat.sees(/Your agent is ready/)
    await model.script('Say the word walnut', 'Walnut.')
    assert.equal(answerOf(await chat.ask('Say the word walnut')), 'Walnut.')
    const saved = JSON.parse(readFileSync(state('settings.json'), 'utf8'))
    assert.deepEqual(saved, { appId: feishu.appId, owner: feishu.member, enabled: true })
    assert.match((await chat.command('/doctor')).text, /✓ Scopes and events[^]*✓ Card callback[^]*✓ Model\s+deepseek/)
  })

  await t.test("keeps the secret in dsh's credentials alone, and the link and messages out of the log", async () => {
    assert.ok(readFileSync(join(dsh.home, '.credentials.yaml'), 'utf8').includes(feishu.appSecret))
    const files = readdirSync(state('.'), { recursive: true }).filter(name => statSync(state(name)).isFile())
    assert.deepEqual(files.filter(name => readFileSync(state(name)).includes(feishu.appSecret)), [])
    assert.ok(!terminal.screen.includes(feishu.appSecret))
    assert.doesNotMatch(readFileSync(state('logs/lark.log'), 'utf8'), /walnut|user_code/i)
    for (const name of ['settings.json', 'logs/lark.log']) assert.equal(statSync(state(name)).mode & 0o777, 0o600)
    assert.match((await runCli(dsh, ['doctor'])).stdout, /✓ Credentials/)
  })
})

test('settings.json, edited by hand', async t => {
  const env = { DSH_LARK_APP_ID: undefined, DSH_LARK_OWNER: undefined }
  const world = await startWorld({ profile: 'base', env, start: false, ready: /settings\.json is broken \(line 3/ })
  t.after(world.close)
  const { feishu, dsh } = world
  const file = join(dsh.home, 'lark/settings.json')
  const good = { appId: feishu.appId, owner: feishu.member }
  /** Saves as Notepad does, and waits for what dsh says of it. */
  function save(settings, line) {
    const seen = dsh.stderr.length
    writeFileSync(file, `\ufeff${JSON.stringify(settings, null, 2).replaceAll('\n', '\r\n')}`)
    return dsh.untilStderr(line, seen)
  }
  const broken = `{\n  "appId": "${feishu.appId}"\n  "owner": "${feishu.member}"\n}`
  mkdirSync(join(dsh.home, 'lark'))
  writeFileSync(file, broken)
  await world.restart()
  const chat = await openChat(world, { id: 'oc_member', user: feishu.member })

  await t.test('serves nobody while it is broken from the start, and connects once it is corrected', async () => {
    await dsh.untilStderr('nobody is served until settings.json is corrected')
    assert.deepEqual([(await feishu.status()).opened, readFileSync(file, 'utf8')], [0, broken])
    await save(good, CONNECTED)
  })

  await t.test('takes effect at once, names an unknown key, and keeps the last good values', async () => {
    await save({ ...good, pace: 'frugal', colour: 'red' }, /unknown keys.*colour/)
    await save({ ...good, pace: 'fast' }, /broken at “pace” \(line 4/)
    assert.match((await chat.command('/status')).text, /Pace\s+frugal/)
  })

  await t.test('can switch the link off and on', async () => {
    await save({ ...good, enabled: false }, 'switched off')
    await feishu.until(async () => (await feishu.status()).connections === 0)
    await save(good, CONNECTED)
  })

  await t.test('can name another owner, which ends the turn and the access of the one before', async () => {
    await world.model.script('handing over', { text: ['Working.', { gate: 'never' }] })
    const running = await chat.say('handing over')
    await chat.reply(running, message => answerOf(message) === 'Working.')
    await save({ ...good, owner: feishu.stranger, tint: 'green' }, 'tint')
    assert.match((await chat.finished(running)).text, /access was taken away/)
    await chat.say('/status')
    await chat.sees(/Access needed/)
    assert.match((await (await openChat(world, { user: feishu.stranger })).command('/doctor')).text, /✓ Owner/)
  })

  await t.test('is still followed, and logged, after a reload of the plugin', async () => {
    const log = () =>
      readFileSync(join(dsh.home, 'lark/logs/lark.log'), 'utf8').trim().split('\n').map(it => JSON.parse(it))
    const unloaded = until(() => log().at(-1).message === 'unloaded', 'the unload')
    await dsh.patchUntil([{ id: 'lark', disabled: true }], unloaded)
    const logged = log().length
    await dsh.patchUntil([], dsh.untilStderr(CONNECTED, dsh.stderr.length))
    await save({ ...good, shade: 'blue' }, 'shade')
    const lines = log().slice(logged).map(line => line.message)
    assert.deepEqual([lines[0], lines.filter(line => line.includes('shade')).length], ['loaded', 1])
  })
})
