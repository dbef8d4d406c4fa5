import { describe, expect, test } from 'vitest';
import { batchOf, KafkaClient, textsIn } from '../kafka/rig.ts';
import {
  acknowledge,
  configure,
  consume,
  produce,
  publish,
  publishEntry,
  publishMany,
  refusedAs,
  statsOf,
  textsOf,
} from '../serving/cluster-rig.ts';
import { DISKLESS, keysIn, MINUTE_MS, orphansOf, readAt, recordsUnder, T, withDiskless } from './rig.ts';

const auditOf = async ({ admin }, verify) =>
  (await admin.storage.audit(T, { fromOffset: 0, verify })).missing;
const stamped = (baseSequence) => batchOf([`k${baseSequence}`], { id: 7, epoch: 0, baseSequence });

test('a slow partition keeps the commit log, the shared objects and its own segments few', () =>
  withDiskless(
    async (rig, [owner, guest]) => {
      const producer = await produce(guest, 't');
      for (let number = 0; number < 240; number++) {
        await publish(producer, `m${number}`);
        await rig.pass(2000);
        expect(keysIn(rig, '.shared').length).toBeLessThan(12);
      }
      expect((await recordsUnder(rig, '/diskless')).length).toBeLessThan(70);
      expect(keysIn(rig, '.seg').length).toBeLessThanOrEqual(2);
      const rows = await readAt(rig, await rig.startBroker('late'));
      expect(rows).toEqual(Array.from({ length: 240 }, (_, number) => `${number}:m${number}`));
      expect([await auditOf(owner, true), await orphansOf(owner)]).toEqual([[], []]);
    },
    { tuning: { filingMs: 10_000, checkpointCommits: 20 } },
  ));

test('an idle partition leaves the commit log, and comes back with what it knew of its producers', () =>
  withDiskless(async (rig, [, guest, other]) => {
    const reader = await consume(other, 't', 'exclusive', { durable: false });
    const client = await KafkaClient.connect(rig, guest);
    await client.produce('t', stamped(0));
    await rig.pass(35 * MINUTE_MS);
    const [head] = await recordsUnder(rig, '/partitions');
    expect([head.endOffset, head.openingId]).toEqual([1, undefined]);
    const again = await KafkaClient.connect(rig, guest);
    expect([await again.produce('t', stamped(0)), await again.produce('t', stamped(1))]).toEqual([0, 1]);
    await rig.pass(1000);
    expect(textsOf(reader)).toEqual(['k0', 'k1']);
  }));

describe('a shared object that is damaged', () => {
  const damaged = async (rig, guest) => {
    await guest.createTopic({ ...T, topic: 'other' }, 0);
    await configure(guest, 'other', DISKLESS);
    const [producer, other] = await Promise.all(['t', 'other'].map((topic) => produce(guest, topic)));
    await publish(producer, 'lost');
    const [key] = keysIn(rig, '.shared');
    rig.bucket.objects.get(key).content.fill(1, 30, 34);
    return { key, producer, other };
  };

  test('is named by the audit and the stats, pins no other object, and in time pushes back on its producers alone', () =>
    withDiskless(async (rig, [owner, guest]) => {
      const { key, producer, other } = await damaged(rig, guest);
      expect(await auditOf(owner, false)).toEqual([]);
      expect(await auditOf(owner, true)).toMatchObject([
        { firstOffset: 0, endOffset: 1, problem: expect.stringContaining(key) },
      ]);
      await publish(producer, 'next');
      await publish(other, 'fine');
      await rig.pass(12 * MINUTE_MS);
      expect((await statsOf(owner, 't')).storage.failure).toContain(key);
      expect(keysIn(rig, '.shared')).toEqual([key, key.replace('1.shared', '2.shared')]);
      await expect(publish(producer, 'more')).rejects.toMatchObject({ code: 'NOT_STORED' });
      await expect(produce(guest, 't')).rejects.toEqual(refusedAs('STORAGE_UNAVAILABLE', /fallen behind/));
      expect(await publish(other, 'fine')).toBe(1);
    }));

  test('is got past by a truncation', () =>
    withDiskless(async (rig, [owner, guest]) => {
      const { producer } = await damaged(rig, guest);
      await publish(producer, 'kept');
      await owner.admin.topics.truncate(T, { offset: 1 });
      await rig.pass(2 * MINUTE_MS);
      expect([keysIn(rig, '.shared'), await readAt(rig, owner)]).toEqual([[], ['1:kept']]);
    }));
});

test('the audit finds a shared object that is missing, and one that nothing knows', () =>
  withDiskless(async (rig, [owner, guest]) => {
    await publish(await produce(guest, 't'), 'x');
    const [key] = keysIn(rig, '.shared');
    const stray = key.replace(/[0-9a-f]{16}\/1/, 'abcdef/1');
    rig.bucket.objects.set(stray, rig.bucket.objects.get(key));
    expect(await orphansOf(owner)).toMatchObject([{ name: expect.stringContaining(stray) }]);
    rig.bucket.objects.delete(key);
    expect(await auditOf(owner, false)).toMatchObject([{ problem: expect.stringMatching(/is missing/) }]);
  }));

test('retention deletes within seconds what no subscription holds, though only another broker has clients', () =>
  withDiskless(
    async (rig, [owner, guest]) => {
      const holder = await consume(owner, 't', 'shared');
      await publishMany(await produce(guest, 't'), 2);
      await rig.pass(15_000);
      expect(await readAt(rig, guest)).toEqual(['0:m0', '1:m1']);
      await Promise.all([0, 1].map((offset) => acknowledge(holder, offset)));
      await holder.subscription.unsubscribe(holder);
      await rig.pass(20 * MINUTE_MS);
      await publish(await produce(guest, 't'), 'brief');
      await rig.pass(15_000);
      expect([await readAt(rig, guest), keysIn(rig, '.shared'), keysIn(rig, '.seg')]).toEqual([[], [], []]);
    },
    { settings: { ...DISKLESS, 'retention.ms': 1000 } },
  ));

test('a search by time finds records among the slices and among the segments', () =>
  withDiskless(async (rig, [owner, guest]) => {
    const [writer, reader] = await Promise.all(
      [owner, guest].map((broker) => KafkaClient.connect(rig, broker)),
    );
    for (const time of [100, 300, 200]) await writer.produce('t', batchOf([['x', time]]));
    await rig.pass(2 * MINUTE_MS);
    for (const time of [250, 500, 400, 600]) await writer.produce('t', batchOf([['x', time]]));
    const found = await Promise.all([0, 150, 301, 501, 601].map((time) => reader.offsetAt('t', time)));
    expect(found.map(({ offset }) => offset)).toEqual([0, 1, 4, 6, -1]);
  }));

test('compaction keeps the latest record of each key, with no ledger', () =>
  withDiskless(
    async (rig, [owner, guest]) => {
      const client = await KafkaClient.connect(rig, guest);
      for (const key of ['a', 'b', 'a', 'b', 'c']) await client.produce('t', batchOf([key], undefined, key));
      await owner.admin.storage.compact(T);
      await rig.pass(10_000);
      expect(textsIn(await client.fetch('t', 0, { maxWaitMs: 1000 }))).toEqual(['2:a', '3:b', '4:c']);
      const ledgers = await recordsUnder(rig, '/ledgers/0');
      expect([ledgers.filter(({ label }) => !label.startsWith('state')), await orphansOf(owner)]).toEqual([
        [],
        [],
      ]);
    },
    { settings: { ...DISKLESS, 'cleanup.policy': 'compact' } },
  ));

test('a topic that is deleted leaves nothing, and one that is terminated takes no more anywhere', () =>
  withDiskless(async (rig, [owner, guest]) => {
    await publishMany(await produce(guest, 't'), 2);
    await owner.admin.topics.terminate(T);
    await rig.pass(1000);
    await expect(produce(guest, 't')).rejects.toEqual(refusedAs('TOPIC_TERMINATED'));
    expect(await readAt(rig, guest)).toEqual(['0:m0', '1:m1']);
    await owner.admin.topics.delete(T, { force: true });

    await owner.createTopic(T, 0);
    await configure(owner, 't', DISKLESS);
    expect(await publish(await produce(guest, 't'), 'unfiled')).toBe(0);
    await owner.admin.topics.delete(T, { force: true });
    await rig.pass(20_000);
    expect([keysIn(rig, '.shared'), keysIn(rig, '.seg')]).toEqual([[], []]);
  }));

describe('a change of class', () => {
  const TOUR = ['diskless', 'ledger', 'diskless', 'tiered', 'diskless', 'ledger'];

  test("under load keeps the owner's clients connected, and the offsets, order and cursors as they were", () =>
    withDiskless(
      async (rig, [owner, guest]) => {
        const consumer = await consume(owner, 't', 'shared', {
          onMessage: ({ offset }, self) => acknowledge(self, offset),
        });
        const producer = await produce(owner, 't');
        const sends = [];
        for (const storageClass of TOUR) {
          const changed = configure(guest, 't', { 'storage.class': storageClass });
          for (let count = 0; count < 50; count++) {
            sends.push(publish(producer, `m${sends.length}`));
            await rig.pass(15);
          }
          await changed;
        }
        expect(await Promise.all(sends)).toEqual(sends.map((_, index) => index));
        await rig.pass(15 * MINUTE_MS);
        expect(textsOf(consumer)).toEqual(sends.map((_, index) => `m${index}`));
        expect([producer.client.connected, consumer.client.connected]).toEqual([true, true]);
        expect((await statsOf(owner, 't')).subscriptions).toMatchObject([{ backlog: 0 }]);
        const opens = (await recordsUnder(rig, '/diskless/commits')).filter(({ kind }) => kind === 'open');
        expect([opens.length, keysIn(rig, '.shared'), await orphansOf(owner)]).toEqual([3, [], []]);
      },
      { settings: {} },
    ));

  test('hands over what is known of producers, each way (O4)', () =>
    withDiskless(
      async (rig, [owner]) => {
        const client = await KafkaClient.connect(rig, owner);
        const producer = await produce(owner, 't');
        const numbered = (sequenceId) => publishEntry(producer, { sequenceId }, Buffer.from('p'));
        expect([await client.produce('t', stamped(0)), await numbered(0)]).toEqual([0, 1]);
        for (const [index, storageClass] of TOUR.entries()) {
          await configure(owner, 't', { 'storage.class': storageClass });
          await rig.pass(2000);
          expect([await client.produce('t', stamped(index)), await numbered(index)]).toEqual([
            2 * index,
            'duplicate',
          ]);
          expect([await client.produce('t', stamped(index + 1)), await numbered(index + 1)]).toEqual([
            2 * index + 2,
            2 * index + 3,
          ]);
        }
      },
      { settings: { deduplication: true } },
    ));

  test('voids what another broker had gathered, with an error that is retried (O4)', () =>
    withDiskless(async (rig, [owner, guest]) => {
      const client = await KafkaClient.connect(rig, guest);
      await client.produce('t', stamped(0));
      const late = client.produce('t', stamped(1));
      await configure(owner, 't', { 'storage.class': 'ledger' });
      expect(await late).toBe('notLeaderOrFollower');
      await rig.pass(1000);
      expect(await (await KafkaClient.connect(rig, owner)).produce('t', stamped(1))).toBe(1);
    }));
});
