// dsh's approvals and questions.

/** @type {import('./lifecycle.js').Seam} */
export function decisions() {}

const MAX_ANCESTORS = 64

/**
 * Names the session that asks for a decision, and the one that a person is looking at.
 * @param {import('@deepseek-ai/cordis').Context} ctx
 * @param {import('@deepseek-ai/dsh-session').Session} session
 * @param {string} [call]
 * @returns {import('../types/Asker.js').Asker}
 */
export function askerOf(ctx, session, call) {
  let root = session.header.id
  /** @type {typeof session.header | undefined} */
  let header = session.header
  for (let depth = 0; depth < MAX_ANCESTORS && header?.origin === 'subagent' && header.parentSession; depth++) {
    root = header.parentSession
    header = ctx.get('sessions')?.get(root)?.header
  }
  return { session: session.header.id, root, call: call ?? null }
}
