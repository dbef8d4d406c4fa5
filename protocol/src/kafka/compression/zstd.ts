import { asBuffer, KiB } from '@varve/runtime';
import { loadLibrary, readFrameHeader } from '../../compression/zstd.ts';
import { Reader } from '../wire/reader.ts';
import { type Framing, overLimit } from './framing.ts';

// After a frame's header, each block is led by three little-endian bytes:  size (21 bits) | kind (2) | last (1)

const BLOCK_HEADER_BYTES = 3;
const ONE_BYTE_REPEATED = 1;
const COMPRESSED = 2;
const LARGEST_BLOCK_BYTES = 128 * KiB;
const CHECKSUM_BYTES = 4;

export async function loadZstd(): Promise<Framing> {
  const zstd = await loadLibrary();
  return {
    compress: (data) => asBuffer(zstd.compress(data)),
    decompress(data, limitBytes) {
      // Only the streaming call takes a size for its output. It stops there, and gives nothing for damage.
      zstd.reset();
      const content = asBuffer(zstd.decompressChunk(data, Math.min(mostContentOf(data), limitBytes) + 1));
      if (content.length > limitBytes) throw overLimit(limitBytes);
      if (content.length === 0) throw new Error('it is empty, or damaged');
      return content;
    },
  };
}

/** Throws unless the data is exactly one frame. The streaming call would take a part of one. */
function mostContentOf(data: Buffer): number {
  const { endAt, hasChecksum } = readFrameHeader(data);
  const reader = new Reader(data, endAt);
  let most = 0;
  for (let isLast = false; !isLast; ) {
    const header = data.readUIntLE(reader.skip(BLOCK_HEADER_BYTES), BLOCK_HEADER_BYTES);
    const [size, kind] = [header >> 3, (header >> 1) & 3];
    reader.skip(kind === ONE_BYTE_REPEATED ? 1 : size);
    most += kind === COMPRESSED ? LARGEST_BLOCK_BYTES : size;
    isLast = (header & 1) === 1;
  }
  if (hasChecksum) reader.skip(CHECKSUM_BYTES);
  if (reader.remaining > 0) throw new Error('it goes on after its end');
  return most;
}
