import { BLOCK_BYTES } from './disk.ts';
import { systemError } from './system-error.ts';

const alignedMemory = new WeakSet<ArrayBufferLike>();

/** Vouches that `memory` starts on a block boundary, which JavaScript cannot see for itself. */
export function alignedBuffer(memory: ArrayBufferLike, bytes: number): Buffer {
  alignedMemory.add(memory);
  return Buffer.from(memory, 0, bytes);
}

/** Holds callers to the rules of direct I/O everywhere, so that a lenient system hides no mistake. */
export function requireAligned(path: string, bytes: Buffer, position: number): void {
  if (position % BLOCK_BYTES !== 0 || bytes.length % BLOCK_BYTES !== 0) {
    throw systemError('EINVAL', `${bytes.length} bytes at ${position} of ${path} are not whole blocks`);
  }
  if (!alignedMemory.has(bytes.buffer) || bytes.byteOffset % BLOCK_BYTES !== 0) {
    throw systemError('EINVAL', `direct I/O on ${path} needs aligned memory`);
  }
}
