import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'

/** Calls dsh as its web UI does. */
export async function callWeb(dsh, method, payload) {
  const body = JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload })
  const headers = { 'content-type': 'application/json' }
  const { result } = await (await fetch(new URL(`/api/${method}`, dsh.url), { method: 'POST', headers, body })).json()
  assert.ok(result.ok, JSON.stringify(result))
  return result.value
}
