import { inflateRawSync } from 'node:zlib';
import { loadBatchCodec } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { avroDecoder } from './avro-decoder.ts';

const MAGIC = Buffer.from('Obj\x01');
const SYNC_BYTES = 16;
const SNAPPY_CHECKSUM_BYTES = 4;
const MAX_BLOCK_BYTES = 128 * MiB;
const propertiesAt = avroDecoder<Record<string, { item: Buffer } | undefined>>({
  type: 'map',
  values: 'bytes',
});
const countAt = avroDecoder<bigint>('long');
const bytesAt = avroDecoder<Buffer>('bytes');

/** The records of any writer's Avro file, as `avroDecoder` gives them. */
export async function* recordsIn(file: Buffer): AsyncGenerator<unknown> {
  if (!file.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('it is not Avro');
  const header = propertiesAt(file, MAGIC.length);
  const recordAt = avroDecoder(JSON.parse(String(header.value['avro.schema']?.item)));
  const decompress = await decompressorOf(String(header.value['avro.codec']?.item ?? 'null'));
  const sync = file.subarray(header.offset, header.offset + SYNC_BYTES);

  for (let at = header.offset + SYNC_BYTES; at < file.length; ) {
    const count = countAt(file, at);
    const data = bytesAt(file, count.offset);
    at = data.offset + SYNC_BYTES;
    if (!file.subarray(data.offset, at).equals(sync)) throw new Error('a block lacks its marker');
    const block = count.value > 0 ? decompress(data.value) : data.value;
    for (let number = 0, end = 0; number < count.value; number++) {
      const { value, offset } = recordAt(block, end);
      end = offset;
      yield value;
    }
  }
}

async function decompressorOf(name: string): Promise<(data: Buffer) => Buffer> {
  if (name === 'null') return (data) => data;
  if (name === 'deflate') return (data) => inflateRawSync(data, { maxOutputLength: MAX_BLOCK_BYTES });
  if (name === 'snappy') {
    const snappy = await loadBatchCodec('snappy');
    return (data) => snappy.decompress(data.subarray(0, -SNAPPY_CHECKSUM_BYTES), MAX_BLOCK_BYTES);
  }
  if (name !== 'zstandard') throw new Error(`its codec ${name.slice(0, 20)} is not supported`);
  const zstd = await loadBatchCodec('zstd');
  return (data) => zstd.decompress(data, MAX_BLOCK_BYTES);
}
