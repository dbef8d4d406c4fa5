import { type ByteRange, KiB, MiB } from '@varve/runtime';
import { inObjectOrder, type Opening } from './opening.ts';

const MAX_GROUP_BYTES = 48 * MiB;
/** A segment costs a write and a few reads, which are priced as this many reads. */
const READS_PER_SEGMENT = 15;
/** Reads this large cost less work than merging small segments later does. */
const WORTHWHILE_READ_BYTES = 256 * KiB;

/** Openings to be filed together, with one request to each object for all their slices there. */
export interface FilingGroup {
  /** Where each ended when the ranges were worked out. */
  readonly ends: ReadonlyMap<Opening, number>;
  /** By key. None for an opening that is too large to hold in memory. */
  readonly ranges: ReadonlyMap<string, ByteRange>;
}

export function filingGroupsOf(openings: readonly Opening[], maxBytes = MAX_GROUP_BYTES): FilingGroup[] {
  const groups: FilingGroup[] = [];
  let current: { ends: Map<Opening, number>; ranges: Map<string, ByteRange>; bytes: number } | undefined;
  for (const opening of openings.toSorted(inObjectOrder)) {
    if (opening.bytes > maxBytes) {
      groups.push({ ends: new Map([[opening, opening.endOffset]]), ranges: new Map() });
      continue;
    }
    if (!current || current.bytes + growthOf(current.ranges, opening) > maxBytes) {
      current = { ends: new Map(), ranges: new Map(), bytes: 0 };
      groups.push(current);
    }
    current.bytes += growthOf(current.ranges, opening);
    current.ends.set(opening, opening.endOffset);
    for (const { object, startByte, endByte } of opening.slices)
      current.ranges.set(object.key, {
        start: current.ranges.get(object.key)?.start ?? startByte,
        end: endByte,
      });
  }
  return groups;
}

/**
 * The longer filing waits, the fewer segments it writes, but the more groups there are to read each object. This is true
 * once those further reads cost as much as the segments do.
 */
export function isCheapestToFile(openings: readonly Opening[]): boolean {
  const readsOf = ({ ends, ranges }: FilingGroup): number =>
    ranges.size || [...ends.keys()].reduce((sum, { slices }) => sum + slices.length, 0);
  const reads = filingGroupsOf(openings).reduce((sum, group) => sum + readsOf(group), 0);
  const objects = new Set(openings.flatMap(({ slices }) => slices.map(({ object }) => object)));
  const bytes = openings.reduce((sum, opening) => sum + opening.bytes, 0);
  return reads - objects.size >= READS_PER_SEGMENT * openings.length && bytes / reads < WORTHWHILE_READ_BYTES;
}

/** A range also takes in whatever lies between its slices. */
function growthOf(ranges: ReadonlyMap<string, ByteRange>, { slices }: Opening): number {
  return slices.reduce(
    (sum, { object, startByte, endByte }) => sum + endByte - (ranges.get(object.key)?.end ?? startByte),
    0,
  );
}
