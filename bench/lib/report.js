export function table(header, rows) {
  return [header, header.map(() => '---'), ...rows].map(cells => `| ${cells.join(' | ')} |`).join('\n')
}

export function amount(value, unit) {
  return `${Number(value.toFixed(Math.abs(value) < 100 ? 1 : 0))} ${unit}`.trim()
}

export function withRatio(value, base, unit) {
  return `${amount(value, unit)} (${(value / base).toFixed(2)}×)`
}

/** A column for each of `{name: heading}`, and a row for each `[figure, label, unit]`. */
export function figureTable(columns, figures, results) {
  const names = Object.keys(columns)
  const row = ([figure, label, unit]) => [label, ...names.map(name => amount(results[name][figure], unit))]
  return table(['', ...Object.values(columns)], figures.map(row))
}

/** Each target is `[name, value, limit, unit]`, and is met if the value is at most the limit. */
export function targetTable(targets) {
  const row = ([name, value, limit, unit]) => [
    name,
    amount(value, unit),
    amount(limit, unit),
    value <= limit ? 'met' : '**missed**',
  ]
  return table(['Target', 'Measured', 'Limit', 'Result'], targets.map(row))
}
