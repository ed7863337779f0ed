import assert from 'node:assert/strict'
import { readdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { startBrowser } from './support/browser.js'
import { answerOf, openChat, saidBy } from './support/chat.js'
import { until } from './support/until.js'
import { CONNECTED, startWorld } from './support/world.js'

const ourLines = dsh => dsh.stderr.split('\n').filter(line => line.startsWith('dsh-lark-rs:'))
const metered = async feishu => (await feishu.calls()).filter(call => call.metered).map(call => call.endpoint)

function openFiles(pid) {
  const fds = `/proc/${pid}/fd`
  return readdirSync(fds).flatMap(fd => {
    try {
      return readlinkSync(join(fds, fd))
    } catch {
      return []
    }
  })
}

test('an installed plugin', async t => {
  const world = await startWorld()
  t.after(world.close)
  const { feishu, model, dsh } = world
  const chat = await openChat(world)
  await model.script('The code word is walnut', 'Remembered.')
  await model.script('What was the code word?', 'Walnut.')
  const first = await chat.say('The code word is walnut')
  await chat.finished(first)

  await t.test('keeps its database private', () => {
    assert.equal(statSync(join(dsh.home, 'lark/lark.db')).mode & 0o777, 0o600)
  })

  await t.test('continues the session after a restart, and does not run a redelivered message again', async () => {
    await world.restart()
    await feishu.acked(await feishu.redeliver(first.id))
    await chat.ask('What was the code word?')
    const [request] = await model.requests('What was the code word?')
    assert.equal(saidBy('user', request).match(/is walnut/g).length, 1)
    assert.match(saidBy('assistant', request), /Remembered\./)
    assert.ok(['bash', 'edit', 'read'].every(tool => request.tools.includes(tool)))
    assert.equal((await chat.botMessages()).length, 2)
  })

  await t.test('shows the session in the web UI under its workspace', async () => {
    const browser = await startBrowser()
    t.after(browser.close)
    const page = await browser.openDsh(dsh)
    await page.getByRole('treeitem', { name: /^workspace/ }).waitFor()
    await page.getByRole('treeitem', { name: /^Scripted session/ }).waitFor()
    assert.equal(await page.getByText('Ungrouped').count(), 0)
  })

  await t.test('leaves no card spinning, and no socket or file open, when it is unloaded', async () => {
    await model.script('keep going', { text: ['So far.', { fault: 'stall' }] })
    const sent = await chat.say('keep going')
    await chat.reply(sent, message => answerOf(message) === 'So far.')
    const card = await dsh.patchUntil([{ id: 'lark', disabled: true }], chat.finished(sent))
    assert.match(card.text, /So far\.[^]*Interrupted/)
    await feishu.until(async () => (await feishu.status()).connections === 0)
    if (process.platform === 'linux') {
      await until(() => !openFiles(dsh.pid).some(path => path.startsWith(join(dsh.home, 'lark'))), 'files to be closed')
    }

    await dsh.patchUntil([], dsh.untilStderr(CONNECTED, dsh.stderr.length))
    assert.equal(answerOf(await chat.ask('What was the code word?')), 'Walnut.')
  })
})

test('the base-only profile answers, with the app owner, its own workspace, and three calls when frugal', async t => {
  const env = { DSH_LARK_PACE: ' Frugal ', DSH_LARK_OWNER: undefined, DSH_LARK_WORKSPACE: undefined }
  const world = await startWorld({ profile: 'base', env })
  t.after(world.close)
  const { feishu, model, dsh } = world
  const chat = await openChat(world)
  const write = { name: 'write', arguments: { file_path: 'here.txt', content: 'here' } }
  await model.script('be thrifty', { tools: [write] }, { text: 'word '.repeat(50), pieceChars: 5, tokensPerSecond: 50 })
  const before = (await metered(feishu)).length
  assert.equal(answerOf(await chat.ask('be thrifty')), 'word '.repeat(50).trim())
  const spent = (await metered(feishu)).slice(before)
  assert.ok(spent.length <= 3, spent.join())
  assert.equal(readFileSync(join(dsh.env.HOME, 'dsh-lark-workspace/here.txt'), 'utf8'), 'here')
})

describe('dsh still boots, and one line says what to mend,', { concurrency: 2 }, () => {
  /** Boots with a fault, and checks that the web UI is served and that the line is the only one. */
  async function bootsWith(t, env, line, prepare) {
    const world = await startWorld({ env, ready: line, start: false })
    t.after(world.close)
    await prepare?.(world)
    await world.restart()
    assert.equal((await fetch(world.dsh.url)).status, 200)
    assert.equal(ourLines(world.dsh).length, 1, world.dsh.stderr)
    return world
  }

  test('with no credentials', t => bootsWith(t, { DSH_LARK_APP_SECRET: undefined }, /no Lark app.*DSH_LARK_APP_SECRET/))

  test('with wrong credentials', async t => {
    const wrongSecret = { DSH_LARK_APP_SECRET: 'not-the-secret' }
    const { dsh } = await bootsWith(t, wrongSecret, /refused this app.*DSH_LARK_APP_SECRET/)
    assert.doesNotMatch(dsh.stderr, /not-the-secret/)
  })

  test('with no network, and connects when it is back', async t => {
    const { feishu, dsh } = await bootsWith(t, {}, /cannot reach Lark.*HTTPS_PROXY/, world => world.feishu.outage(true))
    await feishu.outage(false)
    await dsh.untilStderr(CONNECTED)
  })

  test('with an addon that does not load', t =>
    bootsWith(t, {}, /native addon did not load.*Install/, ({ dsh }) => {
      const native = join(dsh.pluginDir, 'native')
      for (const addon of readdirSync(native).filter(name => name.endsWith('.node'))) {
        rmSync(join(native, addon))
        writeFileSync(join(native, addon), 'not a library')
      }
    }))
})
