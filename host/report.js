/**
 * One line for the person who runs dsh, whose own logger prints nothing.
 * @param {string} problem
 * @param {unknown} cause
 * @param {string} [remedy]
 */
export function report(problem, cause, remedy = '') {
  const [reason] = (cause instanceof Error ? cause.message : String(cause)).split('\n')
  process.stderr.write(`dsh-lark-rs: ${problem} (${reason}). ${remedy}\n`)
}
