import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createAdmin } from '@varve/client';
import { S3Server } from '@varve/testing';
import { expect, onTestFinished, test } from 'vitest';
import { runKcat } from '../../support/kcat.ts';
import { readAll } from '../../support/messages.ts';
import { patiently, Stage } from './stage.ts';

const KEYS = 5000;
const KILLS = 3;
const BATCH = 100;
const COMPACTED = { 'cleanup.policy': 'compact', 'delete.retention.ms': 0, 'segment.bytes': '4KiB' };
const SETTINGS = {
  'on-bookies': COMPACTED,
  'in-objects': { ...COMPACTED, 'storage.class': 'tiered', 'local.retention.ms': 0 },
};

const keys = Array.from({ length: KEYS }, (_, number) => `key-${number}`);
const isDeleted = (_, number) => number % 10 === 0;
const written = [
  ...keys.map((key) => ({ key, value: Buffer.from('first') })),
  ...keys.map((key) => ({ key, value: Buffer.from('second') })),
  ...keys.filter(isDeleted).map((key) => ({ key, value: null })),
];
const live = keys.filter((key, number) => !isDeleted(key, number)).map((key) => `${key} second`);

test('5,000 keys, compacted while their owner is killed again and again, read as just the live ones', async () => {
  const s3 = await S3Server.start();
  onTestFinished(() => s3.stop());
  const broker = { args: ['--object-store', `s3://${s3.bucket}`], env: s3.environment(s3.port) };
  const { cluster } = await Stage.start({ brokers: 2, broker });
  await using client = await connect(cluster.serviceUrl, { onWarning: () => {} });
  const topicsApi = () => createAdmin(cluster.httpUrl).topics;
  const storageOf = async (topic) => (await topicsApi().stats(topic))[0].storage;

  for (const [topic, settings] of Object.entries(SETTINGS)) {
    await topicsApi().create(topic, { settings });
    const share = written.length / KILLS;
    for (let round = 0; round < KILLS; round++) {
      const producer = await client.producer(topic, { compression: 'zstd' });
      for (let at = round * share; at < (round + 1) * share; at += BATCH)
        await producer.sendAll(written.slice(at, at + BATCH));
      await producer.close();
      const owner = await cluster.ownerOf(topic);
      await topicsApi().compact(topic);
      await sleep(100 * (round + 1));
      await owner.kill();
      await owner.start();
    }
  }

  for (const topic of Object.keys(SETTINGS)) {
    await patiently(async () => {
      const { compaction, localBytes, offloadedBytes } = await storageOf(topic);
      const elsewhere = topic === 'in-objects' ? localBytes : offloadedBytes;
      const rawBytes = localBytes + offloadedBytes - compaction.compactedBytes;
      return !compaction.isCompacting && elsewhere === 0 && rawBytes === 0;
    }, `${topic} to be compacted`);

    await using reader = await client.reader(topic);
    expect((await readAll(reader)).map(({ key, value }) => `${key} ${value}`)).toEqual(live);
    const throughKafka = await runKcat(cluster.kafkaServers, '-Ceq', '-t', topic, '-K', ' ');
    expect(throughKafka.trimEnd().split('\n')).toEqual(live);
  }
  for (const kind of ['ledgers', 'objects'])
    expect((await (await cluster.call('GET', `/api/v1/orphaned-${kind}`)).json()).orphans).toEqual([]);
  expect(cluster.crashes).toEqual([]);
});
