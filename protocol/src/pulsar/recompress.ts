import { MiB } from '@varve/runtime';
import { loadCodec } from '../compression/index.ts';
import { withPayload } from './message.ts';
import type { Compression } from './metadata-tables.ts';

/** Every client takes a message this large, however well its producer had compressed it. */
export const HARMLESS_BYTES = MiB;
const TIGHT_COMPRESSION = 'zstd';

/**
 * A stored message with another payload, compressed as before. The producer's compressor may be better than ours,
 * and the result must still fit a client's frame, so one that has grown large gets a tighter one.
 */
export async function recompressed(
  checksummed: Buffer,
  plain: Buffer,
  compression: Compression,
  formerBytes: number,
): Promise<Buffer> {
  const compressed = (await loadCodec(compression)).compress(plain);
  if (compressed.length <= Math.max(formerBytes, HARMLESS_BYTES))
    return withPayload(checksummed, compressed, compression, plain.length);
  const tight = (await loadCodec(TIGHT_COMPRESSION)).compress(plain);
  return withPayload(checksummed, tight, TIGHT_COMPRESSION, plain.length);
}
