import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { createDsh } from './support/dsh.js'
import { cliPath, runCli } from './support/cli.js'
import { until } from './support/until.js'
import { CONNECTED, startWorld } from './support/world.js'

test('the command line', async t => {
  const world = await startWorld({ profile: 'base', start: false, opencode: true })
  t.after(world.close)
  const { feishu, dsh } = world
  const state = join(dsh.home, 'lark')
  const cli = (line, env) => runCli(dsh, line.split(' '), env)
  const status = async () => JSON.parse((await cli('status --json')).stdout)

  /** Only one run needs opencode, which is slow to start. */
  async function doctor(env) {
    const { code, stdout } = await cli('doctor --json', { PATH: join(process.execPath, '..'), ...env })
    const { checks } = JSON.parse(stdout)
    for (const { id, verdict, fix } of checks) assert.equal(Boolean(fix?.zh), /warning|failed/.test(verdict), id)
    const failed = checks.filter(it => it.verdict === 'failed').map(it => it.id)
    assert.equal(code, failed.length > 0 ? 1 : 0)
    for (const mine of [feishu.appId, feishu.appSecret, feishu.owner, dsh.dir, '127.0.0.1', 'hunter']) {
      assert.ok(!stdout.includes(mine), `${mine} in ${stdout}`)
    }
    return { failed, ...Object.fromEntries(checks.map(it => [it.id, `${it.verdict}: ${it.detail.en}`])) }
  }

  await t.test('has help, a version, and an exit code for wrong usage', async () => {
    const { version } = JSON.parse(readFileSync(join(dsh.pluginDir, 'package.json'), 'utf8'))
    assert.deepEqual(await cli('--version'), { code: 0, stdout: `dsh-lark-rs ${version}\n`, stderr: '' })
    assert.match((await cli('--help')).stdout, /doctor[^]*status[^]*logs[^]*--json/)
    const { code, stderr } = await cli('docter')
    assert.deepEqual([code, stderr.includes("'doctor'")], [2, true])
  })

  await t.test('works before dsh has ever run, and creates nothing', async () => {
    const { code, stdout } = await cli('doctor')
    assert.equal(code, 0, stdout)
    assert.match(stdout, /✓ Credentials[^]*! Connection: dsh is not running\n {2}→ Start dsh[^]*✓ opencode: \d/)
    const down = await cli('status', { LANG: 'zh_CN.UTF-8' })
    assert.deepEqual([down.code, down.stdout.split('\n')[0]], [1, '连接：dsh 未运行'])
    assert.match((await cli('logs')).stderr, /nothing has been logged/)
    assert.deepEqual([existsSync(state), (await feishu.status()).opened], [false, 0])
  })

  await t.test('names what is wrong on this machine, and gives nothing private away', async () => {
    writeFileSync(join(dsh.home, '.env'), '# DSH_OLD=1\r\nexport DSH_LARK_APP_SECRET=hunter2\r\n')
    const env = {
      DSH_LARK_APP_SECRET: 'hunter-secret',
      DSH_LARK_WORKSPACE: join(dsh.dir, 'gone'),
      DEEPSEEK_API_KEY: '',
    }
    const found = await doctor(env)
    rmSync(join(dsh.home, '.env'))
    assert.deepEqual(found.failed, ['credentials', 'workspace', 'dotenv'])
    assert.match(found.dotenv, /\$DSH_HOME sets DSH_LARK_APP_SECRET$/)
    assert.match(found.model, /^warning: DEEPSEEK_API_KEY/)
    assert.match(found.opencode, /^warning: not installed/)
  })

  await t.test('blames a proxy that does not let it through', async () => {
    await feishu.outage(true)
    const found = await doctor({ ALL_PROXY: feishu.url.replace('//', '//owner:hunter2@') })
    await feishu.outage(false)
    assert.deepEqual(found.failed, ['credentials', 'proxy'])
  })

  await t.test('sees a running dsh', async () => {
    await world.restart()
    await until(async () => (await cli('status')).code === 0, 'status to succeed')
    const { link, pid, calls } = await status()
    assert.deepEqual([link.state, pid, calls.budget], ['connected', dsh.pid, 10_000])
    const found = await doctor()
    assert.deepEqual([found.failed, found.socket, found.rivals], [[], 'passed: connected', 'passed: none'])
  })

  await t.test('only warns of the rights that nothing but comments on documents needs', async () => {
    const { scopes, events } = await feishu.configure({})
    const without = names => names.filter(it => !it.includes('comment'))
    await feishu.configure({ scopes: without(scopes), events: without(events) })
    const found = await doctor()
    await feishu.configure({ scopes, events })
    assert.deepEqual(found.failed, [])
    assert.match(found.scopes, /^warning: comments on documents.*comment:read, .*comment:create, .*comment_add_v1$/)
  })

  await t.test('names missing rights, a second connection, a broken file and a spent quota', async () => {
    const elsewhere = await createDsh({ profile: 'base' })
    t.after(elsewhere.close)
    await elsewhere.start({ ...dsh.env, DSH_HOME: elsewhere.home })
    await elsewhere.untilStderr(CONNECTED)
    const { scopes } = await feishu.configure({})
    await feishu.configure({ scopes: scopes.filter(it => it !== 'im:resource'), events: [], callbacks: [] })
    writeFileSync(join(state, 'settings.json'), '{"monthlyBudget": "hunter2"}')
    const found = await doctor()
    await elsewhere.close()
    rmSync(join(state, 'settings.json'))
    assert.deepEqual(found.failed, ['settings', 'scopes', 'callback', 'rivals'])
    assert.match(found.scopes, /missing: im:resource, im\.message\.receive_v1/)
    assert.match(found.settings, /monthlyBudget.*line 1/)
    await feishu.configure({ quota: 0 })
    assert.match((await doctor()).quota, /^failed/)
  })

  await t.test('knows that a killed dsh is down, and adds no file and loses no data', async () => {
    await dsh.kill()
    const before = readdirSync(state)
    const { link, pid, calls } = await status()
    assert.deepEqual([link.state, pid, calls.used > 0], ['down', null, true])
    assert.deepEqual(readdirSync(state).filter(name => !before.includes(name)), [])
    assert.deepEqual((await status()).calls, calls)
  })

  await t.test('adds no file after a clean stop either', async () => {
    await feishu.configure({ quota: null })
    await world.restart()
    await dsh.stop()
    const before = readdirSync(state)
    assert.ok((await status()).calls.used > 0)
    assert.deepEqual(readdirSync(state), before)
  })

  await t.test('shows the log, and follows it across a rotation', async () => {
    assert.match((await cli('logs')).stdout, /^\d{4}-\S+Z info {2}connected as /m)
    assert.equal(JSON.parse((await cli('logs --json -n 1')).stdout).message, 'unloaded')
    const follower = spawn(cliPath(dsh), ['logs', '-f', '-n', '1'], { env: dsh.env })
    t.after(() => follower.kill())
    let shown = ''
    follower.stdout.on('data', text => (shown += text))
    await until(() => shown, 'the last line')
    const log = join(state, 'logs/lark.log')
    appendFileSync(log, 'before\n')
    renameSync(log, join(state, 'logs/lark.1.log'))
    appendFileSync(log, `${JSON.stringify({ time: 'now', level: 'warn', message: 'after\x1b[2J' })}\n`)
    await until(() => shown.includes('after'), 'the new file')
    assert.deepEqual(shown.split('\n').slice(1), ['before', 'now warn  after [2J', ''])
  })
})
