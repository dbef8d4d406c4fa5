import { isUtf8 } from 'node:buffer';
import { FormatError, KiB, MiB } from '@varve/runtime';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  batchToKafka,
  cutRecords,
  emptyKafkaBatch,
  messageToKafka,
  recordsToPulsar,
  recordToPulsar,
} from '../src/across/index.ts';
import {
  BATCH_HEADER_BYTES,
  checkProducedBatch,
  encodeRecordBatch,
  loadedBatchCodec,
  readBatchHeader,
  recordsOf,
  verifyBatchChecksum,
} from '../src/kafka/index.ts';
import { decodeBatch, decodeMessage, encodeBatch, encodeMessage, keyHash } from '../src/pulsar/index.ts';

const NONE = loadedBatchCodec('none');
const ENVELOPE = { sequenceId: 7, publishTime: 5000 };
const STAMP = { publishTime: 5000, headers: [] };

const bytes = (text) => Buffer.from(text);
const text = fc.oneof(fc.string({ unit: 'binary', maxLength: 70 }), fc.constantFrom('', 'a', 'b'));
const binary = fc.uint8Array({ maxLength: 200, size: 'max' }).map(bytes);
const anyBytes = fc.oneof(text.map(bytes), binary);
const orNull = (arbitrary) => fc.option(arbitrary, { nil: null });
const orAbsent = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const time = fc.oneof(
  fc.integer({ min: 1, max: 9999 }),
  fc.integer({ min: 1, max: Number.MAX_SAFE_INTEGER }),
);

const plainHeaders = fc
  .uniqueArray(fc.tuple(text, text), { selector: ([name]) => name, maxLength: 20, size: 'max' })
  .map((pairs) => pairs.map((pair) => pair.map(bytes)));
const anyName = fc.oneof(anyBytes, fc.constant(bytes('varve.headers')));
const anyHeaders = fc.oneof(plainHeaders, fc.array(fc.tuple(anyName, orNull(anyBytes)), { maxLength: 4 }));

function kafkaRecords(headers, timestamp) {
  const record = fc.record({ key: orNull(anyBytes), value: orNull(anyBytes), headers, timestamp });
  return fc
    .array(record, { minLength: 1, maxLength: 8 })
    .map((records) => records.map((each, offsetDelta) => ({ ...each, offsetDelta })));
}

function runOf(records) {
  const body = encodeRecordBatch(records).subarray(BATCH_HEADER_BYTES);
  return { records: body, count: records.length, baseTimestamp: records[0].timestamp };
}

/** As a consumer that follows the manual would. */
function restored({ metadata, payload }, offsetDelta) {
  const { partitionKey, partitionKeyB64Encoded, properties, nullValue, eventTime } = metadata;
  const list = properties.find(({ key }) => key === 'varve.headers');
  const half = (plain, base64) =>
    base64 === undefined ? (plain === null ? null : bytes(plain)) : Buffer.from(base64, 'base64');
  const headers = list
    ? JSON.parse(list.value).map((each) => [
        half(each.name, each.nameBase64),
        half(each.value, each.valueBase64),
      ])
    : properties.map(({ key, value }) => [bytes(key), bytes(value)]);
  const key = partitionKeyB64Encoded
    ? Buffer.from(partitionKey.toString(), 'base64')
    : (partitionKey ?? null);
  return { key, value: nullValue ? null : payload, headers, timestamp: eventTime || -1, offsetDelta };
}

function messagesIn(message) {
  const whole = decodeMessage(message);
  const count = whole.metadata.numMessagesInBatch;
  return count === undefined ? [whole] : decodeBatch(whole.payload, count);
}

function validRecordsOf(batch) {
  checkProducedBatch(batch, readBatchHeader(batch), NONE, MiB);
  return [...recordsOf(batch, NONE, MiB)];
}

test('a Pulsar consumer can restore any record exactly, from a batch or alone', () => {
  fc.assert(
    fc.property(kafkaRecords(anyHeaders, fc.oneof(time, fc.constant(-1))), (records) => {
      const messages = messagesIn(recordsToPulsar(runOf(records), ENVELOPE).message);
      expect(messages.map(restored)).toEqual(records);
      for (const [index, { metadata }] of messages.entries()) {
        expect(isUtf8(metadata.partitionKey ?? bytes(''))).toBe(true);
        expect(keyHash(metadata)).toBe(keyHash({ partitionKey: records[index].key ?? undefined }));
        expect(new Set(metadata.properties.map(({ key }) => key)).size).toBe(metadata.properties.length);
      }
      const lone = recordToPulsar(runOf(records.slice(0, 1)), ENVELOPE);
      if (lone) expect(messagesIn(lone.message).map(restored)).toEqual(records.slice(0, 1));
      else expect([records[0].value, records[0].headers]).toEqual([bytes(''), []]);
    }),
  );
});

test('records with plain headers come back from Pulsar as the very same bytes', () => {
  fc.assert(
    fc.property(kafkaRecords(plainHeaders, time), (records) => {
      const { payload } = decodeMessage(recordsToPulsar(runOf(records), ENVELOPE).message);
      expect(batchToKafka(payload, records.length, STAMP)).toEqual(encodeRecordBatch(records));
    }),
  );
});

test('any Pulsar message is the same record from a batch and alone', () => {
  const message = fc.record({
    key: orAbsent(anyBytes),
    isBase64: fc.boolean(),
    value: orNull(anyBytes),
    orderingKey: orAbsent(binary),
    eventTime: orAbsent(time),
    pairs: fc.array(fc.tuple(text, text), { maxLength: 4 }),
  });
  const stamp = { publishTime: 5000, headers: [[bytes('last'), bytes('1')]] };
  const metadataOf = ({ key, isBase64, value, orderingKey, eventTime, pairs }) => ({
    partitionKey: isBase64 ? key?.toString('base64') : key,
    partitionKeyB64Encoded: isBase64,
    nullValue: value === null,
    orderingKey,
    eventTime,
    properties: pairs.map(([key, value]) => ({ key, value })),
  });
  const recordOf = ({ key = null, value, orderingKey, eventTime = 5000, pairs }, offsetDelta) => {
    const ordering = orderingKey ? [[bytes('varve.ordering-key'), orderingKey]] : [];
    const headers = [...pairs.map((pair) => pair.map(bytes)), ...ordering, ...stamp.headers];
    return { offsetDelta, timestamp: eventTime, key, value, headers };
  };
  fc.assert(
    fc.property(fc.array(message, { minLength: 1, maxLength: 8 }), (messages) => {
      const batch = encodeBatch(
        messages.map((each) => ({ metadata: metadataOf(each), payload: each.value ?? bytes('') })),
      );
      expect(validRecordsOf(batchToKafka(batch, messages.length, stamp))).toEqual(messages.map(recordOf));
      const [first] = messages;
      const lone = encodeMessage({ ...ENVELOPE, producerName: 'p', ...metadataOf(first) }, bytes(''));
      expect(validRecordsOf(messageToKafka(lone, first.value, stamp))).toEqual([recordOf(first, 0)]);
    }),
  );
});

test('a damaged Pulsar batch gives a FormatError or a batch that every reader can read', () => {
  const metadata = { partitionKey: 'key', eventTime: 9, properties: [{ key: 'a', value: 'b' }] };
  const good = encodeBatch([1, 2, 3].map(() => ({ metadata, payload: bytes('value') })));
  const changes = fc.array(fc.tuple(fc.nat(good.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
  const marksOneCompactedOut = [[45, 32]];
  fc.assert(
    fc.property(changes, (each) => {
      const damaged = Buffer.from(good);
      for (const [index, byte] of each) damaged[index] = byte;
      let batch: Buffer;
      try {
        batch = batchToKafka(damaged, 3, STAMP);
      } catch (error) {
        return void expect(error).toBeInstanceOf(FormatError);
      }
      const { recordCount, lastOffsetDelta } = readBatchHeader(batch);
      if (recordCount === 3) return void expect(validRecordsOf(batch)).toHaveLength(3);
      // No producer may send such a batch, but it is what compaction leaves.
      verifyBatchChecksum(batch);
      const deltas = [...recordsOf(batch, NONE, MiB)].map(({ offsetDelta }) => offsetDelta);
      expect(deltas).toEqual([0, 1, 2].filter((delta) => deltas.includes(delta)));
      expect([deltas.length, lastOffsetDelta]).toEqual([recordCount, 2]);
    }),
    { numRuns: 1000, examples: [[marksOneCompactedOut]] },
  );
});

test('a header that is binary, null or repeated is listed, and the last of a name is the property', () => {
  const headers = [
    [bytes('trace'), Buffer.from([0xff, 0])],
    [bytes('gone'), null],
    [bytes('via'), bytes('a')],
    [bytes('via'), bytes('b')],
  ];
  const run = runOf([{ offsetDelta: 0, timestamp: 1, key: null, value: bytes('v'), headers }]);
  const list =
    '[{"name":"trace","valueBase64":"/wA="},{"name":"gone","value":null},{"name":"via","value":"a"},{"name":"via","value":"b"}]';
  expect(decodeMessage(recordToPulsar(run, ENVELOPE).message).metadata.properties).toEqual([
    { key: 'trace', value: '/wA=' },
    { key: 'via', value: 'b' },
    { key: 'varve.headers', value: list },
  ]);
});

test('a value of a size at which its length takes one more byte comes through both ways', () => {
  const sizes = [24, 25, 63, 64, 127, 128, 8191, 8192, 16_383, 16_384, MiB - 1, MiB, 2 * MiB];
  const records = sizes.map((size, offsetDelta) => ({
    offsetDelta,
    timestamp: 2 ** 28 - 6 + offsetDelta,
    key: null,
    value: Buffer.alloc(size, size),
    headers: [],
  }));
  const { payload } = decodeMessage(recordsToPulsar(runOf(records), ENVELOPE).message);
  expect(batchToKafka(payload, sizes.length, STAMP).equals(encodeRecordBatch(records))).toBe(true);
});

test('a batch with no records still spans its offsets', () => {
  expect(readBatchHeader(emptyKafkaBatch(3))).toMatchObject({ lastOffsetDelta: 2, recordCount: 0 });
});

test('a batch is cut in the same places for ever, since message ids come from them', () => {
  const sizes = [...Array(5).fill(700 * KiB), 3 * MiB, 1, 1];
  const { records, count } = runOf(
    sizes.map((size, offsetDelta) => ({
      offsetDelta,
      timestamp: 1,
      key: null,
      value: Buffer.alloc(size),
      headers: [],
    })),
  );
  const cuts = cutRecords(records, count);
  expect(cuts.map(({ firstIndex, count }) => [firstIndex, count])).toEqual([
    [0, 2],
    [2, 2],
    [4, 1],
    [5, 1],
    [6, 2],
  ]);
  expect([...cuts.map(({ start }) => start), records.length]).toEqual([0, ...cuts.map(({ end }) => end)]);

  const tiny = Buffer.alloc(7 * 100_000, Buffer.from('0c000000010100', 'hex'));
  expect(cutRecords(tiny, 100_000).map(({ count }) => count)).toEqual([67_650, 32_350]);
});
