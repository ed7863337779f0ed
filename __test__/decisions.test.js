import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, before, describe, test } from 'node:test'
import { startBrowser } from './support/browser.js'
import { bash, openChat, saidBy } from './support/chat.js'
import { startWorld } from './support/world.js'

const WIDER = { sandbox_permissions: 'danger-full-access', justification: 'The test says so' }
const AUDIT_REFUSAL = { code: 230028, times: Infinity }
const labels = card => card.card.buttons.map(button => button.label)
const mentions = card => card.live.filter(it => it.kind === 'mention').map(it => it.value)
const numberOf = card => card.text.match(/\/reject (\d+)/)[1]
const asking = (...questions) => ({
  name: 'ask_user_question',
  arguments: { questions: questions.map((question, index) => ({ id: `q${index}`, ...question })) },
})
const options = (...names) => names.map(label => ({ label }))
const COLOUR = { question: 'Which colour?', options: options('Red', 'Green') }

/** What the tests do in one world. Each prompt is also the name of the file that its command writes. */
function scenes(world) {
  const { model, workspace } = world
  const write = name => bash(`echo ran >> ${name}`, WIDER)
  const isOpen = message => /Or type|You can also|Decide in dsh/.test(message.text)
  const openCard = (chat, pattern, since = 0) =>
    chat.until(async () => (await chat.botMessages()).find(it => it.at > since && isOpen(it) && pattern.test(it.text)))
  return {
    write,
    openCard,
    runs: name => (existsSync(join(workspace, name)) ? readFileSync(join(workspace, name), 'utf8').length / 4 : 0),
    /** Starts a turn that makes this call, and gives the card that asks. */
    async start(chat, prompt, call = write(prompt), { shownIn = chat, ...extra } = {}) {
      await model.script(prompt, { tools: [call] }, 'Over.')
      const sent = await chat.say(prompt, extra)
      return { sent, card: await openCard(shownIn, call.name === 'bash' ? new RegExp(prompt) : /Question/, sent.at) }
    },
    closed: (chat, card, pattern) =>
      chat.until(async () => (await chat.botMessages()).find(it => it.id === card.id && pattern.test(it.text))),
    /** What the model was told by the tool. */
    result: async prompt =>
      saidBy('tool', await model.untilRequest(prompt, (_, index) => index === 1)).split('\n').at(-1),
  }
}

const web = await startWorld()
const base = await startWorld({ profile: 'base', feishu: { callbacks: [] } })
after(() => Promise.all([web.close(), base.close()]))

describe('in the web profile', async () => {
  const world = web
  const { feishu, model } = world
  const { write, openCard, runs, start, closed, result } = scenes(world)
  const home = await openChat(world, { id: 'oc_owner' })
  const admit = async (name, role) => {
    const user = await feishu.newUser(name)
    await home.command(`/invite ${role} <@${user}>`)
    return user
  }
  const invitedGroup = async kind => {
    const chat = await openChat(world, { kind })
    await chat.command('/invite group')
    return chat
  }

  describe('an approval', { concurrency: true }, () => {
    test('shows the command, waits, and is used once', async () => {
      const chat = await openChat(world)
      const { sent, card } = await start(chat, 'a-once')
      assert.match(card.text, /danger-full-access[^]*The test says so[^]*echo ran >> a-once[^]*workspace/)
      assert.deepEqual(labels(card), ['Allow once', 'Always allow', 'Reject'])
      await chat.reply(sent, it => /Waiting for approval/.test(it.text))
      assert.equal(runs('a-once'), 0)
      const { toast, action } = await feishu.click(card, 'Allow once')
      assert.equal(toast.type, 'success')
      await chat.finished(sent)
      assert.deepEqual(labels(await closed(chat, card, /echo ran >> a-once[^]*Allowed by Owner/)), [])

      const second = await start(chat, 'a-once')
      assert.match((await feishu.click(card, '', { action })).toast.content, /no longer open/)
      assert.match((await chat.command('/allow', { replyTo: card })).text, /No such request/)
      await feishu.click(second.card, 'Reject')
      await chat.finished(second.sent)
      await closed(chat, second.card, /Rejected by Owner/)
      assert.equal(runs('a-once'), 1)
    })

    test('is remembered by Always allow, for that command in that session', async () => {
      const chat = await openChat(world)
      const { sent, card } = await start(chat, 'a-always')
      await feishu.click(card, 'Always allow')
      await chat.finished(sent)
      await closed(chat, card, /Allowed for this session by Owner/)
      await chat.ask('a-always')
      assert.equal(runs('a-always'), 2)
      const other = await start(chat, 'a-other')
      await chat.command('/new')
      await closed(chat, other.card, /Expired/)
      await start(chat, 'a-always')
      await chat.command('/stop')
      assert.deepEqual([runs('a-always'), runs('a-other')], [2, 0])
    })

    test('expires with Stop, and then grants nothing', async () => {
      const chat = await openChat(world)
      const { sent, card } = await start(chat, 'a-stop')
      const [{ value }] = card.card.buttons
      await chat.command('/stop')
      assert.match((await chat.finished(sent)).text, /Stopped/)
      await closed(chat, card, /Expired/)
      assert.equal((await feishu.click(card, '', { action: { tag: 'button', value } })).toast.type, 'error')
      assert.equal(runs('a-stop'), 0)
    })

    test('can be typed when Lark refuses its card, but not by words or by an older message', async () => {
      const chat = await openChat(world)
      await feishu.fail({ chat: chat.id, body: 'Allow once', code: 230099, times: Infinity })
      const { sent, card } = await start(chat, 'a-typed')
      assert.equal(card.type, 'text')
      assert.match((await chat.command('/allow', { ageMs: 60_000 })).text, /No such request/)
      assert.match((await chat.command('/allow but carefully')).text, /Nothing was decided/)
      assert.match((await (await openChat(world)).command(`/allow ${numberOf(card)}`)).text, /No such request/)
      assert.equal(runs('a-typed'), 0)
      assert.match((await chat.command(`／Allow always ${numberOf(card)}`)).text, /Allowed for this session/)
      await chat.finished(sent)
      assert.equal(runs('a-typed'), 1)
    })

    test('goes on in further messages, with its buttons after the last line', async () => {
      const chat = await openChat(world)
      const lines = Array.from({ length: 1500 }, (_, index) => `: "line ${index} <at id=all></at> **构建**"`)
      const { sent, card } = await start(chat, 'a-long', bash([...lines, 'echo ran >> a-long'].join('\n'), WIDER))
      const pages = (await chat.botMessages()).filter(it => it.card?.title?.startsWith('Allow bash?'))
      assert.ok(pages.length > 2)
      assert.deepEqual(pages.flatMap(page => page.text.match(/^: "line.*/gm)), lines)
      assert.deepEqual(pages.filter(page => labels(page).length || mentions(page).length), [card])
      await feishu.click(card, 'Allow once')
      await chat.finished(sent)
      assert.equal(runs('a-long'), 1)
    })

    test('cannot be given for what the chat did not show', async () => {
      const unseen = async (prompt, command, fault) => {
        const chat = await openChat(world)
        if (fault) await feishu.fail({ chat: chat.id, ...fault })
        const { sent, card } = await start(chat, prompt, bash(`${command}; echo ran >> ${prompt}`, WIDER))
        // By number, since members' requests of other tests also wait in the owner's direct chats.
        const refusal = (await chat.command(`/allow ${numberOf(card)}`)).text
        await chat.command(`/reject ${numberOf(card)}`)
        await chat.finished(sent)
        assert.equal(runs(prompt), 0)
        return refusal
      }
      const lost = { body: 'first page', ...AUDIT_REFUSAL }
      assert.match(await unseen('a-masked', ': https://user:x$(true)@host'), /masked here as a secret/)
      const long = `: ${'x'.repeat(500)} first page ${'x'.repeat(30_000)}`
      assert.match(await unseen('a-lost', long, lost), /did not show/)
    })

    test('does not wait for the edit of its card', async () => {
      const chat = await openChat(world)
      const { sent, card } = await start(chat, 'a-hung')
      const hang = await feishu.fail({ method: 'PATCH', path: card.id, effect: 'hang' })
      await feishu.click(card, 'Allow once')
      await chat.finished(sent)
      await feishu.clearFaults(hang)
      assert.equal(runs('a-hung'), 1)
    })

    test('stays in its topic, names who may decide, and checks rights at the click', async () => {
      const [admin, chat] = [await admit('Admin', 'admin'), await invitedGroup('topic')]
      const { sent, card } = await start(chat, 'a-group')
      assert.equal(card.thread, sent.thread)
      assert.deepEqual(mentions(card), [feishu.owner])
      await home.command(`/remove <@${admin}>`)
      for (const from of [feishu.member, admin]) {
        assert.equal((await feishu.click(card, 'Allow once', { from })).toast.type, 'error')
      }
      assert.equal(runs('a-group'), 0)
      await chat.say('/allow', { replyTo: sent, inThread: true })
      await chat.finished(sent)
      assert.equal(runs('a-group'), 1)
    })

    test("goes from a member's direct chat to the admins", async () => {
      const direct = async name => {
        const user = await admit(name, 'user')
        return openChat(world, { user })
      }
      const [one, two] = [await direct('Member one'), await direct('Member two')]
      const first = await start(one, 'm-one', bash('echo ran >> m-one'), { shownIn: home })
      const second = await start(two, 'm-two', bash('echo ran >> m-two'), { shownIn: home })
      assert.match(first.card.text, /From Member one's direct chat/)
      assert.deepEqual(labels(first.card), ['Allow once', 'Reject'])
      await one.reply(first.sent, it => /Waiting for an admin/.test(it.text))
      assert.match((await home.command('/allow')).text, /Several requests/)
      assert.match((await home.command(`/allow always ${numberOf(first.card)}`)).text, /only be allowed once/)
      await one.command(`/allow ${numberOf(first.card)}`)
      await home.command('/reject', { replyTo: first.card })
      await feishu.click(second.card, 'Allow once')
      await Promise.all([one.finished(first.sent), two.finished(second.sent)])
      assert.deepEqual([runs('m-one'), runs('m-two')], [0, 1])
    })

    test('ends when the bot is removed from its group', async () => {
      const chat = await openChat(world, { kind: 'group' })
      await start(chat, 'a-removed')
      await feishu.acked(await feishu.removeBot(chat.id, feishu.owner))
      await feishu.acked(await feishu.addBot(chat.id, feishu.owner))
      assert.match((await chat.command('/allow')).text, /No such request/)
      await chat.until(async () => /Now\sIdle/.test((await chat.command('/status')).text))
      assert.equal(runs('a-removed'), 0)
    })
  })

  describe('a question', { concurrency: true }, () => {
    const answers = async prompt => JSON.parse(await result(prompt)).answers

    test('takes a button, a number or words', async () => {
      const chat = await openChat(world)
      for (const [prompt, answer, expected] of [
        ['q-button', card => feishu.click(card, 'Green'), { selected: ['Green'] }],
        ['q-number', () => chat.say('1'), { selected: ['Red'] }],
        ['q-words', card => chat.say('Teal, please', { replyTo: card }), { selected: [], custom: 'Teal, please' }],
      ]) {
        const { sent, card } = await start(chat, prompt, asking(COLOUR))
        await answer(card)
        assert.deepEqual(await answers(prompt), [{ id: 'q0', ...expected }])
        await closed(chat, card, new RegExp(`Answered by Owner.\\s+${expected.custom ?? expected.selected}`))
        await chat.finished(sent)
      }
    })

    test('takes a form, from the member who asked and from no other', async () => {
      const [user, other, chat] = [feishu.member, await feishu.newUser('Other member'), await invitedGroup('group')]
      const targets = { question: 'Which targets?', options: options('Linux', 'macOS', 'Windows'), multi_select: true }
      const three = asking(COLOUR, targets, { question: 'Anything else?' })
      const { card } = await start(chat, 'q-form', three, { from: user })
      assert.deepEqual(mentions(card), [user])
      const form = { chosen0: '1', chosen1: ['0', '2'], typed2: 'Be quick' }
      assert.match((await feishu.click(card, 'Send', { from: user })).toast.content, /something first/)
      assert.match((await feishu.click(card, 'Send', { from: other, form })).toast.content, /person who asked/)
      assert.match((await chat.command('q-unrelated', { from: other })).text, /Queued/)
      await feishu.click(card, 'Send', { from: user, form })
      assert.deepEqual(await answers('q-form'), [
        { id: 'q0', selected: ['Green'] },
        { id: 'q1', selected: ['Linux', 'Windows'] },
        { id: 'q2', selected: [], custom: 'Be quick' },
      ])
    })

    test('about a plan takes feedback or approval', async () => {
      const chat = await openChat(world)
      const propose = name => ({ tools: [{ name: 'exit_plan_mode', arguments: { plan: `# ${name}\n\n- Do **it**` } }] })
      await model.script('p-review', ...['First', 'Second', 'Third', 'Last'].map(propose), 'Over.')
      await chat.say('/plan p-review')
      await feishu.click(await openCard(chat, /First\s+Do it/), 'Send feedback', { form: { typed0: 'Add tests' } })
      await openCard(chat, /Second/)
      await chat.say('Approve')
      const third = await openCard(chat, /Third/)
      await feishu.click(third, 'Keep planning')
      await closed(chat, third, /Sent back for more planning by Owner/)
      const last = await openCard(chat, /Last/)
      await feishu.click(last, 'Approve')
      await closed(chat, last, /Approved by Owner/)
      const told = saidBy('tool', await model.untilRequest('p-review', (_, index) => index === 4))
      assert.match(told, /feedback: Add tests\n.*feedback: Approve\n.*keep planning.*\nPlan approved/)
    })
  })

  describe("with dsh's web UI open on the session", () => {
    let browser, page, chat
    const button = name => page.getByRole('button', { name, exact: true })
    before(async () => {
      browser = await startBrowser()
      chat = await invitedGroup('group')
      await model.script('w-hello', 'Hello.')
      await chat.ask('w-hello')
      page = await browser.openDsh(world.dsh)
      await page.getByRole('treeitem', { name: /Scripted session/ }).first().click()
      await page.getByText('w-hello').first().waitFor()
    })
    after(() => browser.close())

    test('an approval in the chat closes the prompt', async () => {
      const { sent, card } = await start(chat, 'w-chat')
      await button('Allow once').waitFor()
      await feishu.click(card, 'Allow once')
      await button('Allow once').waitFor({ state: 'detached' })
      await chat.finished(sent)
      assert.equal(runs('w-chat'), 1)
    })

    test('a verdict in the prompt closes the card', async () => {
      for (const [prompt, label, outcome, ran] of [
        ['w-allow', 'Allow once', /Allowed in dsh/, 1],
        ['w-reject', 'Reject', /Rejected in dsh/, 0],
      ]) {
        const { sent, card } = await start(chat, prompt)
        await button(label).click()
        assert.deepEqual(labels(await closed(chat, card, outcome)), [])
        await chat.finished(sent)
        assert.equal(runs(prompt), ran)
      }
    })

    test('a question is closed by either side', async () => {
      const green = page.getByRole('radio', { name: /Green/ })
      const first = await start(chat, 'w-ask', asking(COLOUR))
      await green.waitFor()
      await feishu.click(first.card, 'Red')
      await green.waitFor({ state: 'detached' })
      await chat.finished(first.sent)

      const second = await start(chat, 'w-again', asking(COLOUR))
      await green.click()
      await button('Submit').click()
      await closed(chat, second.card, /Answered in dsh.\s+Green/)
      assert.match(await result('w-again'), /"selected":\["Green"\]/)
      await chat.finished(second.sent)
    })

    test('a turn typed there keeps its prompt there', async () => {
      const known = (await chat.botMessages()).length
      await model.script('w-desk', { tools: [write('w-desk')] }, 'Done at the desk.')
      await page.getByRole('textbox').last().fill('w-desk')
      await page.keyboard.press('Enter')
      await button('Allow once').click()
      await page.getByText('Done at the desk.').waitFor()
      assert.equal(runs('w-desk'), 1)
      assert.equal((await chat.botMessages()).length, known)
    })

    test("a request of the plugin's own can be answered there too", async () => {
      const { sent, card } = await start(chat, 'w-own', bash('echo ran >> w-own'), { from: feishu.member })
      await page.locator('[data-question-key]').getByText('echo ran >> w-own').waitFor()
      await page.getByRole('radio', { name: /Allow once/ }).click()
      await button('Submit').click()
      await closed(chat, card, /Allowed in dsh/)
      await chat.finished(sent)
      assert.equal(runs('w-own'), 1)
    })
  })
})

describe('with no web UI and no card callback', () => {
  const world = base
  const { feishu, model, dsh } = world
  const { runs, start, closed, result } = scenes(world)

  test('typing decides and answers', async () => {
    const chat = await openChat(world)
    const { sent } = await start(chat, 'b-allow')
    await chat.say('/allow always')
    await chat.finished(sent)
    assert.equal(runs('b-allow'), 1)
    await start(chat, 'b-ask', asking(COLOUR))
    await chat.say('green')
    assert.match(await result('b-ask'), /"selected":\["Green"\]/)
  })

  test('a request that cannot be shown is rejected, not left waiting', async () => {
    const chat = await openChat(world)
    await feishu.fail({ chat: chat.id, body: '/reject', ...AUDIT_REFUSAL })
    await model.script('b-unseen', { tools: [bash('echo ran >> b-unseen', WIDER)] }, 'Over.')
    await chat.ask('b-unseen')
    assert.equal(runs('b-unseen'), 0)
  })

  test('a restart or a crash expires the cards and keeps the rules', async () => {
    const [chat, ruled] = [await openChat(world), await openChat(world)]
    const granted = await start(ruled, 'b-rule')
    await ruled.say('/allow always')
    await ruled.finished(granted.sent)
    const stopped = await start(chat, 'b-stop')
    await dsh.stop()
    await closed(chat, stopped.card, /Expired/)
    await world.restart()

    const crashed = await start(chat, 'b-crash')
    assert.match((await chat.command('/allow 999')).text, /No such request/)
    await dsh.kill()
    await world.restart()
    await closed(chat, crashed.card, /Expired/)
    assert.match((await chat.command(`/allow ${numberOf(crashed.card)}`)).text, /No such request/)
    await ruled.ask('b-rule')
    assert.deepEqual(['b-stop', 'b-crash', 'b-rule'].map(runs), [0, 0, 2])
  })
})
