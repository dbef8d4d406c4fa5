import { invariant, KiB } from '@varve/runtime';
import { type Int64, LONGEST_VARINT_BYTES, TWO_TO_32 } from './wire.ts';

const USUAL_SCRATCH_BYTES = 16 * KiB;
/** Up to this size a loop copies faster than a call into the runtime. */
const SHORT_COPY_BYTES = 64;

/** Writes Protocol Buffers bytes in one pass, into scratch memory that serves message after message. */
export class WireWriter {
  private readonly usualScratch = Buffer.allocUnsafeSlow(USUAL_SCRATCH_BYTES);
  private scratch = this.usualScratch;
  private position = 0;

  /** Forgets what was written, and lets go of the memory that a large message needed. */
  reset(): void {
    this.scratch = this.usualScratch;
    this.position = 0;
  }

  /** A copy of what was written, with uninitialised room before and after it for the caller to fill. */
  finish(bytesBefore: number, bytesAfter: number): Buffer {
    const { scratch, position } = this;
    const result = Buffer.allocUnsafe(bytesBefore + position + bytesAfter);
    if (position > SHORT_COPY_BYTES) scratch.copy(result, bytesBefore, 0, position);
    else for (let index = 0; index < position; index++) result[bytesBefore + index] = scratch[index] ?? 0;
    this.reset();
    return result;
  }

  /** Writes the 64-bit varint with these 32-bit halves. */
  halves(lowHalf: number, highHalf: number): void {
    this.reserve(LONGEST_VARINT_BYTES);
    let low = lowHalf | 0;
    let high = highHalf | 0;
    while (high !== 0 || (low & ~0x7f) !== 0) {
      this.scratch[this.position++] = (low & 0x7f) | 0x80;
      low = (low >>> 7) | (high << 25);
      high >>>= 7;
    }
    this.scratch[this.position++] = low;
  }

  uint32(value: number): void {
    invariant(value >>> 0 === value, 'a uint32 field holds an unsigned 32-bit integer');
    this.halves(value, 0);
  }

  int32(value: number): void {
    invariant((value | 0) === value, 'an int32 field holds a signed 32-bit integer');
    this.halves(value, value >> 31);
  }

  int64(value: Int64): void {
    if (typeof value === 'bigint') {
      this.halves(Number(BigInt.asIntN(32, value)), Number(BigInt.asIntN(32, value >> 32n)));
      return;
    }
    invariant(Number.isSafeInteger(value), 'a 64-bit field holds a safe integer or a bigint');
    this.halves(value | 0, Math.floor(value / TWO_TO_32));
  }

  double(value: number): void {
    this.reserve(8);
    this.position = this.scratch.writeDoubleLE(value, this.position);
  }

  bytes(value: Uint8Array): void {
    this.uint32(value.length);
    this.reserve(value.length);
    this.scratch.set(value, this.position);
    this.position += value.length;
  }

  string(value: string): void {
    const length = Buffer.byteLength(value);
    this.uint32(length);
    this.reserve(length);
    this.position += this.scratch.write(value, this.position, length);
  }

  /** Starts a length-delimited value, on the guess that its length will take one byte. */
  enter(): number {
    this.reserve(1);
    return ++this.position;
  }

  /** Ends the value for which `enter` returned `start`, and moves it along if the guess was wrong. */
  leave(start: number): void {
    const length = this.position - start;
    if (length < 0x80) {
      this.scratch[start - 1] = length;
      return;
    }
    const lengthBytes = Math.ceil((32 - Math.clz32(length)) / 7);
    this.reserve(LONGEST_VARINT_BYTES);
    this.scratch.copyWithin(start - 1 + lengthBytes, start, this.position);
    this.position = start - 1;
    this.uint32(length);
    this.position += length;
  }

  private reserve(bytes: number): void {
    if (this.position + bytes <= this.scratch.length) return;
    const grown = Buffer.allocUnsafeSlow(2 * (this.position + bytes));
    this.scratch.copy(grown, 0, 0, this.position);
    this.scratch = grown;
  }
}
