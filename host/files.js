// Files and pictures.

/** @type {import('./lifecycle.js').Seam} */
export function fileTools() {}
