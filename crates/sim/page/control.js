/**
 * Calls the simulator's control API.
 * @param {string} operation
 * @param {object} [input]
 * @returns {Promise<any>}
 */
export async function control(operation, input = {}) {
  const headers = { 'content-type': 'application/json' }
  const response = await fetch(`/sim/${operation}`, { method: 'POST', headers, body: JSON.stringify(input) })
  if (!response.ok) throw new Error(await response.text())
  return response.json()
}
