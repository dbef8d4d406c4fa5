import { gunzipSync } from 'node:zlib';
import { loadCodec } from '@varve/protocol/compression';
import { asBuffer } from '@varve/runtime';
import type { CompressionCodec, Compressors } from 'hyparquet';

/** hyparquet has the first two itself. */
export const PAGE_CODECS: readonly CompressionCodec[] = ['UNCOMPRESSED', 'SNAPPY', 'GZIP', 'ZSTD', 'LZ4_RAW'];

export async function compressorsFor(codecs: readonly CompressionCodec[]): Promise<Compressors> {
  const compressors: Compressors = {
    GZIP: (page, bytes) => gunzipSync(page, { maxOutputLength: Math.max(bytes, 1) }),
  };
  if (codecs.includes('ZSTD')) compressors.ZSTD = await decompressor('zstd');
  if (codecs.includes('LZ4_RAW')) compressors.LZ4_RAW = await decompressor('lz4');
  return compressors;
}

async function decompressor(name: 'zstd' | 'lz4'): Promise<(page: Uint8Array, bytes: number) => Uint8Array> {
  const codec = await loadCodec(name);
  return (page, bytes) => codec.decompress(asBuffer(page), bytes);
}
