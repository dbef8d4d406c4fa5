import { invariant } from '@varve/runtime';

/** Up to here a loop is quicker than a call of the native copy. */
const LONGEST_LOOPED_COPY_BYTES = 24;
const FOUR_VARINT_BYTES = 2 ** 28;

/** Bytes written in order into one buffer, which is replaced by a larger one if the first guess was short. */
export class Sink {
  bytes: Buffer;
  /** What was last copied from. To ask a buffer for its memory costs as much as a short copy. */
  private source:
    | { readonly bytes: Buffer; readonly memory: ArrayBufferLike; readonly at: number }
    | undefined;

  /** @param position leaves this much room at the start */
  constructor(
    expectedBytes: number,
    public position = 0,
  ) {
    this.bytes = Buffer.allocUnsafe(position + expectedBytes);
  }

  get written(): Buffer {
    invariant(this.position <= this.bytes.length, 'room is reserved before it is written');
    return this.bytes.subarray(0, this.position);
  }

  /** To be called before writing, for at least as much as will be written. */
  reserve(count: number): void {
    if (this.position + count <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(Math.ceil(1.5 * (this.position + count)));
    this.bytes.copy(larger, 0, 0, this.position);
    this.bytes = larger;
  }

  byte(value: number): void {
    this.bytes[this.position++] = value;
  }

  uint32At(position: number, value: number): void {
    const { bytes } = this;
    bytes[position] = value >>> 24;
    bytes[position + 1] = value >>> 16;
    bytes[position + 2] = value >>> 8;
    bytes[position + 3] = value;
  }

  // Sizes and times have methods apart, so that the engine can keep sizes as small integers.

  /** Protocol Buffers' varint, of a size. */
  unsigned(value: number): void {
    const { bytes } = this;
    let { position } = this;
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) bytes[position++] = rest | 0x80;
    bytes[position++] = rest;
    this.position = position;
  }

  /** The same, of any safe integer that is not negative. */
  unsignedLong(value: number): void {
    const high = Math.floor(value / FOUR_VARINT_BYTES) | 0;
    const low = (value - high * FOUR_VARINT_BYTES) | 0;
    if (high > 0) for (let shift = 0; shift < 28; shift += 7) this.byte((low >>> shift) | 0x80);
    this.unsigned(high > 0 ? high : low);
  }

  /** Kafka's varint, of a size or of -1. */
  signed(value: number): void {
    this.unsigned((value << 1) ^ (value >> 31));
  }

  /** The same, of any safe integer. The sign goes in apart, since twice a safe integer need not be one. */
  signedLong(value: number): void {
    const magnitude = value < 0 ? -value - 1 : value;
    const first = ((magnitude & 0x3f) << 1) | (value < 0 ? 1 : 0);
    this.byte(magnitude > 0x3f ? first | 0x80 : first);
    if (magnitude > 0x3f) this.unsignedLong(Math.floor(magnitude / 0x40));
  }

  all(bytes: Uint8Array): void {
    this.bytes.set(bytes, this.position);
    this.position += bytes.length;
  }

  text(text: string): void {
    this.position += this.bytes.write(text, this.position);
  }

  copy(source: Buffer, start: number, length: number): void {
    const { bytes, position } = this;
    this.position = position + length;
    if (length <= LONGEST_LOOPED_COPY_BYTES) {
      for (let index = 0; index < length; index++) bytes[position + index] = source[start + index] as number;
      return;
    }
    if (source !== this.source?.bytes)
      this.source = { bytes: source, memory: source.buffer, at: source.byteOffset };
    bytes.set(new Uint8Array(this.source.memory, this.source.at + start, length), position);
  }
}

/** How many bytes `signed` writes. */
export function signedBytes(value: number): number {
  return value < 0x40 ? 1 : ((39 - Math.clz32(value)) / 7) | 0;
}
