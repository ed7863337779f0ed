// dsh's stored sessions, models and commands.

/** @type {import('./lifecycle.js').Seam} */
export function storedSessions() {}
