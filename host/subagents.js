// The `opencode` provider.

/** @type {import('./lifecycle.js').Seam} */
export function subagentProvider() {}
