import type { LogEntry, Span } from './entry.ts';
import { NO_TIMESTAMP } from './segments/segment.ts';

/** Well within what an entry's header, and a Kafka batch's, can span. */
export const LONGEST_REMOVAL = 2 ** 30;
const NOTHING = Buffer.alloc(0);

/** Whether compaction has left the record at this index of an entry. */
export function survives({ kind, survivors }: LogEntry, index: number): boolean {
  if (!survivors) return kind !== 'removed';
  return ((survivors[index >>> 3] ?? 0) & (1 << (index & 7))) !== 0;
}

/** Nothing if all `count` records remain. */
export function survivorsOf(count: number, kept: readonly number[]): Uint8Array | undefined {
  if (kept.length === count) return undefined;
  const survivors = new Uint8Array(Math.ceil(count / 8));
  for (const index of kept) survivors[index >>> 3] = (survivors[index >>> 3] ?? 0) | (1 << (index & 7));
  return survivors;
}

/** As many as it takes to span these offsets. */
export function removalsOver({ firstOffset, endOffset }: Span, appendTime: number): LogEntry[] {
  const entries: LogEntry[] = [];
  for (let from = firstOffset; from < endOffset; from += LONGEST_REMOVAL)
    entries.push(
      removedEntry({ firstOffset: from, endOffset: Math.min(endOffset, from + LONGEST_REMOVAL) }, appendTime),
    );
  return entries;
}

/** An entry in the place of offsets that have no records. */
export function removedEntry({ firstOffset, endOffset }: Span, appendTime: number): LogEntry {
  return {
    firstOffset,
    endOffset,
    appendTime,
    bytesBefore: 0,
    kind: 'removed',
    format: 'pulsar',
    recordCount: 0,
    timestamp: NO_TIMESTAMP,
    producer: undefined,
    deliverAt: undefined,
    survivors: undefined,
    payload: NOTHING,
  };
}
