import { type Compacted, type Head, type Losses, NOT_COMPACTED } from './index-records.ts';
import type { Segment } from './segment.ts';

const NEVER = Number.POSITIVE_INFINITY;

/** What a reader needs of either of a partition's lists. */
export interface SegmentList {
  readonly head: Losses & Pick<Head, 'source'>;
  /** The first closed segment that ends after `offset`. */
  segmentAt(offset: number): Promise<Segment | undefined>;
  /** The first closed segment with a record at or after `timestamp`. */
  segmentReaching(timestamp: number): Promise<Segment | undefined>;
}

/** The compacted list, as of one state of the partition's record. */
export function compactedList(head: Compacted): SegmentList {
  return {
    head,
    segmentAt: async (offset) => head.segments.find(({ endOffset }) => endOffset > offset),
    segmentReaching: async (time) => head.segments.find(({ greatestTimestamp }) => greatestTimestamp >= time),
  };
}

/** The raw list, whose head has the other. */
type Index = SegmentList & { readonly head: { readonly compacted?: Compacted | undefined } };

export interface ListedSegment {
  readonly segment: Segment;
  readonly isCompacted: boolean;
}

export function listOf(index: Index, { isCompacted }: Pick<ListedSegment, 'isCompacted'>): SegmentList {
  return isCompacted ? compactedList(index.head.compacted ?? NOT_COMPACTED) : index;
}

/**
 * Some of the closed segments of both lists that end after `offset`, in the order of their ends.
 * @param isEnough is asked of those taken so far
 */
export async function segmentsOfBoth(
  index: Index,
  offset: number,
  isEnough: (taken: readonly Segment[]) => boolean,
): Promise<{ listed: ListedSegment[]; nextOffset?: number }> {
  const compacted = (index.head.compacted?.segments ?? []).filter(({ endOffset }) => endOffset > offset);
  const listed: ListedSegment[] = [];
  const taken: Segment[] = [];
  for (let raw = await index.segmentAt(offset); ; ) {
    const isCompacted = (compacted[0]?.endOffset ?? NEVER) < (raw?.endOffset ?? NEVER);
    const segment = isCompacted ? compacted.shift() : raw;
    if (!segment) return { listed };
    const nextOffset = taken.at(-1)?.endOffset ?? NEVER;
    if (segment.endOffset > nextOffset && isEnough(taken)) return { listed, nextOffset };
    listed.push({ segment, isCompacted });
    taken.push(segment);
    if (!isCompacted) raw = await index.segmentAt(segment.endOffset);
  }
}
