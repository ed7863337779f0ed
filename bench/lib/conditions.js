export const ROUND_TRIP_MS = 40

/** The cheapest tool there is, so that what we add to a call stands out. */
export const CHEAP_TOOL = { name: 'todo_write', arguments: { todos: [{ content: 'Measure', status: 'completed' }] } }
