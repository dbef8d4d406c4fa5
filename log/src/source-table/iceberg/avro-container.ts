import { inflateRawSync } from 'node:zlib';
import { loadBatchCodec } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import avsc from 'avsc';

const MAGIC = Buffer.from('Obj\x01');
const SYNC_BYTES = 16;
const SNAPPY_CHECKSUM_BYTES = 4;
const MAX_BLOCK_BYTES = 128 * MiB;
const PROPERTIES = avsc.Type.forSchema({ type: 'map', values: 'bytes' });
const COUNT = avsc.Type.forSchema('long');
const BYTES = avsc.Type.forSchema('bytes');

const EXACT_LONG = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Math.sign(Number(a - b)),
});

/** The records of any writer's Avro file, with each `long` as a `bigint`. */
export async function* recordsIn(file: Buffer): AsyncGenerator<unknown> {
  if (!file.subarray(0, MAGIC.length).equals(MAGIC)) throw new Error('it is not Avro');
  const header = decodeAt<Record<string, Buffer | undefined>>(PROPERTIES, file, MAGIC.length);
  const schema = JSON.parse(String(header.value['avro.schema']));
  const type = avsc.Type.forSchema(schema, { registry: { long: EXACT_LONG }, wrapUnions: false });
  const decompress = await decompressorOf(String(header.value['avro.codec'] ?? 'null'));
  const sync = file.subarray(header.offset, header.offset + SYNC_BYTES);

  for (let at = header.offset + SYNC_BYTES; at < file.length; ) {
    const count = decodeAt<number>(COUNT, file, at);
    const data = decodeAt<Buffer>(BYTES, file, count.offset);
    at = data.offset + SYNC_BYTES;
    if (!file.subarray(data.offset, at).equals(sync)) throw new Error('a block lacks its marker');
    const block = count.value > 0 ? decompress(data.value) : data.value;
    for (let number = 0, end = 0; number < count.value; number++) {
      const { value, offset } = decodeAt(type, block, end);
      end = offset;
      yield value;
    }
  }
}

function decodeAt<Value>(type: avsc.Type, bytes: Buffer, at: number): { value: Value; offset: number } {
  const decoded = type.decode(bytes, at);
  if (decoded.offset < 0) throw new Error('it is cut short');
  return decoded;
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
