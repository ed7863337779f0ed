// The controls of the simulator's scripted model. crates/sim/MODEL.md describes steps and records.
import { PATIENCE_MS, until } from './until.js'

/**
 * @typedef {object} ModelRequest
 * @property {'turn' | 'title' | 'compaction'} purpose
 * @property {string | null} script
 * @property {string | null} sessionId
 * @property {string} model
 * @property {{role: string, content: unknown}[]} messages
 * @property {string[]} tools
 * @property {number} receivedAt
 * @property {{kind: 'reasoning' | 'text' | 'tool', text: string, at: number}[]} deltas
 * @property {boolean} finished
 * @property {boolean} aborted
 */

/** @param {string} simulatorUrl */
export function connectModel(simulatorUrl) {
  const url = `${simulatorUrl}/model`

  /**
   * @param {string} path
   * @param {RequestInit} [init]
   */
  async function call(path, init) {
    const response = await fetch(url + path, { signal: AbortSignal.timeout(PATIENCE_MS), ...init }).catch(cause => {
      throw new Error(`No answer from the model to ${init?.method ?? 'GET'} ${path}`, { cause })
    })
    if (!response.ok) throw new Error(`The model refused ${path}: ${await response.text()}`)
    return response
  }

  /**
   * The requests of agents' turns, oldest first: all of them, or those that one script answered.
   * @param {string} [prompt]
   */
  async function requests(prompt) {
    return (await allRequests(prompt)).filter(request => request.purpose === 'turn')
  }

  /**
   * As `requests`, with those for titles and compaction.
   * @param {string} [prompt]
   * @returns {Promise<ModelRequest[]>}
   */
  async function allRequests(prompt) {
    return (await call(prompt === undefined ? '/requests' : `/requests?script=${encodeURIComponent(prompt)}`)).json()
  }

  return {
    url,
    requests,
    allRequests,

    /**
     * Answers user messages that contain `prompt` with these steps, one for each request. A string is a step of text.
     * @param {string} prompt
     * @param {...(string | object | (string | object)[])} steps
     */
    async script(prompt, ...steps) {
      const full = steps.flat().map(step => (typeof step === 'string' ? { text: step } : step))
      const headers = { 'content-type': 'application/json' }
      await call('/scripts', { method: 'POST', headers, body: JSON.stringify({ prompt, steps: full }) })
    },

    /** Waits until a reply has come to the gate. @param {string} gate */
    async reached(gate) {
      await call(`/gates/${encodeURIComponent(gate)}`)
    },

    /** Opens the gate for good. @param {string} gate */
    async release(gate) {
      await call(`/gates/${encodeURIComponent(gate)}`, { method: 'POST' })
    },

    /**
     * Waits for the first request that the script for `prompt` answered and that passes `test`.
     * @param {string} prompt
     * @param {(request: ModelRequest, index: number) => unknown} [test]
     */
    untilRequest(prompt, test = () => true) {
      return until(async () => (await requests(prompt)).find(test), `a model request for "${prompt}" with ${test}`)
    },
  }
}
