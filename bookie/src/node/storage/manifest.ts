import type { KeyValueChange } from '@varve/runtime';
import { roundUpToBlock } from '../aligned-buffer.ts';
import { type IndexRecord, put } from '../index-store/index-store.ts';
import { keyOf, lastIdOf } from '../index-store/keys.ts';
import { LENGTH_BYTES } from './entry-log-format.ts';
import type { EntryRange } from './entry-range.ts';

/**
 * Whose entries one write put into one entry log. Compaction goes by these and the index rather than by the
 * log itself, so damage to the log cannot hide a live entry from it.
 */
export interface Manifest {
  readonly logId: number;
  readonly startOffset: number;
  readonly endOffset: number;
  /** The size of the entries alone. */
  readonly entryBytes: number;
  readonly ranges: readonly EntryRange[];
}

/** What the write added to its file, with lengths and padding. */
export function fileBytesOf({ startOffset, endOffset }: Manifest): number {
  return roundUpToBlock(endOffset + LENGTH_BYTES) - startOffset;
}

export function putManifest(manifest: Manifest): KeyValueChange {
  const numbers = [manifest.endOffset, manifest.entryBytes];
  for (const { ledgerId, firstEntryId, lastEntryId } of manifest.ranges) {
    numbers.push(ledgerId, firstEntryId, lastEntryId - firstEntryId);
  }
  return put(keyOf('manifest', manifest.logId, manifest.startOffset), numbers);
}

/** Undefined when the record is damaged. */
export function decodeManifest(logId: number, { key, fields }: IndexRecord): Manifest | undefined {
  if (!fields) return undefined;
  const endOffset = fields.next();
  const entryBytes = fields.next();
  const ranges: EntryRange[] = [];
  while (fields.hasMore) {
    const ledgerId = fields.next();
    const firstEntryId = fields.next();
    ranges.push({ ledgerId, firstEntryId, lastEntryId: firstEntryId + fields.next() });
  }
  return { logId, startOffset: lastIdOf(key), endOffset, entryBytes, ranges };
}
