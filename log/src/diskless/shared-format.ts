import { crc32c, FormatError } from '@varve/runtime';
import { type LogEntry, type NewEntry, placedEntry, readEntry, storedBytesOf, writeEntry } from '../entry.ts';
import type { Slice } from './opening.ts';

// A shared object is this, and then each share's entries, with zeros for their offsets and times. Its commit has the
// rest: where each share lies, its checksum, and the format's version.
const HEADER = Buffer.from('VARVESHARED1');
export const SHARED_HEADER_BYTES = HEADER.length;

/** @param entryBytes of them all, as stored */
export function encodeShared(
  shares: readonly (readonly NewEntry[])[],
  entryBytes: number,
): { bytes: Buffer; checksums: number[] } {
  const bytes = Buffer.allocUnsafeSlow(SHARED_HEADER_BYTES + entryBytes);
  let at = HEADER.copy(bytes);
  const checksums = shares.map((entries) => {
    const start = at;
    for (const entry of entries) {
      writeEntry(bytes, at, entry, 0, 0);
      at += storedBytesOf(entry);
    }
    return crc32c(bytes.subarray(start, at));
  });
  return { bytes, checksums };
}

/** The entries of a slice that counted, in their places. Their payloads share memory with `bytes`. */
export function decodeSlice(slice: Slice, bytes: Buffer, bytesBefore: number): LogEntry[] {
  const { startByte, endByte, appendTime, skipped } = slice;
  if (bytes.length !== endByte - startByte || crc32c(bytes) !== slice.checksum)
    throw new FormatError('MALFORMED', `bytes ${startByte} to ${endByte - 1} fail their checksum`);
  const entries: LogEntry[] = [];
  let [firstOffset, skippedCount] = [slice.firstOffset, 0];
  for (let at = 0, index = 0; at < bytes.length; index++) {
    const stored = readEntry(bytes, at, 0);
    if (skipped[skippedCount] === index) {
      skippedCount++;
    } else {
      entries.push(
        placedEntry(stored, stored.payload, { firstOffset, appendTime, bytesBefore: bytesBefore + at }),
      );
      firstOffset += stored.recordCount;
    }
    at += storedBytesOf(stored);
  }
  return entries;
}
