import { FormatError, readInt64, writeInt64 } from '@varve/runtime';
import { checkEntryFormat, ENTRY_HEADER_BYTES, headerOf } from '../../ledger-entry.ts';

export type JournalRecord =
  | {
      readonly kind: 'entry';
      readonly ledgerId: number;
      readonly entryId: number;
      readonly lastConfirmed: number;
      readonly entry: Buffer;
    }
  | { readonly kind: 'fence'; readonly ledgerId: number }
  | { readonly kind: 'confirmed'; readonly ledgerId: number; readonly lastConfirmed: number };

// A record is its kind (1 byte), the length of its content (4), and that content.
const PREFIX_BYTES = 5;
const KIND = { entry: 1, fence: 2, confirmed: 3 } as const;
const FENCE_BYTES = 8;
const CONFIRMED_BYTES = 16;

/** The record for an entry that has been verified. */
export function entryRecord(entry: Buffer): JournalRecord {
  const { ledgerId, entryId, lastConfirmed } = headerOf(entry);
  return { kind: 'entry', ledgerId, entryId, lastConfirmed, entry };
}

export function recordBytes(record: JournalRecord): number {
  if (record.kind === 'entry') return PREFIX_BYTES + record.entry.length;
  return PREFIX_BYTES + (record.kind === 'fence' ? FENCE_BYTES : CONFIRMED_BYTES);
}

/** Returns the position after the record. */
export function writeRecord(target: Buffer, position: number, record: JournalRecord): number {
  const contentAt = position + PREFIX_BYTES;
  const end = position + recordBytes(record);
  target.writeUInt8(KIND[record.kind], position);
  target.writeUInt32BE(end - contentAt, position + 1);
  if (record.kind === 'entry') target.set(record.entry, contentAt);
  else writeInt64(target, record.ledgerId, contentAt);
  if (record.kind === 'confirmed') writeInt64(target, record.lastConfirmed, contentAt + 8);
  return end;
}

/** Entries share memory with `body`. Throws `FormatError`. */
export function readRecords(body: Buffer): JournalRecord[] {
  const records: JournalRecord[] = [];
  let position = 0;
  while (position < body.length) {
    const contentAt = position + PREFIX_BYTES;
    if (contentAt > body.length) throw new FormatError('MALFORMED', 'a journal record is cut short');
    const end = contentAt + body.readUInt32BE(position + 1);
    if (end > body.length) throw new FormatError('MALFORMED', 'a journal record overruns its group');
    records.push(decodeContent(body.readUInt8(position), body.subarray(contentAt, end)));
    position = end;
  }
  return records;
}

function decodeContent(kind: number, content: Buffer): JournalRecord {
  if (kind === KIND.entry && content.length >= ENTRY_HEADER_BYTES) {
    checkEntryFormat(content);
    return entryRecord(content);
  }
  if (kind === KIND.fence && content.length === FENCE_BYTES) {
    return { kind: 'fence', ledgerId: readInt64(content, 0) };
  }
  if (kind === KIND.confirmed && content.length === CONFIRMED_BYTES) {
    return { kind: 'confirmed', ledgerId: readInt64(content, 0), lastConfirmed: readInt64(content, 8) };
  }
  throw new FormatError('MALFORMED', `no journal record has kind ${kind} and ${content.length} bytes`);
}
