// One chat with the bot, as a person sees it.

const FOOTER = /^(Done|Stopped|Interrupted|Postponed|Failed)\b/

/** Whether a message is the last card of a turn that has ended. */
export const isFinished = message => FOOTER.test(message.card?.texts.status ?? '')

const byElementId = ([a], [b]) => a.localeCompare(b, 'en', { numeric: true })

/** The answer that some cards show, without what stands around it. */
export const answerOf = (...messages) =>
  messages
    .flatMap(message => Object.entries(message.card?.texts ?? {}).toSorted(byElementId))
    .filter(([id]) => id.startsWith('answer'))
    .map(([, text]) => text)
    .join('\n\n')

/** The text of a recorded model request's messages from one role. */
export const saidBy = (role, request) =>
  request.messages
    .filter(message => message.role === role)
    .map(({ content }) => (typeof content === 'string' ? content : JSON.stringify(content)))
    .join('\n')

export const bash = (command, extra) => ({ name: 'bash', arguments: { command, description: 'Run it', ...extra } })

/** A new chat, or the one with `options.id`. `options` are those of `feishu.newChat`. */
export async function openChat({ feishu }, options = {}) {
  const id = options.id ?? (await feishu.newChat(options))
  const inGroup = ['group', 'topic'].includes(options.kind)
  const until = (test, timeout) => feishu.until(test, { chat: id, timeout })
  const chat = {
    id,
    until,
    botMessages: () => feishu.botMessages(id),
    say: (text, extra) => feishu.say(text, { chat: id, from: options.user, atBot: inGroup, ...extra }),
    /** In a thread, Lark names only the root as what a message replies to. */
    repliesTo: async ({ id: replyTo, thread, at }) =>
      (await chat.botMessages()).filter(it => (thread ? it.thread === thread && it.at > at : it.replyTo === replyTo)),
    /** The first reply to `sent` that passes `test`. */
    reply: (sent, test = () => true, timeout) => until(async () => (await chat.repliesTo(sent)).find(test), timeout),
    /** The first bot message whose visible text matches. */
    sees: pattern => until(async () => (await chat.botMessages()).find(message => pattern.test(message.text))),
    finished: (sent, timeout) => chat.reply(sent, isFinished, timeout),
    /** Sends a prompt and gives its finished card. */
    ask: async (text, extra) => chat.finished(await chat.say(text, extra)),
    /** Sends a command and gives its reply. */
    command: async (text, extra) => chat.reply(await chat.say(text, extra)),
    /** The part of its session's id that `/status` shows. */
    shortSessionId: async () => (await chat.command('/status')).text.match(/Session\s.* · (\w{8})/)[1],
  }
  return chat
}
