/** The first index in [low, high) where `reached` holds, or `high`. Once true, it must stay true. */
export function firstIndex(low: number, high: number, reached: (index: number) => boolean): number {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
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
