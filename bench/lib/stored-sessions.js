// A dsh plugin that stores `config.count` titled sessions in `config.cwd`.
import { randomUUID } from 'node:crypto'

export const inject = ['sessions', 'sessionTitle', 'sessionPersistence']

export function apply(ctx, { count, cwd }) {
  async function store() {
    for (let number = 0; number < count; number++) {
      const session = ctx.sessions.create(`session-${randomUUID()}`, { meta: { cwd } })
      ctx.sessionTitle.rename(session, `Stored task ${number}`)
      await ctx.sessions.flush(session)
    }
  }
  store().then(
    () => console.error('stored-sessions: done'),
    error => console.error('stored-sessions: failed', error),
  )
}
