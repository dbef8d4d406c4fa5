import { deepStrictEqual } from 'node:assert';
import { COMPRESSIONS, readBatchHeader } from '@varve/protocol/kafka';
import { decodeMessage, PULSAR_COMPRESSIONS } from '@varve/protocol/pulsar';
import { MiB } from '@varve/runtime';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { avroData } from './avro-arbitraries.ts';
import { kafkaEntry, pulsarEntry, seenIn } from './batches.ts';
import { convert } from './one-file.ts';

const bytes = fc.uint8Array({ maxLength: 20 }).map((each) => Buffer.from(each));
const text = fc.string({ unit: 'binary', maxLength: 8 });
const orNull = (arbitrary) => fc.option(arbitrary, { nil: null });
const orAbsent = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const time = fc.integer({ min: 1, max: 2 ** 45 });
const framed = (value, id = 0) => Buffer.concat([Buffer.of(0, 0, 0, 0, id), value]);

const kafkaBatch = (value) =>
  fc.record({
    compression: fc.constantFrom(...COMPRESSIONS),
    records: fc.array(
      fc.record({
        key: orNull(bytes),
        value: orNull(value),
        timestamp: fc.oneof(time, fc.constant(-1)),
        headers: fc.array(
          fc.tuple(
            fc.oneof(
              text.map((name) => Buffer.from(name)),
              bytes,
            ),
            orNull(bytes),
          ),
          { maxLength: 3 },
        ),
      }),
      { minLength: 1, maxLength: 5 },
    ),
  });

const pulsarBatch = (payload) =>
  fc.record({
    compression: fc.constantFrom(...PULSAR_COMPRESSIONS),
    isBatched: fc.boolean(),
    version: fc.constantFrom(0, 0, 9, undefined),
    messages: fc.array(
      fc.record({
        payload,
        metadata: fc.record({
          partitionKey: orAbsent(
            fc.oneof(
              text,
              bytes.map((key) => key.toString('base64')),
            ),
          ),
          partitionKeyB64Encoded: orAbsent(fc.boolean()),
          nullPartitionKey: fc.constantFrom(undefined, undefined, true),
          nullValue: fc.constantFrom(undefined, undefined, true),
          compactedOut: fc.constantFrom(undefined, undefined, undefined, true),
          orderingKey: orAbsent(bytes),
          eventTime: orAbsent(fc.oneof(time, fc.constant(2n ** 60n))),
          sequenceId: fc.nat(),
          properties: fc.array(fc.record({ key: text, value: text }), { maxLength: 2 }),
        }),
      }),
      { minLength: 1, maxLength: 5 },
    ),
  });

const entryOf = ({ records, messages, ...options }) =>
  records ? kafkaEntry(records, options.compression) : pulsarEntry(messages, options);

async function expectSame({ entries, replayed }) {
  const before = await Promise.all(entries.map(seenIn));
  for (const staysCompressed of [false, true])
    deepStrictEqual(await Promise.all((await replayed(staysCompressed)).map(seenIn)), before);
}

test('replay from Parquet equals what was sent, for every codec and both protocols, whatever the values are', () => {
  const story = avroData.chain(({ definition, values }) => {
    const value = fc.oneof(fc.constantFrom(...values), bytes);
    const batches = fc.array(
      fc.oneof(
        kafkaBatch(
          fc.oneof(
            value.map((each) => framed(each)),
            bytes,
          ),
        ),
        pulsarBatch(value),
      ),
      { minLength: 1, maxLength: 5 },
    );
    return fc.tuple(fc.constantFrom([definition], [definition], []), batches, fc.constantFrom(1, 300, MiB));
  });
  return fc.assert(
    fc.asyncProperty(story, async ([definitions, batches, groupBytes]) => {
      const converted = await convert(await Promise.all(batches.map(entryOf)), definitions, { groupBytes });
      await expectSame(converted);
      const offsets = converted.entries.flatMap(({ firstOffset, recordCount }, at) => {
        const isLeftOut = (index) =>
          batches[at].isBatched && batches[at].messages[index].metadata.compactedOut;
        return Array.from({ length: recordCount }, (_, index) => index).flatMap((index) =>
          isLeftOut(index) ? [] : firstOffset + index,
        );
      });
      expect((await converted.rows()).map(({ offset }) => Number(offset))).toEqual(offsets);
    }),
  );
});

test('any value of any Avro schema is kept in its columns alone', () =>
  fc.assert(
    fc.asyncProperty(avroData, async ({ definition, values }) => {
      const entries = [
        await kafkaEntry(values.map((value) => ({ value: framed(value) }))),
        await pulsarEntry(
          values.map((payload) => ({ payload })),
          { version: 0 },
        ),
      ];
      const converted = await convert(entries, [definition]);
      await expectSame(converted);
      for (const { value, undecoded } of await converted.rows())
        expect([value, undecoded]).toEqual([null, null]);
    }),
  ));

test('ordinary batches are not kept twice', async () => {
  const noise = (length) => Buffer.from(crypto.getRandomValues(new Uint8Array(length)));
  const properties = [{ key: 'name', value: 'v'.repeat(200) }];
  const messages = () =>
    Array.from({ length: 4 }, (_, sequenceId) => ({
      payload: noise(10_000),
      metadata: {
        partitionKey: noise(9).toString('base64'),
        partitionKeyB64Encoded: sequenceId > 1,
        eventTime: 5,
        sequenceId,
        properties,
      },
    }));
  const records = messages().map(({ payload }) => ({
    key: noise(4),
    value: payload,
    headers: [[Buffer.from('é'), null]],
  }));
  for (const entry of [
    await kafkaEntry(records, 'lz4'),
    await pulsarEntry(messages()),
    await pulsarEntry(messages(), { isBatched: false }),
  ])
    expect((await convert([entry])).file.length).toBeLessThan(entry.payload.length + 4000);
});

test('a batch that would be too large for a client is compressed again', async () => {
  const value = Buffer.alloc(2 * MiB, 'abc');
  const converted = await convert([
    await kafkaEntry([{ value }], 'gzip'),
    await pulsarEntry([{ payload: value }], { compression: 'lz4' }),
  ]);
  const [kafka, pulsar] = await converted.replayed();
  expect([
    readBatchHeader(kafka.payload).compression,
    decodeMessage(pulsar.payload).metadata.compression,
  ]).toEqual(['gzip', 'lz4']);
  await expectSame(converted);
});

test('what cannot be opened stays whole, with a row for each offset that says why', async () => {
  const messages = [{ payload: Buffer.from('a') }, { payload: Buffer.from('b') }];
  const huge = await pulsarEntry([{ payload: Buffer.alloc(33 * MiB) }], { compression: 'zstd' });
  const entries = [
    await pulsarEntry(messages, { outer: { encryptionKeys: [{ key: 'k', value: Buffer.of(1) }] } }),
    {
      ...(await pulsarEntry(messages, {
        isBatched: false,
        outer: { uuid: 'u', chunkId: 0, numChunksFromMsg: 2 },
      })),
      kind: 'chunk',
    },
    { ...huge, payload: Buffer.from('no message') },
    huge,
    { ...(await pulsarEntry(messages)), kind: 'redriven' },
  ];
  const converted = await convert(entries);
  expect(await converted.replayed()).toEqual(converted.entries);
  const rows = await converted.rows();
  expect(rows.map(({ undecoded }) => undecoded)).toEqual([
    'encrypted',
    'encrypted',
    'chunk',
    'undecodable',
    'too large',
  ]);
  expect(Buffer.from(rows[0].value)).toEqual(entries[0].payload);
});

test('a batch that a truncation cuts through is replayed whole, and has rows only for what is left', async () => {
  const values = ['a', 'b', 'c'].map((value) => ({ value: Buffer.from(value) }));
  const converted = await convert([await kafkaEntry(values, 'snappy')], [], { truncatedOffset: 2 });
  await expectSame(converted);
  expect(await converted.rows()).toMatchObject([
    { partition: 3, offset: 2n, value: new Uint8Array(values[2].value) },
  ]);
});
