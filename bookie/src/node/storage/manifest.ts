import type { KeyValueChange } from '@varve/runtime';
import { type IndexRecord, put } from '../index-store/index-store.ts';
import { keyOf, lastIdOf } from '../index-store/keys.ts';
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
