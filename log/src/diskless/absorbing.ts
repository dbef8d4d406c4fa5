import { KiB, MiB } from '@varve/runtime';
import { firstAppendTimeOf } from '../compaction/groups.ts';
import type { LogSettings } from '../log-settings.ts';
import type { Head } from '../segments/index-records.ts';
import { objectCopyOf, type Segment } from '../segments/segment.ts';
import { type Slice, sizeOfAll } from './opening.ts';

const MAX_MERGED_BYTES = 64 * MiB;
/** Rewriting this much costs less than listing one more segment does. */
const TINY_BYTES = 256 * KiB;
const SEVERAL = 8;
/** A segment is deleted whole, so none may hold much of what retention keeps. */
const SHARE_OF_RETENTION = 1 / 8;

/**
 * The last segments, which a new one is to take in, so that a partition does not get a segment for every filing. Small ones
 * wait until there are several, so that a byte is rewritten only a few times.
 */
export function absorbable(head: Head, slices: readonly Slice[], settings: LogSettings): Segment[] {
  const { segmentBytes, segmentMs, retentionBytes, retentionMs, compaction, table } = settings;
  // The evictor, the compactor and the table may have plans for the segments as they are.
  const isSettled = (head.tier?.localOffset ?? 0) >= head.endOffset && !compaction.byPolicy && !table;
  if (!isSettled) return [];
  const lowestOffset = Math.max(
    head.compacted?.goalOffset ?? 0,
    head.compacted?.endOffset ?? 0,
    head.recent.findLast((segment) => objectCopyOf(segment)?.parquet)?.endOffset ?? 0,
    head.gaps?.at(-1)?.endOffset ?? 0,
  );
  const maxBytes = Math.min(MAX_MERGED_BYTES, segmentBytes, retentionBytes * SHARE_OF_RETENTION);
  const earliestTime =
    (slices.at(-1)?.appendTime ?? 0) - Math.min(segmentMs, retentionMs * SHARE_OF_RETENTION);
  const small: Segment[] = [];
  let bytes = sizeOfAll(slices);
  for (const segment of head.recent.toReversed()) {
    const fits = segment.bytes < maxBytes / 4 && bytes + segment.bytes <= maxBytes;
    if (!fits || segment.firstOffset < lowestOffset || firstAppendTimeOf(segment) <= earliestTime) break;
    small.unshift(segment);
    bytes += segment.bytes;
  }
  if (small.length >= SEVERAL || bytes >= maxBytes / 2) return small;
  return small.slice(small.findLastIndex((segment) => segment.bytes > TINY_BYTES) + 1);
}
