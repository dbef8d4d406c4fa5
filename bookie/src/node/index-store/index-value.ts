import { crc32c, FormatError, unknownVersion } from '@varve/runtime';

// A value is a checksum (4 bytes) of its key and the rest of itself (D3), a format (1), and then whole
// numbers from 0 to 2^53 - 1: seven bits to a byte, lowest first, with the top bit set on all but the last.
const FORMAT_AT = 4;
const NUMBERS_AT = 5;
const FORMAT = 1;
const MORE = 0x80;

function checksumOf(key: Buffer, value: Buffer): number {
  return crc32c(value.subarray(FORMAT_AT), crc32c(key));
}

export function encodeValue(key: Buffer, numbers: readonly number[]): Buffer {
  const bytes: number[] = [0, 0, 0, 0, FORMAT];
  for (let number of numbers) {
    for (; number >= MORE; number = Math.floor(number / MORE)) bytes.push(MORE + (number % MORE));
    bytes.push(number);
  }
  const value = Buffer.from(bytes);
  value.writeUInt32BE(checksumOf(key, value), 0);
  return value;
}

/** Undefined when the key or the value is damaged. */
export function decodeValue(key: Buffer, value: Buffer): Fields | undefined {
  if (value.length < NUMBERS_AT || value.readUInt32BE(0) !== checksumOf(key, value)) return undefined;
  const format = value.readUInt8(FORMAT_AT);
  if (format !== FORMAT) throw unknownVersion('an index record', format, FORMAT);
  return new Fields(value);
}

/** The numbers of an intact value, to be read once, in order. */
export class Fields {
  private position = NUMBERS_AT;

  constructor(private readonly value: Buffer) {}

  get hasMore(): boolean {
    return this.position < this.value.length;
  }

  next(): number {
    let number = 0;
    for (let scale = 1; ; scale *= MORE) {
      const byte = this.value[this.position++];
      if (byte === undefined) throw new FormatError('MALFORMED', 'an index record is cut short');
      number += (byte % MORE) * scale;
      if (byte < MORE) return number;
    }
  }
}
