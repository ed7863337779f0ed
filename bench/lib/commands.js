import { setTimeout as sleep } from 'node:timers/promises'

/** Just under the 120 messages a minute that count as a flood. */
export const PAUSE_MS = 510

/**
 * From the simulator sending a command to it receiving the reply that counts.
 * @param expected a pattern for that reply's text, or a test of the message
 */
export async function commandMs(chat, command, expected) {
  await sleep(PAUSE_MS)
  const sent = await chat.say(command)
  const test = expected instanceof RegExp ? reply => expected.test(reply.text) : expected
  return (await chat.reply(sent, test)).at - sent.at
}
