import { FormatError, readInt64 } from '@varve/runtime';
import { malformed } from '../../format-errors.ts';

/** A few bytes of array element become a whole object, so all the arrays of one message share this limit. */
export const MAX_ELEMENTS = 500_000;

const LONGEST_VARINT_BYTES = 5;
const LONGEST_VARLONG_BYTES = 10;

/** A cursor over untrusted bytes. It never reads past `end`, and throws only `FormatError`. */
export class Reader {
  end: number;
  private elementsLeft = MAX_ELEMENTS;

  constructor(
    readonly source: Buffer,
    public position = 0,
  ) {
    this.end = source.length;
  }

  get remaining(): number {
    return this.end - this.position;
  }

  /** Of all the arrays so far. */
  get elementCount(): number {
    return MAX_ELEMENTS - this.elementsLeft;
  }

  int8(): number {
    return this.source.readInt8(this.skip(1));
  }

  int16(): number {
    return this.source.readInt16BE(this.skip(2));
  }

  int32(): number {
    return this.source.readInt32BE(this.skip(4));
  }

  /** Rounded, if it is beyond the safe integers. */
  int64(): number {
    return readInt64(this.source, this.skip(8));
  }

  /** A record has six or more, nearly all of one or two bytes, so those take no loop. */
  unsignedVarint(): number {
    const { source, position } = this;
    if (position + 2 > this.end) return this.anyUnsignedVarint();
    const first = source[position] as number;
    if (first < 0x80) {
      this.position = position + 1;
      return first;
    }
    const second = source[position + 1] as number;
    if (second >= 0x80) return this.anyUnsignedVarint();
    this.position = position + 2;
    return (first & 0x7f) | (second << 7);
  }

  varint(): number {
    const zigzag = this.unsignedVarint();
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** Rounded, if it is beyond the safe integers. */
  varlong(): number {
    let byte = this.byte();
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let index = 1, scale = 0x40; byte >= 0x80; index++, scale *= 0x80) {
      byte = this.byte();
      if (index === LONGEST_VARLONG_BYTES - 1 && byte > 1) throw malformed('a number has over 64 bits');
      magnitude += (byte & 0x7f) * scale;
    }
    return isNegative ? -magnitude - 1 : magnitude;
  }

  /** They share memory with the source. */
  bytes(length: number): Buffer {
    return this.source.subarray(this.skip(length), this.position);
  }

  text(length: number): string {
    return this.source.toString('utf8', this.skip(length), this.position);
  }

  /** Returns where the bytes began. */
  skip(length: number): number {
    if (length < 0) throw malformed(`a length is ${length}`);
    if (length > this.end - this.position) throw malformed('it is cut short');
    this.position += length;
    return this.position - length;
  }

  /** To be called before any room is made for an array. No element is shorter than a byte. */
  claimElements(count: number): void {
    if (count < 0 || count > this.remaining)
      throw malformed(`${this.remaining} bytes cannot hold ${count} elements`);
    this.elementsLeft -= count;
    if (this.elementsLeft < 0) throw new FormatError('TOO_LARGE', `it has over ${MAX_ELEMENTS} elements`);
  }

  private anyUnsignedVarint(): number {
    let value = 0;
    for (let index = 0; index < LONGEST_VARINT_BYTES; index++) {
      const byte = this.byte();
      if (index === LONGEST_VARINT_BYTES - 1 && byte > 0x0f) break;
      value |= (byte & 0x7f) << (7 * index);
      if (byte < 0x80) return value >>> 0;
    }
    throw malformed('a number has over 32 bits');
  }

  private byte(): number {
    if (this.position >= this.end) throw malformed('it is cut short');
    return this.source[this.position++] ?? 0;
  }
}
