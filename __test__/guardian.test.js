import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { test } from 'node:test'
import { answerOf, bash, isFinished, openChat, saidBy } from './support/chat.js'
import { atExitOrSooner } from './support/cleanup.js'
import { cliPath, runCli } from './support/cli.js'
import { spawnDsh } from './support/dsh-process.js'
import { newPerson } from './support/people.js'
import { procFile, startedBy } from './support/processes.js'
import { PATIENCE_MS, until } from './support/until.js'
import { CONNECTED, startWorld } from './support/world.js'

/** Adds a bundle to a profile, as `dsh plugin add` leaves one. */
function addPlugin(profileDir, name, source) {
  const dir = join(profileDir, 'node_modules', name)
  mkdirSync(dir)
  const bundle = { name, type: 'module', main: 'index.js', dsh: { bundle: { patch: './patch.yml' } } }
  writeFileSync(join(dir, 'package.json'), JSON.stringify(bundle))
  writeFileSync(join(dir, 'patch.yml'), JSON.stringify([{ insert: [{ id: name, name }] }]))
  writeFileSync(join(dir, 'index.js'), source)
  const manifest = JSON.parse(readFileSync(join(profileDir, 'package.json'), 'utf8'))
  manifest.dependencies[name] = '1.0.0'
  manifest.dsh.profile.bundles.push(name)
  writeFileSync(join(profileDir, 'package.json'), JSON.stringify(manifest))
}

function startGuardian([program, ...args], env) {
  const child = spawn(program, args, { env, detached: true, stdio: ['ignore', 'ignore', 'pipe'] })
  const exited = once(child, 'exit')
  const kill = atExitOrSooner(() => child.kill('SIGKILL'))
  let unread = ''
  child.stderr.setEncoding('utf8').on('data', text => (unread += text))
  return {
    /** Waits for a line, and reads up to it. */
    async says(line) {
      const what = () => `"${line}" from the guardian, after:\n${unread}`
      await until(() => unread.includes(line), what)
      unread = unread.slice(unread.indexOf(line) + line.length)
    },
    /** As Ctrl-C does, to its whole group. */
    interrupt: () => (process.kill(-child.pid, 'SIGINT'), exited),
    kill: () => (kill(), exited),
  }
}

const isAlive = pid => procFile(pid, 'cmdline') !== ''

test('the guardian', async t => {
  const world = await startWorld({ profile: 'base', env: { DSH_NOTE: 'plain', GITHUB_PAT: 'oddly-named-secret' } })
  const { feishu, model, dsh } = world
  const profileDir = join(dsh.home, 'profiles/base')
  const state = join(dsh.home, 'lark/guardian')
  const foreground = () => startGuardian([cliPath(dsh), 'guardian', 'run'], { ...dsh.env, DSH_NOTE: undefined })
  writeFileSync(join(dsh.home, '.env'), 'OTHER_API_KEY="kept in a file" # for another provider\n')
  let guardian = foreground()
  const endRestarted = []
  let restarted
  t.after(async () => {
    await guardian.kill()
    for (const end of endRestarted) end()
    await world.close()
  })

  const owner = await openChat(world, { id: 'oc_owner' })
  const member = await newPerson(world, 'Member', 'user')
  const replyLike = (sent, pattern) => owner.reply(sent, it => pattern.test(it.text), PATIENCE_MS)
  const command = async (line, pattern) => (await replyLike(await owner.say(line), pattern)).text
  const crashNotices = async () => (await owner.botMessages()).filter(it => /dsh has crashed/.test(it.text))
  const cli = (line, env) => runCli(dsh, line.split(' '), env)

  const isSleeper = pid => procFile(pid, 'cmdline') === 'sleep\x00600\0'
  const untilSleeping = () => until(() => startedBy(dsh).find(isSleeper), 'the command')

  async function restartBy(line) {
    const sent = await owner.say(line)
    const pid = Number((await replyLike(sent, /process \d+/)).text.match(/process (\d+)/)[1])
    endRestarted.push(atExitOrSooner(() => startedBy(dsh).includes(String(pid)) && process.kill(pid, 'SIGKILL')))
    return { pid, outcome: (await replyLike(sent, /dsh is back|did not start/)).text }
  }

  await t.test('is silent while dsh runs, and a second dsh names the first', async () => {
    await guardian.says('watching')
    const second = spawnDsh({ profile: 'base', cwd: dsh.dir, env: dsh.env })
    await second.untilOutput('stderr', `held by process ${dsh.pid} `)
    await second.stop('SIGTERM')
    await command('/restart', /dsh is running.*watching, in the foreground/)
    assert.equal((await feishu.status()).opened, 1)
    assert.match((await cli('guardian run')).stderr, /already running: process \d+/)
    assert.equal((await cli('guardian run --profile ../web')).code, 2)
  })

  await t.test('knows how dsh was started, but none of its secrets', () => {
    const record = readFileSync(join(state, 'launch.json'), 'utf8')
    assert.deepEqual(JSON.parse(record).arguments, ['--profile', 'base'])
    for (const secret of [feishu.appSecret, 'scripted-model-key', 'oddly-named']) assert.ok(!record.includes(secret))
  })

  await t.test('says nothing of a deliberate stop, and loses no message when it hands back', async () => {
    await dsh.stop()
    await guardian.says(CONNECTED)
    const recalled = await owner.say('never mind')
    await replyLike(recalled, /is kept/)
    await command('/status', /stopped[^]*Kept messages\s+1/)
    await feishu.recall(recalled)
    await replyLike(recalled, /Recalled/)
    await command('/new', /was not run/)
    const late = await owner.say('/status', { ageMs: 11 * 60_000 })
    await feishu.click(await replyLike(late, /Sent 11 min ago/), 'Run')
    await replyLike(late, /Kept messages\s+0/)
    assert.deepEqual(await crashNotices(), [])
    assert.match((await cli('status')).stdout, /the guardian stands in/)

    // Before the handover, in the gap between the two connections, and after it.
    await model.script('errand', 'Run.')
    const chat = await openChat(world, { kind: 'group' })
    const sent = [await chat.say('errand 1')]
    await chat.reply(sent[0], it => /is kept/.test(it.text))
    await dsh.start()
    let most = 0
    await until(async () => {
      const { connections } = await feishu.status()
      most = Math.max(most, connections)
      if (connections === 0 && sent.length === 1) sent.push(await chat.say('errand 2'))
      return dsh.stderr.includes(CONNECTED)
    }, 'the handover')
    sent.push(await chat.say('errand 3'))
    for (const message of sent) assert.equal(answerOf(await chat.finished(message)), 'Run.')
    assert.deepEqual([most, (await model.requests()).length], [1, sent.length])
    assert.doesNotMatch(dsh.stderr, /standing by/)
  })

  await t.test('tells the owner of a crash once', async () => {
    await dsh.kill()
    await owner.sees(/dsh has crashed/)
    await guardian.kill()
    guardian = foreground()
    await guardian.says(CONNECTED)
    await command('/status', /crashed/)
    assert.equal((await crashNotices()).length, 1)
  })

  await t.test('serves its commands to admins only', async () => {
    for (const line of ['/restart', '/safemode', '/status']) {
      assert.match((await member.chat.command(line)).text, /Only an admin/)
    }
    assert.ok(!existsSync(join(state, 'dsh.log')))
  })

  const trigger = join(dsh.dir, 'trigger')
  let kept, membersKept
  await t.test('shows why a broken plugin stops the boot', async () => {
    addPlugin(profileDir, 'broken-plugin', `export function apply() { throw new Error('the widget is missing') }`)
    const fragile = `import { existsSync } from 'node:fs'
      const look = async () => { if (existsSync(${JSON.stringify(trigger)})) throw new Error('the gasket blew') }
      export function apply() { setInterval(look, 100).unref() }`
    addPlugin(profileDir, 'fragile-plugin', fragile)
    await model.script('water the plants', 'Watered.')
    kept = await owner.say('water the plants')
    const { opened } = await feishu.status()
    assert.match((await restartBy('/restart')).outcome, /did not start[^]*broken-plugin[^]*the widget is missing/)
    assert.equal((await feishu.status()).opened, opened, 'a dsh that fails its boot never takes the connection')
  })

  await t.test('runs a task in safe mode, in the broken profile and with no shell between', async () => {
    await command('/safemode', /Safe mode is on/)
    await model.script('feed the cat', 'Fed.')
    membersKept = await member.chat.say('feed the cat')
    await member.chat.reply(membersKept, it => /is kept/.test(it.text))
    const prompt = '--help "$(touch injected)" `touch injected`; look'
    const answer = 'It is **broken-plugin**, not kept in a file.'
    await model.script('; look', { tools: [bash('echo seen > note.txt')] }, answer)
    const card = await owner.finished(await owner.say(prompt), PATIENCE_MS)
    assert.equal(answerOf(card), 'It is broken-plugin, not ••••••.')
    const asked = saidBy('user', (await model.requests('; look'))[0])
    assert.ok(asked.includes(prompt) && asked.includes('the widget is missing'), asked)
    assert.deepEqual(['note.txt', 'injected'].map(name => existsSync(join(profileDir, name))), [true, false])
  })

  await t.test('remembers the last exchange, and Stop ends the task with its commands', async () => {
    await model.script('take your time', { tools: [bash('exec sleep 600', { timeoutMs: 600_000 })] })
    const sent = await owner.say('take your time')
    assert.match(saidBy('user', await model.untilRequest('take your time')), /You answered: It is \*\*broken/)
    const sleeper = await untilSleeping()
    await command('and another thing', /one task at a time/)
    await feishu.click(await replyLike(sent, /Working in safe mode/), 'Stop')
    assert.match((await owner.reply(sent, isFinished)).card.texts.status, /^Stopped/)
    await until(() => !isAlive(sleeper), 'the command to end')
  })

  await t.test('takes a task with it when it is killed, and ends that card afterwards', async () => {
    const sent = await owner.say('take your time again')
    const sleeper = await untilSleeping()
    await replyLike(sent, /Working in safe mode/)
    await guardian.kill()
    await until(() => !isAlive(sleeper), 'the command to end')
    guardian = foreground()
    assert.match((await owner.finished(sent)).text, /The guardian stopped during this task/)
    await guardian.says(CONNECTED)
  })

  await t.test('disables the plugin, starts dsh, and the kept message is answered', async () => {
    await command('/safemode disable dsh-lark-rs', /could not answer/)
    await command('/safemode disable broken-plugin', /is disabled/)
    await command('/safemode plugins', /enabled\s+fragile-plugin\s+disabled\s+broken-plugin/)
    const { pid, outcome } = await restartBy('/safemode exit')
    assert.match(outcome, /dsh is back/)
    assert.equal(answerOf(await owner.finished(kept)), 'Watered.')
    assert.equal(answerOf(await member.chat.finished(membersKept)), 'Fed.')
    assert.ok(procFile(pid, 'environ').includes('DSH_NOTE=plain'))
    await guardian.interrupt()
    await command('/restart', /dsh is running/)
    restarted = pid
  })

  const tools = join(dsh.dir, 'tools')
  const units = join(dsh.env.HOME, '.config/systemd/user')
  const service = (line, env) => cli(`guardian ${line}`, { PATH: tools + delimiter + dsh.env.PATH, ...env })
  const systemctl = script => writeFileSync(join(tools, 'systemctl'), `#!/bin/sh\n${script}\n`, { mode: 0o755 })

  await t.test('is not installed without stored secrets, or without a service manager', async () => {
    mkdirSync(tools)
    systemctl('echo "no bus" >&2; exit 1')
    const { code, stderr } = await service('install')
    assert.equal(code, 1)
    assert.match(stderr, /only in the environment: DSH_LARK_APP_SECRET, DEEPSEEK_API_KEY.*\.credentials\.yaml/)
    const stored = `DSH_LARK_APP_SECRET: ${feishu.appSecret}\nDEEPSEEK_API_KEY: scripted-model-key\n`
    writeFileSync(join(dsh.home, '.credentials.yaml'), stored, { mode: 0o600 })
    assert.match((await service('install')).stderr, /no bus/)
    assert.deepEqual(readdirSync(units), [])
  })

  await t.test('is installed apart from the profile, and names the error that ends dsh', async () => {
    systemctl('echo "$@" >> "$0.calls"')
    const roots = join(dsh.dir, 'roots.pem')
    writeFileSync(roots, '')
    assert.equal((await service('install --profile base', { NODE_EXTRA_CA_CERTS: roots })).code, 0)
    assert.match(readFileSync(join(state, 'program/start.js'), 'utf8'), /"NODE_EXTRA_CA_CERTS":"[^"]*roots\.pem"/)
    const [name] = readdirSync(units)
    const unit = readFileSync(join(units, name), 'utf8')
    assert.ok(!(unit + readFileSync(join(state, 'program/start.js'))).includes(feishu.appSecret))
    const { checks } = JSON.parse((await cli('doctor --json', { PATH: join(process.execPath, '..') })).stdout)
    assert.equal(checks.find(it => it.id === 'guardian').detail.en, 'installed, but not running')

    renameSync(dsh.pluginDir, `${dsh.pluginDir}.away`)
    guardian = startGuardian(unit.match(/^ExecStart="(.*)"$/m)[1].split('" "'), { HOME: dsh.env.HOME })
    await guardian.says('watching')
    renameSync(`${dsh.pluginDir}.away`, dsh.pluginDir)
    assert.deepEqual(await service('status'), { code: 0, stdout: 'Guardian: installed and watching\n', stderr: '' })
    writeFileSync(trigger, '')
    await owner.sees(/dsh has crashed[^]*the gasket blew/)
    await until(() => !isAlive(restarted), 'dsh to end')
    rmSync(trigger)

    assert.equal((await service('uninstall')).code, 0)
    assert.deepEqual([readdirSync(units), existsSync(join(state, 'program'))], [[], false])
    const id = name.replace('.service', '')
    const calls = `--user daemon-reload\n--user enable --now ${id}\n--user disable --now ${id}\n`
    assert.equal(readFileSync(join(tools, 'systemctl.calls'), 'utf8'), calls)
  })
})
