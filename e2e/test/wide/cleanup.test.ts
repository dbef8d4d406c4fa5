import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAdmin } from '@varve/client';
import { eventually, npmProjectWith, S3Server } from '@varve/testing';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { Standalone } from '../../src/standalone.ts';
import { varve } from '../support/varve.ts';

const HOUR_MS = 3_600_000;
const PATIENCE_MS = 60_000;
/** Several times what a pass that is due takes to start and finish. */
const QUIET_MS = 2500;
const COMPACTED = { 'cleanup.policy': 'compact', 'segment.ms': 1000, 'min.cleanable.dirty.ratio': 0.01 };
const CLASSES = {
  ledger: {},
  tiered: { 'local.retention.ms': 0 },
  diskless: {},
};

const [s3, kafkajsProject] = await Promise.all([S3Server.start(), npmProjectWith('kafkajs@2.2.4')]);
const { Kafka, ConfigResourceTypes, logLevel, Partitioners } = createRequire(
  join(kafkajsProject, 'index.js'),
)('kafkajs');
const server = await Standalone.start({
  env: s3.environment(s3.port),
  args: ['--object-store', `s3://${s3.bucket}`],
});
const kafka = new Kafka({ brokers: [server.kafkaAddress], logLevel: logLevel.NOTHING });
const [admin, producer] = [
  kafka.admin(),
  kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner }),
];
await Promise.all([admin.connect(), producer.connect()]);
const { topics } = createAdmin(server.httpUrl);

afterAll(async () => {
  await Promise.all([admin.disconnect(), producer.disconnect()]);
  await server.kill();
  await s3.stop();
});

const until = (condition, what) => eventually(condition, what, PATIENCE_MS);
const entriesOf = (settings) =>
  Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));

/** A topic of one partition that kafkajs makes, sets, writes and reads. A row is `key:value`, or `key` for a tombstone. */
async function topicOf(storageClass, purpose, settings) {
  const topic = `${storageClass}-${purpose}`;
  const all = { 'storage.class': storageClass, ...CLASSES[storageClass], ...settings };
  await admin.createTopics({ topics: [{ topic, numPartitions: 1, configEntries: entriesOf(all) }] });
  const bounds = async () => {
    const [{ low, high }] = await admin.fetchTopicOffsets(topic);
    return [Number(low), Number(high)];
  };
  const rows = async () => {
    const [start, end] = await bounds();
    return start < end ? readRows(topic, end) : [];
  };
  return {
    ...{ name: topic, bounds, rows },
    async set(changes) {
      const configEntries = entriesOf(Object.assign(all, changes));
      await admin.alterConfigs({
        resources: [{ type: ConfigResourceTypes.TOPIC, name: topic, configEntries }],
      });
    },
    async write(written, timestamp = Date.now()) {
      const messages = written
        .map((row) => row.split(':'))
        .map(([key, value = null]) => ({ key, value, timestamp }));
      await producer.send({ topic, messages });
    },
    async becomes(expected) {
      await vi.waitFor(async () => expect(await rows()).toEqual(expected), {
        timeout: PATIENCE_MS,
        interval: 500,
      });
    },
    async stays(expected) {
      await sleep(QUIET_MS);
      expect(await rows()).toEqual(expected);
    },
    filed: () =>
      until(async () => {
        const [{ storage }] = await topics.stats(topic);
        return (
          storageClass === 'ledger' ||
          (storage.localBytes === 0 && !storage.isCopying && storage.offloadedBytes > 0)
        );
      }, `${topic} to be in segments of the bucket`),
  };
}

async function readRows(topic, endOffset) {
  const consumer = kafka.consumer({ groupId: crypto.randomUUID(), maxWaitTimeInMs: 50 });
  const rows = [];
  let nextOffset = 0;
  consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload }) => {
    nextOffset = Number(payload.lastOffset) + 1;
  });
  await consumer.subscribe({ topic, fromBeginning: true });
  const eachMessage = async ({ message: { offset, key, value } }) =>
    void rows.push(`${offset} ${key}${value ? `:${value}` : ''}`);
  await consumer.run({ eachMessage, autoCommit: false });
  await until(() => nextOffset >= endOffset, `the end of ${topic}`).finally(() => consumer.disconnect());
  return rows;
}

describe.for(Object.keys(CLASSES))("with Kafka's settings and calls, on a %s topic", (storageClass) => {
  test.concurrent('min.compaction.lag.ms keeps a replaced value', async () => {
    const topic = await topicOf(storageClass, 'min-lag', {
      ...COMPACTED,
      'min.compaction.lag.ms': HOUR_MS,
    });
    await topic.write(['a:1', 'a:2']);
    await topic.stays(['0 a:1', '1 a:2']);
    await topic.set({ 'min.compaction.lag.ms': 1000 });
    await topic.becomes(['1 a:2']);
  });

  test.concurrent('max.compaction.lag.ms closes the open segment, which is otherwise left alone', async () => {
    const topic = await topicOf(storageClass, 'max-lag', {
      ...COMPACTED,
      'segment.ms': HOUR_MS,
      'local.retention.ms': HOUR_MS,
    });
    await topic.write(['a:1', 'a:2']);
    await topic.stays(['0 a:1', '1 a:2']);
    await topic.set({ 'max.compaction.lag.ms': 1000 });
    await topic.becomes(['1 a:2']);
  });

  test.concurrent('min.cleanable.dirty.ratio waits for enough that is new', async () => {
    const topic = await topicOf(storageClass, 'ratio', { ...COMPACTED, 'min.cleanable.dirty.ratio': 0.5 });
    const [long, longer] = ['x'.repeat(5000), 'y'.repeat(20_000)];
    await topic.write(['a:1', 'a:2', `b:${long}`]);
    await topic.becomes(['1 a:2', `2 b:${long}`]);
    await topic.write(['a:3']);
    await topic.stays(['1 a:2', `2 b:${long}`, '3 a:3']);
    await topic.write([`b:${longer}`]);
    await topic.becomes(['3 a:3', `4 b:${longer}`]);
  });

  test.concurrent('delete.retention.ms keeps a tombstone', async () => {
    const topic = await topicOf(storageClass, 'tombstone', {
      ...COMPACTED,
      'delete.retention.ms': HOUR_MS,
    });
    await topic.write(['a:1', 'a', 'b:1']);
    await topic.becomes(['1 a', '2 b:1']);
    await topic.stays(['1 a', '2 b:1']);
    await topic.set({ 'delete.retention.ms': 0 });
    await topic.becomes(['2 b:1']);
  });

  test.concurrent('retention.ms deletes the latest values under compact,delete, and not under compact', async () => {
    const topic = await topicOf(storageClass, 'both', { ...COMPACTED, 'retention.ms': 1000 });
    await topic.write(['a:1', 'a:2']);
    await topic.becomes(['1 a:2']);
    await topic.stays(['1 a:2']);
    await topic.set({ 'cleanup.policy': 'compact,delete' });
    await until(async () => (await topic.bounds())[0] === 2, 'the latest value to go');
  });

  test.concurrent('a time finds its offset, and truncation and retention move the start', async () => {
    const topic = await topicOf(storageClass, 'history', { 'segment.ms': 1000 });
    const startMs = Date.now() - HOUR_MS;
    const offsetAt = async (ms) =>
      (await admin.fetchTopicOffsetsByTimestamp(topic.name, startMs + ms))[0].offset;
    await topic.write(['a:0', 'a:1'], startMs);
    await topic.write(['a:2', 'a:3'], startMs + 100);
    await topic.filed();
    await topic.set({ 'segment.ms': HOUR_MS });
    await topic.write(['a:4'], startMs + 200);
    expect(await Promise.all([0, 1, 100, 101].map(offsetAt))).toEqual(['0', '2', '2', '4']);

    await admin.deleteTopicRecords({ topic: topic.name, partitions: [{ partition: 0, offset: '3' }] });
    expect(await topic.rows()).toEqual(['3 a:3', '4 a:4']);
    await topic.set({ 'retention.ms': 1000 });
    await until(async () => (await topic.bounds())[0] === 5, 'retention');
    await topic.set({ 'retention.ms': HOUR_MS });
    await topic.write(['a:5']);
    expect(await topic.rows()).toEqual(['5 a:5']);
  });
});

test('the audit then finds all that is listed, and no orphan', async () => {
  const audit = await varve('storage', 'audit', '--verify', '--url', server.httpUrl);
  expect(audit).toMatchObject({ code: 0, stdout: expect.stringMatching(/ [1-9]\d* objects/) });
});
