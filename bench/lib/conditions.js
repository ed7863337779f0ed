export const ROUND_TRIP_MS = 40
