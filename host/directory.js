// From dsh 0.2.1 on, a session can move away from the directory in its header, as into a worktree.
import { isAbsolute, sep } from 'node:path'

/** @import { Context } from '@deepseek-ai/cordis' */
/** @import { Session } from '@deepseek-ai/dsh-session' */

/** @param {string} tool */
export const isSearch = tool => tool === 'grep' || tool === 'glob'

/** Where the session's tools work now. @param {Context} ctx @param {Session} session */
export const directoryOf = (ctx, session) => ctx.get('workingDirectory')?.get(session) ?? session.header.cwd

/**
 * A tool's path, put so that it names the same file when it is read from the header's directory.
 * Not `resolve`, which would take `..` away before links are followed.
 * @param {Context} ctx @param {Session} session @param {string} path
 */
export function anchored(ctx, session, path) {
  const directory = directoryOf(ctx, session)
  return directory === session.header.cwd || isAbsolute(path) ? path : `${directory}${sep}${path}`
}

/**
 * A call's arguments with their paths anchored.
 * @param {Context} ctx @param {Session} session @param {{name: string, arguments: any}} call
 */
export function anchoredArguments(ctx, session, call) {
  if (directoryOf(ctx, session) === session.header.cwd) return call.arguments
  const given = { ...call.arguments }
  if (isSearch(call.name)) given.path ??= '.'
  for (const key of ['file_path', 'path']) {
    if (typeof given[key] === 'string') given[key] = anchored(ctx, session, given[key])
  }
  return given
}
