// What Linux's /proc says about processes.
import { readdirSync, readFileSync } from 'node:fs'

/** Empty if the process has gone. */
export function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8')
  } catch {
    return ''
  }
}

/** A world's opencode processes and their commands, orphans included: all that inherited its dsh's own home. */
export function startedBy(dsh) {
  const isOurs = pid => procFile(pid, 'environ').split('\0').includes(`HOME=${dsh.env.HOME}`)
  return readdirSync('/proc').filter(pid => /^\d+$/.test(pid) && Number(pid) !== dsh.pid && isOurs(pid))
}
