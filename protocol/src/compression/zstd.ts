import { Zstd } from '@hpcc-js/wasm-zstd';
import { asBuffer } from '@varve/runtime';
import type { Algorithm } from './codec.ts';

// A frame starts:  magic (4) | descriptor | window (0 or 1) | dictionary id (0 to 4) | content size (0 to 8)

const MAGIC = 0xfd2fb528;
const DESCRIPTOR_AT = 4;
const HAS_CHECKSUM = 0x04;
const HAS_NO_WINDOW = 0x20;
const SIZE_TAKES_4_BYTES = 0x80;

interface FrameHeader {
  readonly descriptor: number;
  readonly hasChecksum: boolean;
  readonly sizeAt: number;
  readonly endAt: number;
}

/** The part of the library that is private. Its version is pinned. */
interface Internals {
  readonly _mainModule: {
    heapView(allocation: unknown): Uint8Array;
    heapToUint8Array(allocation: unknown): Uint8Array;
  };
}

export async function loadZstd(): Promise<Algorithm> {
  const zstd = await loadLibrary();
  return {
    compress: (data) => asBuffer(zstd.compress(data)),
    decompress: (data, limitBytes) => asBuffer(zstd.decompress(withContentSize(data, limitBytes))),
  };
}

export async function loadLibrary(): Promise<Zstd> {
  const zstd = await Zstd.load();
  // Its own copies each result through an array of numbers, which takes many times the time and the memory.
  const memory = (zstd as unknown as Internals)._mainModule;
  memory.heapToUint8Array = (allocation) => memory.heapView(allocation).slice();
  return zstd;
}

export function readFrameHeader(frame: Buffer): FrameHeader {
  if (frame.length <= DESCRIPTOR_AT || frame.readUInt32LE(0) !== MAGIC) throw new Error('it is not a frame');
  const descriptor = frame.readUInt8(DESCRIPTOR_AT);
  const windowBytes = descriptor & HAS_NO_WINDOW ? 0 : 1;
  const dictionaryBytes = (1 << (descriptor & 3)) >> 1;
  const sizeBytes = descriptor >> 6 === 0 ? 1 - windowBytes : 1 << (descriptor >> 6);
  const sizeAt = DESCRIPTOR_AT + 1 + windowBytes + dictionaryBytes;
  if (frame.length < sizeAt + sizeBytes) throw new Error('it is cut short');
  return { descriptor, hasChecksum: (descriptor & HAS_CHECKSUM) !== 0, sizeAt, endAt: sizeAt + sizeBytes };
}

/** The library makes room for whatever size a frame states, and guesses when it states none. So state ours. */
function withContentSize(frame: Buffer, contentBytes: number): Buffer {
  const { descriptor, sizeAt, endAt } = readFrameHeader(frame);
  const size = Buffer.alloc(4);
  size.writeUInt32LE(contentBytes);
  const stated = Buffer.concat([frame.subarray(0, sizeAt), size, frame.subarray(endAt)]);
  stated[DESCRIPTOR_AT] = (descriptor & 0x3f) | SIZE_TAKES_4_BYTES;
  return stated;
}
