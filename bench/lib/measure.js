export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2
}

/**
 * Measures each contender `repeats` times and gives `{contender: {figure: median}}`. They take turns, and each round
 * starts with the next one, so that a noisy minute hits them alike.
 */
export async function interleaved(names, repeats, measure) {
  const samples = Object.fromEntries(names.map(name => [name, []]))
  for (let round = 0; round < repeats; round++) {
    for (let place = 0; place < names.length; place++) {
      const name = names[(round + place) % names.length]
      const sample = await measure(name)
      samples[name].push(sample)
      const figures = Object.entries(sample).map(([figure, value]) => `${figure}=${value.toFixed(1)}`)
      console.error(`  ${round + 1}/${repeats} ${name}: ${figures.join(' ')}`)
    }
  }
  const medians = runs => Object.fromEntries(Object.keys(runs[0]).map(key => [key, median(runs.map(run => run[key]))]))
  return Object.fromEntries(names.map(name => [name, medians(samples[name])]))
}

/** Epoch milliseconds, as the simulator counts them. */
export const now = () => performance.timeOrigin + performance.now()

export async function timed(action) {
  const start = performance.now()
  await action()
  return performance.now() - start
}

/** For runs that take half a minute each. */
export const fewer = repeats => Math.ceil(repeats / 2)
