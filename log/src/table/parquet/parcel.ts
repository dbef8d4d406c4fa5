import { asBuffer } from '@varve/runtime';
import { type Block, encodeEntries } from '../../block.ts';
import { type LogEntry, readEntry, storedBytesOf } from '../../entry.ts';

/** Entries on their way to or from a worker. */
export interface Parcel {
  readonly entries: Uint8Array;
  /** Each one's place in its segment as that was first written, which backlogs are measured by. */
  readonly bytesBefore: Float64Array;
}

export function parcelOf(entries: readonly LogEntry[]): Parcel {
  return {
    entries: encodeEntries(entries),
    bytesBefore: Float64Array.from(entries, (entry) => entry.bytesBefore),
  };
}

export function entriesIn({ entries, bytesBefore }: Parcel): LogEntry[] {
  const bytes = asBuffer(entries);
  let at = 0;
  return Array.from(bytesBefore, (place) => {
    const entry = readEntry(bytes, at, place - at);
    at += storedBytesOf(entry);
    return entry;
  });
}

/** @param greatestTimestamp that of its segment so far */
export function blockOf(parcel: Parcel, greatestTimestamp: number): Block {
  const entries = entriesIn(parcel);
  const [{ firstOffset }, { endOffset, appendTime }] = [entries[0], entries.at(-1)] as [LogEntry, LogEntry];
  return { entries, firstOffset, endOffset, appendTime, greatestTimestamp, bytes: parcel.entries.length };
}
