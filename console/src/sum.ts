export function sumOf<T>(items: readonly T[], amountOf: (item: T) => number | undefined): number {
  return items.reduce((sum, item) => sum + (amountOf(item) ?? 0), 0);
}
