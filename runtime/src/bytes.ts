export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

const TWO_TO_32 = 2 ** 32;

/** Writes a safe integer as a big-endian, signed 64-bit one, with no BigInt. */
export function writeInt64(target: Buffer, value: number, position: number): void {
  const high = Math.floor(value / TWO_TO_32);
  target.writeInt32BE(high, position);
  target.writeUInt32BE(value - high * TWO_TO_32, position + 4);
}

export function readInt64(source: Buffer, position: number): number {
  return source.readInt32BE(position) * TWO_TO_32 + source.readUInt32BE(position + 4);
}

/** It shares the memory. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
