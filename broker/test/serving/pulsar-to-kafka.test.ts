import { loadedCodec } from '@varve/protocol/compression';
import { encodeBatch, PULSAR_COMPRESSIONS, readMessage } from '@varve/protocol/pulsar';
import { MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { encodeSchemaVersion } from '../../src/pulsar/schemas.ts';
import { fetchAll, partitionOf } from './across-rig.ts';
import { produce, publish, publishChunk, publishEntry, publishMany, withCluster } from './cluster-rig.ts';

const summaryOf = (records) =>
  records.map(({ offset, value, headers }) => [offset, headers['varve.unmapped'] ?? value?.toString()]);

function withTopic(story) {
  return withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    await story({ broker, producer: await produce(broker, 't'), partition: await partitionOf(broker, 't') });
  });
}

test('messages and batches of every codec become records at their own offsets', () =>
  withTopic(async ({ producer, partition }) => {
    const batch = encodeBatch([
      { metadata: { nullValue: true }, payload: Buffer.alloc(0) },
      { payload: Buffer.alloc(0) },
    ]);
    for (const compression of PULSAR_COMPRESSIONS) {
      const send = (fields, plain) =>
        publishEntry(
          producer,
          { ...fields, compression, uncompressedSize: plain.length },
          loadedCodec(compression).compress(plain),
        );
      await send({}, Buffer.from(compression));
      await send({ numMessagesInBatch: 2 }, batch);
    }
    const values = PULSAR_COMPRESSIONS.flatMap((compression) => [compression, undefined, '']);
    expect(summaryOf(await fetchAll(partition))).toEqual([...values.entries()]);
  }));

test('a delayed message is there at once, with its event time, schema version and ordering key', () =>
  withTopic(async ({ producer, partition }) => {
    const fields = {
      partitionKey: 'k',
      orderingKey: Buffer.from('o'),
      eventTime: 77,
      deliverAtTime: 2 ** 50,
      schemaVersion: encodeSchemaVersion(3),
    };
    await publishEntry(producer, fields, Buffer.from('v'));
    const headers = { 'varve.ordering-key': 'o', 'varve.schema-version': '3' };
    expect(await fetchAll(partition)).toEqual([
      { offset: 0, timestamp: 77, key: 'k', value: Buffer.from('v'), headers },
    ]);
  }));

test('a chunked message is one record at its last chunk, wherever a reader starts', () =>
  withTopic(async ({ producer, partition }) => {
    await publishChunk(producer, 'a', 0, 3);
    await publishChunk(producer, 'b', 0, 2);
    await publishMany(producer, 100);
    await publishChunk(producer, 'a', 1, 3);
    await publishChunk(producer, 'b', 1, 2);
    await publishChunk(producer, 'a', 2, 3);
    expect(summaryOf(await fetchAll(partition, 104))).toEqual([[104, 'a0a1a2']]);
    const all = summaryOf(await fetchAll(partition));
    expect([all.length, all[0], ...all.slice(-2)]).toEqual([102, [2, 'm0'], [103, 'b0b1'], [104, 'a0a1a2']]);
  }));

test.each([
  ['a repeated chunk counts once', [0, 1, 1, 2, 1, 2], [[3, 'a0a1a2']]],
  ['a message that is begun again counts from there', [0, 1, 0, 1, 2], [[4, 'a0a1a2']]],
  ['a message with a hole is reported', [0, 2], [[1, 'incomplete-chunks']]],
  ['a message with no start is reported', [1, 2], [[1, 'incomplete-chunks']]],
  ['a message with no end is no record', [0, 1], []],
])('%s', (_, chunkIds, expected) =>
  withTopic(async ({ producer, partition }) => {
    for (const chunkId of chunkIds) await publishChunk(producer, 'a', chunkId, 3);
    expect(summaryOf(await fetchAll(partition))).toEqual(expected);
  }),
);

test('a message whose first chunk has been deleted is reported', () =>
  withTopic(async ({ producer, partition }) => {
    for (const chunkId of [0, 1, 2]) await publishChunk(producer, 'a', chunkId, 3);
    await partition.owned.truncate(1);
    expect(summaryOf(await fetchAll(partition))).toEqual([[2, 'incomplete-chunks']]);
  }));

test('what cannot be opened is one record with the stored bytes and the reason, and reading goes on', () =>
  withTopic(async ({ broker, producer, partition }) => {
    const body = Buffer.from('stored');
    const encryptionKeys = [{ key: 'k', value: Buffer.from('x') }];
    await publishEntry(producer, { encryptionKeys, numMessagesInBatch: 3 }, body);
    await publishEntry(producer, { compression: 'lz4', uncompressedSize: 99, numMessagesInBatch: 2 }, body);
    await publishEntry(producer, { compression: 'zstd', uncompressedSize: 65 * MiB }, body);
    for (const id of [0, 1]) await publishChunk(producer, 'a', id, 2, { totalChunkMsgSize: 65 * MiB });
    await publish(producer, 'fine');

    const records = await fetchAll(partition);
    expect(summaryOf(records)).toEqual([
      [2, 'encrypted'],
      [4, 'undecodable'],
      [5, 'too-large'],
      [7, 'too-large'],
      [8, 'fine'],
    ]);
    expect(readMessage(records[0].value)).toMatchObject({ metadata: { encryptionKeys }, payload: body });
    expect(broker.unmapped.count).toBe(4);
  }));
