import { FormatError } from '@varve/runtime';
import { malformed } from '../format-errors.ts';
import {
  DELIMITED,
  FIXED_32,
  FIXED_64,
  type Int64,
  LONGEST_VARINT_BYTES,
  TWO_TO_32,
  VARINT,
} from './wire.ts';

/**
 * A few bytes of list element become a whole object. Each list has a limit of its own, and this one, on all
 * the lists that one reader meets, stops nested lists from multiplying theirs.
 */
export const MAX_ELEMENTS = 1_200_000;

/** A cursor over untrusted Protocol Buffers bytes. It never reads past `end`, and throws only `FormatError`. */
export class WireReader {
  /** The upper half of the last varint read, as a signed 32-bit number. */
  high = 0;
  private elementsLeft = MAX_ELEMENTS;

  constructor(
    private readonly source: Buffer,
    public position: number,
    public end: number,
  ) {}

  get hasMore(): boolean {
    return this.position < this.end;
  }

  /** Reads a varint of any length. Returns its lower half as a signed number, and leaves the upper in `high`. */
  int32(): number {
    let low = 0;
    let high = 0;
    for (let shift = 0; shift < 7 * LONGEST_VARINT_BYTES; shift += 7) {
      if (this.position >= this.end) throw malformed('a number is cut short');
      const byte = this.source[this.position++] ?? 0;
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift === 28) high = bits >>> 4;
      if (shift > 32) high |= bits << (shift - 32);
      if (byte < 0x80) {
        this.high = high;
        return low;
      }
    }
    throw malformed(`a number is longer than ${LONGEST_VARINT_BYTES} bytes`);
  }

  int64(): Int64 {
    const low = this.int32();
    // The halves of a value that fits in 32 bits differ only by the sign's extension.
    if (this.high === low >> 31) return low;
    const value = this.high * TWO_TO_32 + (low >>> 0);
    return Number.isSafeInteger(value) ? value : (BigInt(this.high) << 32n) + BigInt(low >>> 0);
  }

  bool(): boolean {
    return (this.int32() | this.high) !== 0;
  }

  double(): number {
    return this.source.readDoubleLE(this.advance(8));
  }

  /** Shares memory with the source. */
  bytes(): Buffer {
    const start = this.advance(this.length());
    return this.source.subarray(start, this.position);
  }

  string(): string {
    const start = this.advance(this.length());
    return this.source.toString('utf8', start, this.position);
  }

  tag(): number {
    const tag = this.int32() >>> 0;
    if (this.high !== 0 || tag >>> 3 === 0) throw malformed('a field number is out of range');
    return tag;
  }

  skip(wireType: number): void {
    if (wireType === VARINT) this.int32();
    else if (wireType === DELIMITED) this.advance(this.length());
    else if (wireType === FIXED_64) this.advance(8);
    else if (wireType === FIXED_32) this.advance(4);
    else throw malformed(`wire type ${wireType} is not supported`);
  }

  /** Narrows `end` to the length-delimited value that starts here, and returns the `end` to restore after it. */
  enter(): number {
    const outerEnd = this.end;
    const length = this.length();
    this.end = this.position + length;
    return outerEnd;
  }

  countElement(): void {
    if (--this.elementsLeft >= 0) return;
    throw new FormatError('TOO_LARGE', `there are over ${MAX_ELEMENTS} list elements in all`);
  }

  private length(): number {
    const length = this.int32() >>> 0;
    if (this.high !== 0 || length > this.end - this.position) throw malformed('a length runs past the end');
    return length;
  }

  private advance(bytes: number): number {
    const start = this.position;
    if (bytes > this.end - start) throw malformed('a value is cut short');
    this.position += bytes;
    return start;
  }
}
