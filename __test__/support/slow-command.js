// Another plugin's commands: /slow ends when /hurry is sent, and /stuck never does.
export const inject = ['commands']

export function apply(ctx) {
  const { promise, resolve } = Promise.withResolvers()
  const register = (name, handler) =>
    ctx.effect(() => ctx.commands.register({ name, description: 'For tests', handler }))
  register('slow', () => promise)
  register('stuck', () => new Promise(() => {}))
  register('hurry', () => {
    resolve({ kind: 'success', text: 'Finished <b>late</b>' })
    return { kind: 'success' }
  })
}
