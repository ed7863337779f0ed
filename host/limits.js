// Members' limits, enforced at the tool call.

/** @type {import('./lifecycle.js').Seam} */
export function toolLimits() {}
