/** The numbers from `from` up to `to`, as text. */
export function numbers(from, to) {
  return Array.from({ length: to - from }, (_, index) => String(from + index));
}

export function sortedValuesOf(records) {
  return records.map(({ value }) => String(value)).sort((a, b) => a - b);
}
