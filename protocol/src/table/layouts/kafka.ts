import { Sink, signedBytes } from '../../across/sink.ts';
import { boundedRecordsOf } from '../../kafka/batch/batch.ts';
import {
  BATCH_HEADER_BYTES,
  type BatchHeader,
  CHECKSUM_AT,
  NO_TIMESTAMP,
  readBatchHeader,
  writeBatchHeader,
} from '../../kafka/batch/header.ts';
import { NULL_SIZE } from '../../kafka/batch/short-records.ts';
import { type Compression, loadBatchCodec, UNCOMPRESSED } from '../../kafka/compression/index.ts';
import { varintBytes } from '../../kafka/wire/writer.ts';
import { Allowance, MAX_VALUE_CELLS } from '../allowance.ts';
import { type Content, type Layout, NO_HEADERS, type SplitRecord } from './layout.ts';

const LONGEST_NUMBER_BYTES = 5;
const USUAL_RECORD_BYTES = 128;

// A recipe is the batch's header with no checksum, and then for each record how many offsets before it have none.
export const KAFKA_LAYOUT: Layout = {
  async inflate(batch, limitBytes) {
    const header = readBatchHeader(batch);
    const { compression } = header;
    if (compression === 'none') return { plain: batch, compression };
    const records = (await loadBatchCodec(compression)).decompress(
      batch.subarray(BATCH_HEADER_BYTES),
      limitBytes,
    );
    return { plain: batchOf({ ...header, compression: 'none' }, records), compression };
  },

  async deflate(plain, name) {
    const codec = await loadBatchCodec(name as Compression);
    const records = codec.compress(plain.subarray(BATCH_HEADER_BYTES));
    return batchOf({ ...readBatchHeader(plain), compression: codec.name }, records);
  },

  split(plain, _, recipe) {
    const head = batchOf(readBatchHeader(plain), Buffer.alloc(0)).fill(0, CHECKSUM_AT, CHECKSUM_AT + 4);
    recipe.reserve(head.length);
    recipe.copy(head, 0, head.length);
    const records: SplitRecord[] = [];
    let nextIndex = 0;
    const allowance = new Allowance();
    const bounds = { limitBytes: plain.length, maxHeaders: MAX_VALUE_CELLS };
    for (const { offsetDelta, timestamp, key, value, headers, headerCount } of boundedRecordsOf(
      plain,
      UNCOMPRESSED,
      bounds,
    )) {
      allowance.spend(headerCount);
      recipe.reserve(LONGEST_NUMBER_BYTES);
      recipe.signed(offsetDelta - nextIndex);
      nextIndex = offsetDelta + 1;
      records.push({
        index: offsetDelta,
        timestamp: timestamp === NO_TIMESTAMP ? null : timestamp,
        key,
        headers:
          headers.length === 0
            ? NO_HEADERS
            : headers.map(([name, value]) => ({ name: name.toString(), value })),
        value,
      });
    }
    return { records };
  },

  join(recipe, _, next) {
    const header = readBatchHeader(recipe.bytes(BATCH_HEADER_BYTES));
    const sink = new Sink(header.recordCount * USUAL_RECORD_BYTES, BATCH_HEADER_BYTES);
    for (let left = header.recordCount, index = 0; left > 0; left--, index++) {
      index += recipe.varint();
      const content = next();
      writeRecord(sink, (content.timestamp ?? NO_TIMESTAMP) - header.baseTimestamp, index, content);
    }
    const batch = sink.written;
    writeBatchHeader(batch, header);
    return batch;
  },
};

function batchOf(header: BatchHeader, records: Buffer): Buffer {
  const batch = Buffer.concat([Buffer.allocUnsafe(BATCH_HEADER_BYTES), records]);
  writeBatchHeader(batch, header);
  return batch;
}

function writeRecord(
  sink: Sink,
  timestampDelta: number,
  offsetDelta: number,
  { key, value, headers }: Content,
): void {
  let size = 1 + varintBytes(timestampDelta) + signedBytes(offsetDelta) + signedBytes(headers.length);
  size += sizedBytes(key?.length) + sizedBytes(value?.length);
  for (const header of headers)
    size += sizedBytes(Buffer.byteLength(header.name)) + sizedBytes(header.value?.length);
  sink.reserve(LONGEST_NUMBER_BYTES + size);
  sink.signed(size);
  sink.byte(0);
  sink.signedLong(timestampDelta);
  sink.signed(offsetDelta);
  writeSized(sink, key);
  writeSized(sink, value);
  sink.signed(headers.length);
  for (const header of headers) {
    sink.signed(Buffer.byteLength(header.name));
    sink.text(header.name);
    writeSized(sink, header.value);
  }
}

function sizedBytes(size = NULL_SIZE): number {
  return signedBytes(size) + Math.max(size, 0);
}

function writeSized(sink: Sink, bytes: Uint8Array | null): void {
  sink.signed(bytes?.length ?? NULL_SIZE);
  if (bytes) sink.all(bytes);
}
