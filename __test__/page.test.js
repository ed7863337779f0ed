// The settings page in Chromium, against the real dsh and opencode. The tests follow one user, and so run in order.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { connect } from 'node:net'
import { delimiter, join } from 'node:path'
import { after, before, describe, test } from 'node:test'
import { startBrowser } from './support/browser.js'
import { answerOf, bash, openChat } from './support/chat.js'
import { calls, delegates, toolResults } from './support/delegation.js'
import { atDesk, DESK } from './support/desk.js'
import { callPage, NOTHING_FIXED, readTopics, routeUrl } from './support/page.js'
import { until } from './support/until.js'
import { startWorld } from './support/world.js'

const MARKUP = '<img src=x onerror=alert(1)>'
let world, feishu, model, dsh, workspace, browser, page, chat

before(async () => {
  const env = { ...NOTHING_FIXED, DSH_LARK_PACE: 'balanced' }
  ;[world, browser] = await Promise.all([
    startWorld({ env, opencode: true, patch: [DESK], start: false }),
    startBrowser(),
  ])
  ;({ feishu, model, dsh, workspace } = world)
  // Keeps the guardian's install away from this machine's own service manager.
  writeFileSync(join(dsh.dir, 'systemctl'), '#!/bin/sh\n', { mode: 0o755 })
  await dsh.start({ PATH: dsh.dir + delimiter + dsh.env.PATH })
  page = await openSettings()
})
after(() => Promise.all([browser?.close(), world?.close()]))

const button = (name, within = page) => within.getByRole('button', { name, exact: true })
const field = (label, within = page) => within.getByLabel(label, { exact: true })
const row = text => page.locator('.lark-row', { hasText: text })
const sees = (text, within = page) => within.locator('.lark').getByText(text).first().waitFor()
const saved = () => JSON.parse(readFileSync(join(dsh.home, 'lark/settings.json'), 'utf8'))
const change = values => callPage(dsh, 'change_settings', { values })

async function go(...names) {
  for (const name of names) await button(name, page.getByRole('dialog')).click()
}

async function openSettings() {
  const tab = await browser.openDsh(dsh)
  await button('Settings', tab).click()
  await button('Feishu / Lark', tab).click()
  return tab
}

async function submit(label, text, tab = page) {
  await field(label, tab).fill(text)
  await field(label, tab).press('Enter')
}

async function save(label, text, tab = page) {
  await submit(label, text, tab)
  await button('Save', tab.locator('form', { has: field(label, tab) })).waitFor({ state: 'detached' })
}

describe('Feishu / Lark', () => {
  test('goes from an empty home through a scan to a first answer', async () => {
    const link = () => page.getByRole('link', { name: 'Or open the link' }).getAttribute('href')
    await save('Workspace', workspace)
    await go('Show the code')
    await feishu.scan(await link(), { verdict: 'expire' })
    await sees('The code has expired.')
    await go('Show a new code')
    await page.getByRole('img', { name: 'QR code' }).waitFor()
    await feishu.scan(await link())
    await sees(/^Connected$/)
    await sees(/owned by Owner/)

    chat = await openChat(world, { id: 'oc_owner' })
    await model.script('hello there', 'Hello, owner.')
    assert.equal(answerOf(await chat.ask('hello there')), 'Hello, owner.')
    await page.locator('.lark-bar').waitFor()
  })

  test('refuses a value beside its field, keeps the other drafts, and shows what the environment fixes', async () => {
    await field('Monthly budget').fill('5000')
    await submit('Workspace', 'relative')
    assert.match(await row('Workspace').getByRole('alert').innerText(), /must be an absolute path/)
    assert.deepEqual([await field('Workspace').inputValue(), saved().workspace], ['relative', workspace])
    await field('Monthly budget').press('Enter')
    await sees('/ 5,000')
    await field('Workspace').fill(workspace)
    await page.getByRole('switch').press('Space')
    await page.getByRole('switch', { checked: true }).waitFor()
    assert.equal(saved().watch, true)
    await change({ watch: false })
    await sees('Fixed by DSH_LARK_PACE')
    assert.equal(await field('Pace').isDisabled(), true)
  })

  test('two tabs do not overwrite each other', async () => {
    const other = await openSettings()
    await field('Monthly budget', other).fill('7000')
    await save('Monthly budget', '6000')
    await field('Model', other).selectOption({ index: 1 })
    await until(() => saved().model, 'the model')
    await sees('Saved value: 6000', other)
    await field('Monthly budget', other).press('Enter')
    await sees('was changed elsewhere', other)
    assert.equal(saved().monthlyBudget, 6000)
    await field('Monthly budget', other).press('Enter')
    await until(async () => (await field('Monthly budget').inputValue()) === '7000', 'the first tab to follow')
    await other.close()
  })

  test('admits a stranger, whose name stays text', async () => {
    const user = await feishu.newUser(MARKUP)
    const guest = await openChat(world, { user })
    await guest.say('let me in')
    await sees(MARKUP)
    await go('Admit', 'Access', 'Make admin')
    await row(MARKUP).getByText('Admin ·').waitFor()
    assert.equal(answerOf(await guest.ask('hello there')), 'Hello, owner.')
    assert.equal(await page.locator('.lark img').count(), 0)
  })

  test('stops a conversation, and audits it', async () => {
    await model.script('go on for ever', { text: ['Going', { fault: 'stall' }] })
    const sent = await chat.say('go on for ever')
    await go('Conversations', 'Stop')
    assert.match((await chat.finished(sent)).card.texts.status, /^Stopped/)
    await go('Audit log')
    await sees('At dsh · stop')
    await row('Owner · message').getByText('Direct chat with Owner').first().waitFor()
  })

  test('shows a page of the audit log from its top', async () => {
    for (let round = 0; round < 100; round++) await change({ watchAfterSeconds: 100 + round })
    await row('· stop').waitFor({ state: 'detached' })
    await go('Older')
    await sees('Page 2')
    // The number changes before the rows do, and a row that has just been replaced has no box.
    const first = page.locator('.lark-dense .lark-row').first()
    assert.ok((await until(() => first.boundingBox(), 'the first row')).y > 0)
  })

  test("answers a chat's approval and question", async () => {
    const wider = { sandbox_permissions: 'danger-full-access', justification: 'It needs more.' }
    const questions = [{ id: 'colour', question: 'Which colour?', options: [{ label: 'Red' }, { label: 'Blue' }] }]
    const steps = [{ tools: [bash('touch approved # \u202e', wider)] }, calls('ask_user_question', { questions })]
    await model.script('ask me twice', steps, 'Thanks.')
    const sent = await chat.say('ask me twice')
    await sees('touch approved # ⟨U+202E⟩')
    await sees('From: Direct chat with Owner')
    await go('Allow once')
    await page.locator('.lark').getByRole('radio', { name: 'Blue' }).check()
    await go('Send')
    await chat.finished(sent)
    assert.ok(existsSync(join(workspace, 'approved')))
    assert.match(await toolResults(model, 'ask me twice'), /Blue/)
  })

  test('installs and removes the guardian', { skip: process.platform !== 'linux' && 'needs systemd' }, async () => {
    await go('Overview', 'Install')
    assert.match(await row('Guardian').getByRole('alert').innerText(), /only in the environment: DEEPSEEK_API_KEY/)
    appendFileSync(join(dsh.home, '.credentials.yaml'), `DEEPSEEK_API_KEY: ${dsh.env.DEEPSEEK_API_KEY}\n`)
    await go('Install')
    await sees('installed, but not running')
    await go('Uninstall')
    await sees('not installed')
  })

  test('takes a typed app in place of a removed one, and only with the right secret', async () => {
    await page.getByText(`App ${feishu.appId}`).click()
    await go('Remove', 'Yes, remove it')
    await sees('Set up your bot')
    await page.getByText('Use an existing app').click()
    await field('App ID').fill(feishu.appId)
    await submit('App Secret', 'mistyped')
    assert.match(await row('App Secret').first().getByRole('alert').innerText(), /does not accept/)
    await submit('App Secret', feishu.appSecret)
    await sees(/^Connected$/)
  })

  test('runs the doctor, disconnects and reconnects', async () => {
    await go('Doctor', 'Run the doctor')
    await row('Credentials').getByText('Passed').waitFor()
    await go('Disconnect')
    await sees(/^Disconnected$/)
    await feishu.until(async () => (await feishu.status()).connections === 0)
    await go('Reconnect')
    await sees(/^Connected$/)
  })
})

describe('OpenCode', () => {
  test('lists and tests models, and the next run uses a changed one', async () => {
    await go('OpenCode', 'Health check')
    await sees(/opencode [\d.]+ is ready · scripted\/main/)
    await go('Refresh list')
    await page.locator('datalist option[value="scripted/small"]').first().waitFor({ state: 'attached' })
    await save('Model', 'scripted/missing')
    await go('Test model')
    await sees('Refresh the list, and choose a model from it.')
    await save('Model', 'scripted/small')

    await model.script('name your model', 'Named.')
    await atDesk(dsh, 'delegate', { task: 'name your model', directory: workspace })
    assert.equal((await model.requests('name your model')).at(-1).model, 'small')
  })

  test('shows a run, cancels it, and finds runs in the history', async () => {
    await model.script('dawdle', { text: ['Hm', { fault: 'stall' }] })
    const run = atDesk(dsh, 'delegate', { task: `dawdle ${MARKUP}`, directory: workspace })
    await sees('opencode is writing…')
    await go('Cancel', 'History')
    await run
    await row(MARKUP).getByText('Cancelled').waitFor()
    await page.getByRole('searchbox').fill('your model')
    await row(MARKUP).waitFor({ state: 'detached' })
    await row('name your model').click()
    await sees(/^cd \S+ && opencode --session ses_\w+$/)
  })

  test('neither the app secret nor a variable of opencode reaches the browser', async () => {
    await go('Process')
    await field('Name').fill('PROVIDER_KEY')
    await submit('Value', 'a-private-value')
    await sees('PROVIDER_KEY')
    const topics = await readTopics(dsh, ['link', 'scan', 'settings', 'access', 'audit'])
    const sent = JSON.stringify([topics, await change({ 'opencode.idleSeconds': 500 })])
    assert.deepEqual([sent.includes('a-private-value'), sent.includes(feishu.appSecret)], [false, false])
    assert.deepEqual(saved().opencode.env, { PROVIDER_KEY: 'a-private-value' })
    await go('Remove')
    await until(() => !saved().opencode.env.PROVIDER_KEY, 'its removal')
  })

  test("a request after its parent's turn is a notice outside the settings, and is answered there", async () => {
    await page.keyboard.press('Escape')
    await model.script(
      'start a side job',
      delegates('work on the side', { run_in_background: true }),
      'Started.',
      'Seen.',
    )
    await model.script('work on the side', { ...calls('shell', { command: 'touch later' }), gate: 'late' }, 'Done.')
    await atDesk(dsh, 'say', { text: 'start a side job', directory: workspace })
    await model.release('late')
    const notice = page.getByRole('complementary', { name: 'opencode is waiting for you' })
    await notice.getByText('touch later').waitFor()
    assert.equal(existsSync(join(workspace, 'later')), false)
    await button('Always allow', notice).waitFor()
    await button('Allow once', notice).click()
    await until(() => existsSync(join(workspace, 'later')), 'the command')
    await notice.waitFor({ state: 'detached' })
    assert.deepEqual(await page.pageErrors(), [])
  })
})

test('words the audit log and a failure of opencode in Chinese', async () => {
  const tab = await browser.openDsh(dsh, { locale: 'zh-CN' })
  for (const name of ['设置', '飞书 / Lark', '审计日志']) await button(name, tab).click()
  await sees('本机用户 · 断开连接', tab)
  const titles = await tab.locator('.lark-dense .lark-text > :first-child').allInnerTexts()
  assert.deepEqual(titles.filter(title => !/ · \p{Script=Han}/u.test(title)), [])

  await change({ 'opencode.model': 'scripted/missing' })
  await button('OpenCode', tab).click()
  await until(async () => (await field('模型', tab).inputValue()) === 'scripted/missing', 'the model')
  await button('测试模型', tab).click()
  await sees(/^该模型不可用。.*\s原始信息：.*scripted\/missing/, tab)
  await tab.close()
})

test("an error in a section leaves dsh's UI standing", async () => {
  const headers = { 'content-type': 'text/event-stream' }
  await page.route('**/.dsh-lark-rs/events*', route => route.fulfill({ headers, body: 'event: access\ndata: {}\n\n' }))
  await button('Settings').click()
  await go('Feishu / Lark')
  await sees('This section ran into an error.')
  await go('OpenCode')
  await sees('Any agent can hand a task')
  await page.close()
})

describe('the routes', () => {
  async function status(route, { body, headers, method = body ? 'POST' : 'GET' } = {}) {
    const options = { method, headers: { 'content-type': 'application/json', ...headers }, agent: false }
    const [response] = await once(
      request(routeUrl(dsh, route), options)
        .on('error', () => {})
        .end(body),
      'response',
    )
    response.destroy()
    return response.statusCode
  }

  test('refuse a foreign Host or Origin and a cross-site request on any path', async () => {
    const foreign = [{ host: 'site.example' }, { origin: 'http://site.example' }, { 'sec-fetch-site': 'cross-site' }]
    for (const headers of foreign) {
      const tries = [['events'], [''], ['no/such/path'], ['disconnect', 'null']]
      for (const [route, body] of tries) assert.equal(await status(route, { headers, body }), 403, route)
    }
    assert.equal(saved().enabled, true)
    assert.equal(await status('events', { headers: { origin: new URL(dsh.url).origin } }), 200)
  })

  test('refuse what is not a call of modest size', async () => {
    assert.equal(await status('disconnect'), 404)
    assert.equal(await status('unheard_of', { body: 'null' }), 404)
    assert.equal(await status('disconnect', { body: 'null', headers: { 'content-type': 'text/plain' } }), 415)
    assert.equal(await status('change_settings', { body: '['.repeat(10_000) }), 400)
    assert.equal(await status('stop', { body: JSON.stringify('x'.repeat(300_000)) }), 413)
  })

  test('replay what a reader has missed, and nothing else', async () => {
    const subscribe = ['link', 'scan', 'settings']
    const lastEventId = String(Math.max(...Object.values(await readTopics(dsh, subscribe)).map(({ id }) => id)))
    await change({ monthlyBudget: 8000 })
    const missed = await readTopics(dsh, ['settings'], { subscribe, lastEventId })
    assert.deepEqual([Object.keys(missed), missed.settings.value.values.monthlyBudget], [['settings'], 8000])
  })

  test('drop a reader that does not read, and go on serving the others', async () => {
    const { host, hostname, port } = new URL(dsh.url)
    const stalled = connect(port, hostname)
      .pause()
      .on('error', () => {})
    stalled.write(`GET /.dsh-lark-rs/events?topics=settings HTTP/1.1\r\nHost: ${host}\r\n\r\n`)
    let round = 0
    await until(async () => {
      await change({ 'opencode.args': [String(++round), 'x'.repeat(250_000)] })
      // Only a write tells a socket that is not read that the other end has closed.
      stalled.write('\r\n')
      return stalled.destroyed
    }, 'the reader to be dropped')
    const { settings } = await readTopics(dsh, ['settings'])
    assert.equal(settings.value.values.opencode.args[0], String(round))
  })
})
