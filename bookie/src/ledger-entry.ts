import {
  type Buffers,
  crc32c,
  FormatError,
  joinChecksums,
  MiB,
  readInt64,
  unknownVersion,
  writeInt64,
} from '@varve/runtime';

// An entry keeps these bytes from its writer, through journal and entry log, to its readers. The checksum
// covers everything after itself, so it binds the payload to the entry's identity (D3).
const CHECKSUM_AT = 0;
const FORMAT_AT = 4;
const FLAGS_AT = 5;
const LEDGER_ID_AT = 6;
const ENTRY_ID_AT = 14;
const LAST_CONFIRMED_AT = 22;
const LEDGER_BYTES_AT = 30;
export const ENTRY_HEADER_BYTES = 38;

const PLAIN_FORMAT = 1;
/** Has a note between the header and the payload:  size u32 | note */
const NOTED_FORMAT = 2;
const NOTE_AT = ENTRY_HEADER_BYTES + 4;
const FLAG_ESSENTIAL = 1;

export const MAX_PAYLOAD_BYTES = 16 * MiB;
export const MAX_ENTRY_BYTES = ENTRY_HEADER_BYTES + MAX_PAYLOAD_BYTES;

export interface EntryHeader {
  readonly ledgerId: number;
  readonly entryId: number;
  /** The writer's last confirmed entry when it sent this one, or -1. */
  readonly lastConfirmed: number;
  /** Payload bytes in the ledger up to and including this entry. */
  readonly ledgerBytes: number;
  /** Marks state that is needed to free space, such as acknowledgements (D8). */
  readonly essential: boolean;
}

export function entryBytes(payloadBytes: number, note: Buffer | undefined): number {
  return (note ? NOTE_AT + note.length : ENTRY_HEADER_BYTES) + payloadBytes;
}

/** Lays out an entry whose payload `fill` writes in place, which spares the caller a copy. */
export function encodeEntry(
  header: EntryHeader,
  payloadBytes: number,
  fill: (payload: Buffer) => void,
  note?: Buffer,
  buffers?: Buffers,
): Buffer {
  const bytes = entryBytes(payloadBytes, note);
  const entry = buffers?.take(bytes) ?? Buffer.allocUnsafe(bytes);
  entry.writeUInt8(note ? NOTED_FORMAT : PLAIN_FORMAT, FORMAT_AT);
  if (note) {
    entry.writeUInt32BE(note.length, ENTRY_HEADER_BYTES);
    entry.set(note, NOTE_AT);
  }
  entry.writeUInt8(header.essential ? FLAG_ESSENTIAL : 0, FLAGS_AT);
  writeInt64(entry, header.ledgerId, LEDGER_ID_AT);
  writeInt64(entry, header.entryId, ENTRY_ID_AT);
  writeInt64(entry, header.lastConfirmed, LAST_CONFIRMED_AT);
  writeInt64(entry, header.ledgerBytes, LEDGER_BYTES_AT);
  fill(payloadOf(entry));
  entry.writeUInt32BE(crc32c(entry.subarray(FORMAT_AT)), CHECKSUM_AT);
  return entry;
}

/** Checks bytes from a peer or a disk, and returns their header. Throws `FormatError`. */
export function verifyEntry(entry: Buffer): EntryHeader {
  if (entry.length < ENTRY_HEADER_BYTES || entry.length > MAX_ENTRY_BYTES) {
    throw new FormatError('MALFORMED', `a ledger entry cannot be ${entry.length} bytes long`);
  }
  if (entry.readUInt32BE(CHECKSUM_AT) !== crc32c(entry.subarray(FORMAT_AT))) {
    throw new FormatError('BAD_CHECKSUM', 'a ledger entry fails its checksum');
  }
  checkEntryFormat(entry);
  if (entry[FORMAT_AT] === NOTED_FORMAT && (entry.length < NOTE_AT || payloadStart(entry) > entry.length))
    throw new FormatError('MALFORMED', 'a ledger entry ends in its note');
  return headerOf(entry);
}

/** Of an entry that some checksum vouches for. Throws `FormatError` if it is a newer one. */
export function checkEntryFormat(entry: Buffer): void {
  const format = entry.readUInt8(FORMAT_AT);
  if (format !== PLAIN_FORMAT && format !== NOTED_FORMAT)
    throw unknownVersion('a ledger entry', format, NOTED_FORMAT);
}

/** The header of an entry that has been verified already. */
export function headerOf(entry: Buffer): EntryHeader {
  return {
    ledgerId: ledgerIdOf(entry),
    entryId: readInt64(entry, ENTRY_ID_AT),
    lastConfirmed: readInt64(entry, LAST_CONFIRMED_AT),
    ledgerBytes: readInt64(entry, LEDGER_BYTES_AT),
    essential: (entry.readUInt8(FLAGS_AT) & FLAG_ESSENTIAL) !== 0,
  };
}

/** Continues a checksum over an entry that has been verified already, without reading it again. */
export function checksumOver(entry: Buffer, soFar: number): number {
  const throughOwn = crc32c(entry.subarray(0, FORMAT_AT), soFar);
  return joinChecksums(throughOwn, entry.readUInt32BE(CHECKSUM_AT), entry.length - FORMAT_AT);
}

export function ledgerIdOf(entry: Buffer): number {
  return readInt64(entry, LEDGER_ID_AT);
}

export function payloadOf(entry: Buffer): Buffer {
  return entry.subarray(payloadStart(entry));
}

export function noteOf(entry: Buffer): Buffer | undefined {
  return entry[FORMAT_AT] === NOTED_FORMAT ? entry.subarray(NOTE_AT, payloadStart(entry)) : undefined;
}

function payloadStart(entry: Buffer): number {
  if (entry[FORMAT_AT] !== NOTED_FORMAT) return ENTRY_HEADER_BYTES;
  return NOTE_AT + entry.readUInt32BE(ENTRY_HEADER_BYTES);
}
