// dsh's approvals and questions.

/** @type {import('./lifecycle.js').Seam} */
export function decisions() {}
