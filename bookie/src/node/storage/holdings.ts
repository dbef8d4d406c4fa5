import type { EntryIndex } from './entry-index.ts';
import { type EntryRange, overlay } from './entry-range.ts';

/** One answer looks at about this many entries and pages, so it has no more runs than that. */
const HOLDINGS_EFFORT = 16 * 1024;

export interface Holdings {
  /** In rising order, and no two touch. */
  readonly runs: [first: number, last: number][];
  /** The runs speak for the ids up to this one. Ask again from the next for the rest. */
  readonly through: number;
}

interface Held {
  readonly entryId: number;
}

/** `cached` is what the write caches held of the range before the index was looked at, as for a read. */
export async function holdingsOf(
  index: EntryIndex,
  range: EntryRange,
  cached: readonly Held[],
): Promise<Holdings> {
  let through = cached[HOLDINGS_EFFORT]?.entryId ?? range.lastEntryId;
  const flushed: Held[] = [];
  let effort = 0;
  for await (const page of index.pages({ ...range, lastEntryId: through })) {
    for (const location of page.locations) if (!location.damaged) flushed.push(location);
    effort += 1 + page.locations.length;
    if (effort < HOLDINGS_EFFORT) continue;
    through = Math.min(through, page.lastEntryId);
    break;
  }

  const runs: Holdings['runs'] = [];
  for (const { entryId } of overlay(flushed, cached)) {
    if (entryId < range.firstEntryId || entryId > through) continue;
    const run = runs.at(-1);
    if (run?.[1] === entryId - 1) run[1] = entryId;
    else runs.push([entryId, entryId]);
  }
  return { runs, through };
}
