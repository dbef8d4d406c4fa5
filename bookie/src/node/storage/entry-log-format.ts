import { crc32c, unknownVersion, writeInt64 } from '@varve/runtime';

// An entry log is a header and then records, each a length (4 bytes) and a ledger entry, which names and
// checks itself. A length of zero ends a flush, and the next record starts at the next block.
const MAGIC = Buffer.from('VARVELOG');
const FORMAT_AT = 8;
const LOG_ID_AT = 12;
const CHECKSUM_AT = 20;
export const LOG_HEADER_BYTES = 24;
export const LENGTH_BYTES = 4;

const FORMAT = 1;

export function entryLogPath(directory: string, logId: number): string {
  return `${directory}/${String(logId).padStart(10, '0')}.log`;
}

export function logIdOf(fileName: string): number | undefined {
  return /^\d+\.log$/.test(fileName) ? Number.parseInt(fileName, 10) : undefined;
}

export function encodeLogHeader(logId: number): Buffer {
  const header = Buffer.alloc(LOG_HEADER_BYTES);
  header.set(MAGIC);
  header.writeUInt32BE(FORMAT, FORMAT_AT);
  writeInt64(header, logId, LOG_ID_AT);
  header.writeUInt32BE(crc32c(header.subarray(0, CHECKSUM_AT)), CHECKSUM_AT);
  return header;
}

/** False if it is damaged or was never written. Throws `FormatError` if it is of a newer format. */
export function isIntactLogHeader(header: Buffer): boolean {
  if (header.length < LOG_HEADER_BYTES || !header.subarray(0, MAGIC.length).equals(MAGIC)) return false;
  if (header.readUInt32BE(CHECKSUM_AT) !== crc32c(header.subarray(0, CHECKSUM_AT))) return false;
  const format = header.readUInt32BE(FORMAT_AT);
  if (format !== FORMAT) throw unknownVersion('an entry log', format, FORMAT);
  return true;
}

/** The unverified entries of the write that `bytes` starts with, or undefined if its lengths make no sense. */
export function splitWrite(
  bytes: Buffer,
  startOffset: number,
): { entries: Buffer[]; endOffset: number } | undefined {
  const entries: Buffer[] = [];
  let position = startOffset === 0 ? LOG_HEADER_BYTES : 0;
  while (position + LENGTH_BYTES <= bytes.length) {
    const length = bytes.readUInt32BE(position);
    if (length === 0) return { entries, endOffset: startOffset + position };
    position += LENGTH_BYTES + length;
    entries.push(bytes.subarray(position - length, position));
  }
  return undefined;
}
