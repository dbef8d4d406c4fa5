import { readBatchHeader } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { MemoryBudget, restoreFromObjects, serveKafka } from '../../src/index.ts';
import { KafkaClient } from '../kafka/rig.ts';
import { statsOf } from '../serving/cluster-rig.ts';
import { range, withRig } from './rig.ts';

const T = parseTopicName('t');
const KEYS = 30;
const COMPACTED = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 1 };
const IN_OBJECTS = { ...COMPACTED, 'storage.class': 'tiered', 'local.retention.ms': 0 };
const FROM_THE_BUCKET = { without: [], waitMs: 0, by: 'tester', progress() {} };
const withStore = (rig, options) => ({ store: rig.storeFor(rig.console.runtime), ...options });
const storageOf = async (rig) => (await statsOf(rig.broker, 't')).storage;
const write = (rig, count) => rig.write('t', count, (number) => `key ${number % KEYS}`);

async function writeAndCompact(rig, count) {
  await write(rig, count);
  await rig.broker.admin.storage.compact(T);
  await rig.until(async () => !(await storageOf(rig)).compaction.isCompacting, 'compaction');
  await rig.pass(3000);
}

async function auditOf({ broker: { admin } }) {
  const { missing } = await admin.storage.audit(T, { fromOffset: 0, verify: true });
  const pages = [await admin.storage.orphanedLedgers(0), await admin.storage.orphanedObjects()];
  return [...missing, ...pages.flatMap(({ orphans }) => orphans)];
}

test.each([
  ['on bookies', 'before', COMPACTED],
  ['on bookies', 'after', COMPACTED],
  ['in objects', 'before', IN_OBJECTS],
  ['in objects', 'after', IN_OBJECTS],
])('a restore finds the compacted segments %s, from a backup taken %s the first', (_, when, settings) =>
  withRig({ settings }, async (rig) => {
    await (when === 'before' ? write : writeAndCompact)(rig, 40);
    const backup = await rig.backUp();
    await writeAndCompact(rig, 20);
    await writeAndCompact(rig, 10);
    await write(rig, 3);
    await rig.pass(3000);
    const report = await rig.wipeAndRestore(backup, settings === IN_OBJECTS ? withStore(rig) : {});
    expect(report).toMatchObject({ lost: [], awaited: [], unplacedObjects: [] });
    expect([await rig.read('t'), await auditOf(rig)]).toEqual([range(40, 73), []]);
    await rig.broker.admin.settings.change({ level: 'tenant', name: 'public' }, { 'retention.paused': null });
    await rig.pass(1000);
    await writeAndCompact(rig, 2);
    expect(await rig.read('t')).toEqual(range(45, 75));
  }),
);

test.each([1, 4, 8, 15, 25, 40, 60])('a restore after a crash %i ms into a pass loses nothing', (afterMs) =>
  withRig({ settings: COMPACTED }, async (rig) => {
    const backup = await write(rig, 1).then(() => rig.backUp());
    await writeAndCompact(rig, 39);
    await write(rig, 20);
    await rig.broker.admin.storage.compact(T);
    await rig.pass(afterMs);
    rig.brokerHost.kill();
    rig.metadata.wipe();
    await rig.pass(3000);
    expect((await rig.restore(backup)).lost).toEqual([]);
    await rig.brokerHost.start().ready();
    expect((await rig.read('t')).slice(-KEYS)).toEqual(range(30, 60));
  }),
);

test('a restore rebuilds a compacted topic from the bucket alone, and reports a segment that is gone', () =>
  withRig({ settings: IN_OBJECTS }, async (rig) => {
    await writeAndCompact(rig, 70);
    const [{ compacted }] = (await rig.recordsUnder('/partitions')).values();
    const gone = compacted.segments.at(-2);
    rig.bucket.objects.delete(gone.copies[0].key);
    await rig.loseAllButTheBucket();
    const { lost, recovered } = await restoreFromObjects(rig.console, withStore(rig, FROM_THE_BUCKET));
    await Promise.all([...rig.bookies, rig.brokerHost].map((host) => host.start().ready()));
    const { firstOffset, endOffset } = gone;
    expect(lost).toMatchObject([{ firstOffset, endOffset }, { firstOffset: 70 }]);
    expect(await rig.read('t')).toEqual([...range(40, firstOffset), ...range(endOffset, 70)]);
    expect(recovered).toMatchObject([{ endOffset: firstOffset }, { firstOffset: endOffset, endOffset: 70 }]);
  }));

test("Kafka's consumers are taken past the lost offsets that a restored log ends with", () =>
  withRig({ settings: IN_OBJECTS }, async (rig) => {
    await writeAndCompact(rig, 3);
    await rig.loseAllButTheBucket();
    await restoreFromObjects(rig.console, withStore(rig, FROM_THE_BUCKET));
    await Promise.all([...rig.bookies, rig.brokerHost].map((host) => host.start().ready()));
    const { runtime } = rig.brokerHost;
    const address = { host: 'broker', port: 9092 };
    await serveKafka(runtime, address, rig.broker, {
      maxMessageBytes: MiB,
      budget: new MemoryBudget(runtime.clock),
    });
    const client = await KafkaClient.connect(rig, address);
    const { records, highWatermark } = await client.fetch('t', 3, { maxWaitMs: 500, minBytes: 1 });
    const { baseOffset, lastOffsetDelta, recordCount } = readBatchHeader(records);
    expect([baseOffset + lastOffsetDelta + 1, recordCount]).toEqual([highWatermark, 0]);
  }));

test('a compacted segment that is lost holds compaction up until it is skipped', () =>
  withRig({ settings: IN_OBJECTS }, async (rig) => {
    await writeAndCompact(rig, KEYS);
    const [{ compacted }] = (await rig.recordsUnder('/partitions')).values();
    const { firstOffset, endOffset, copies } = compacted.segments[1];
    rig.bucket.objects.delete(copies[0].key);
    expect(await auditOf(rig)).toMatchObject([{ firstOffset, endOffset, hasSoundCopy: false }]);
    await write(rig, 1);
    await rig.broker.admin.storage.compact(T);
    const failure = await rig.until(async () => (await storageOf(rig)).compaction.failure, 'a failure');
    expect(failure).toContain(copies[0].key);

    const { ranges } = await rig.find('t');
    expect(ranges).toMatchObject([{ firstOffset, endOffset }]);
    await rig.skip('t', { ranges: [{ firstOffset, endOffset }] });
    await rig.pass(1000);
    await writeAndCompact(rig, 1);
    expect(await rig.read('t')).toEqual([...range(2, firstOffset), ...range(endOffset, KEYS + 2)]);
    expect((await rig.find('t')).ranges).toEqual([]);
  }));
