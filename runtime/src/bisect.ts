/** The first index in [low, high) where `reached` holds, or `high`. Once true, it must stay true. */
export function firstIndex(low: number, high: number, reached: (index: number) => boolean): number {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The index of the first item that has `reached`, or the length. All later items must have too. */
export function firstIndexWhere<T>(items: readonly T[], reached: (item: T) => boolean): number {
  return firstIndex(0, items.length, (index) => reached(items[index] as T));
}

/** `firstIndex` where each look costs a read. It may stop up to `slack` short of the answer. */
export async function firstIndexByReading(
  low: number,
  high: number,
  reached: (index: number) => Promise<boolean>,
  slack = 0,
): Promise<number> {
  while (high - low > slack) {
    const middle = Math.floor((low + high) / 2);
    if (await reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
