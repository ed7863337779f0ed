// People with a role, each with a direct chat of their own.
import { openChat } from './chat.js'

/** `role` is `user` or `admin`, as in `/invite`; without one the person is a stranger. */
export async function newPerson(world, name, role) {
  const id = await world.feishu.newUser(name)
  const chat = await openChat(world, { user: id })
  if (role) await (await openChat(world)).command(`/invite ${role} ${id}`)
  return { id, chat }
}

export async function invitedGroup(world) {
  const group = await openChat(world, { kind: 'group', name: 'Backend' })
  await group.command('/invite group')
  return group
}
