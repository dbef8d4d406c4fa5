import { KiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { LATEST } from '../../src/subscriptions/position.ts';
import {
  acknowledge,
  configure,
  consume,
  produce,
  publish,
  publishBatch,
  publishMany,
  refusedAs,
  statsOf,
  textsOf,
  withCluster,
} from './cluster-rig.ts';

const TOPIC = parseTopicName('t');

/** The paths of all records under a folder. */
async function recordsUnder({ records }, path) {
  await records.sync();
  const own = (await records.store.get(path))?.value.length > 0 ? [path] : [];
  const children = await records.children(path);
  return [
    ...own,
    ...(await Promise.all(children.map((child) => recordsUnder({ records }, `${path}/${child}`)))).flat(),
  ];
}

test('truncation hides records at once, even within a batch, and frees whole segments, across a crash', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { 'segment.bytes': KiB });
    (await consume(broker, 't', 'shared')).close();
    const producer = await produce(broker, 't');
    for (let count = 0; count < 2; count++)
      await publish(producer, 'x'.repeat(KiB)).then(() => rig.pass(100));
    await publishBatch(
      producer,
      ['gone', 'kept'].map((text) => ['k', text]),
    );
    expect(await broker.admin.topics.truncate(TOPIC, { record: 3 })).toEqual([3]);
    const next = await rig.replace(broker, { 'segment.bytes': KiB });
    const consumer = await consume(next, 't', 'shared');
    await rig.pass(3000);
    expect(textsOf(consumer)).toEqual(['kept']);
    expect(await rig.segmentStates()).toEqual(['closed']);
    await acknowledge(consumer, 2);
    expect(await statsOf(next, 't')).toMatchObject({ startOffset: 3, subscriptions: [{ backlog: 0 }] });
  }));

test('a terminated topic keeps what was in flight, refuses producers for good, and tells a consumer that has finished', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const consumer = await consume(broker, 't', 'exclusive');
    const inFlight = publish(await produce(broker, 't'), 'last');
    expect([await broker.admin.topics.terminate(TOPIC), await inFlight]).toEqual([[1], 0]);
    expect(consumer.client.ended).toBeUndefined();
    await acknowledge(consumer, 0);
    expect(consumer.client.ended).toBe(true);
    await expect(produce(await rig.replace(broker), 't')).rejects.toEqual(refusedAs('TOPIC_TERMINATED'));
  }));

test('new partitions have the subscriptions before anything is published to them', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    await broker.admin.topics.create(TOPIC, 1);
    await broker.admin.subscriptions.create(TOPIC, 's', LATEST);
    await broker.admin.topics.grow(TOPIC, 3);
    await publish(await produce(broker, 't-partition-2'), 'early');
    const consumer = await consume(broker, 't-partition-2', 'shared', { start: () => LATEST });
    await rig.pass(100);
    expect(textsOf(consumer)).toEqual(['early']);
    await expect(broker.admin.topics.grow(TOPIC, 2)).rejects.toEqual(refusedAs('NOT_ALLOWED', /has 3/));
  }));

test('subscriptions that come and go while a topic grows do so on its new partitions too', () =>
  withCluster(async (rig) => {
    const { topics, subscriptions } = (await rig.startBroker('a')).admin;
    await topics.create(TOPIC, 2);
    for (const name of ['stays', 'goes']) await subscriptions.create(TOPIC, name, LATEST);
    const growing = topics.grow(TOPIC, 100);
    await rig.pass(150);
    await Promise.all([
      subscriptions.create(TOPIC, 'comes', LATEST),
      subscriptions.delete(TOPIC, 'goes', false),
    ]);
    expect((await topics.get(TOPIC)).partitions).toBe(2);
    await growing;
    expect(await subscriptions.list(parseTopicName('t-partition-5'))).toEqual(['comes', 'stays']);
  }));

test('a terminated topic that grows stays terminated', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    await broker.admin.topics.create(TOPIC, 2);
    await broker.admin.topics.terminate(TOPIC);
    await broker.admin.topics.grow(TOPIC, 3);
    await expect(produce(broker, 't-partition-2')).rejects.toEqual(refusedAs('TOPIC_TERMINATED'));
  }));

test('deleting a topic needs force while it has clients, and leaves nothing for a namesake', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { 'segment.bytes': KiB });
    const other = await rig.startBroker('b');
    const consumer = await consume(broker, 't', 'shared');
    const producer = await produce(broker, 't');
    // Enough segments for the index to have a page.
    for (let count = 0; count < 40; count++)
      await publish(producer, 'x'.repeat(KiB)).then(() => rig.pass(100));
    await expect(other.admin.topics.delete(TOPIC, false)).rejects.toEqual(refusedAs('IN_USE'));
    await other.admin.topics.delete(TOPIC, true);
    expect([consumer, producer].map(({ client }) => client.connected)).toEqual([false, false]);
    expect([await rig.segmentStates(), await recordsUnder(rig, '/partitions')]).toEqual([[], []]);
    expect(await publish(await produce(broker, 't'), 'new')).toBe(0);
    expect(await broker.admin.subscriptions.list(TOPIC)).toEqual([]);
  }));

test.each([0, 5, 10, 20, 40])(
  'a deletion whose broker dies %d ms after committing it is finished by the next',
  (delayMs) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await broker.admin.topics.create(TOPIC, 3);
      for (const partition of [0, 1, 2])
        await publish(await produce(broker, `t-partition-${partition}`), 'x');
      void broker.admin.topics.delete(TOPIC, true);
      while ((await recordsUnder(rig, '/tenants/public/default/topics')).length > 0) await rig.pass(1);
      await rig.pass(delayMs);
      await rig.replace(broker);
      await rig.pass(20_000);
      const leftovers = ['/partitions', '/tenants/public/default/chores'].map((path) =>
        recordsUnder(rig, path),
      );
      expect([await rig.segmentStates(), ...(await Promise.all(leftovers))]).toEqual([[], [], []]);
    }),
);

test('deleting a tenant by force leaves no ledger, and its names can be used again', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const { tenants, namespaces } = broker.admin;
    const namespace = { tenant: 'acme', namespace: 'shop' };
    const fill = async () => {
      await tenants.create('acme', {});
      await namespaces.create(namespace, { bundles: 2 });
      await consume(broker, 'acme/shop/t', 'shared');
      return publish(await produce(broker, 'acme/shop/t'), 'x');
    };
    await fill();
    await expect(tenants.delete('acme', false)).rejects.toEqual(refusedAs('NOT_EMPTY', /shop/));
    await expect(namespaces.delete(namespace, false)).rejects.toEqual(
      refusedAs('NOT_EMPTY', /acme\/shop\/t/),
    );
    await tenants.delete('acme', true);
    expect(await recordsUnder(rig, '/ledgers')).toEqual([]);
    await expect(produce(broker, 'acme/shop/t')).rejects.toEqual(refusedAs('NAMESPACE_NOT_FOUND'));
    expect(await fill()).toBe(0);
  }));

test('skipping counts unacknowledged messages, and a reset brings them back', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const { subscriptions } = broker.admin;
    const consumer = await consume(broker, 't', 'shared');
    await publishMany(await produce(broker, 't'), 10);
    await acknowledge(consumer, 1);
    await subscriptions.skip(TOPIC, 's', 3);
    expect((await statsOf(broker, 't')).subscriptions).toMatchObject([
      { mark: 4, consumers: [{ unacked: 6 }] },
    ]);
    await subscriptions.reset(TOPIC, 's', { record: 1 });
    expect((await subscriptions.peek(TOPIC, 's', 1, 2)).map(({ entry }) => entry.firstOffset)).toEqual([
      2, 3,
    ]);
    await expect(subscriptions.skip(TOPIC, 'nobody', 1)).rejects.toEqual(refusedAs('SUBSCRIPTION_NOT_FOUND'));
  }));

test('quorums that no ledger could have are refused', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    await broker.admin.topics.create(TOPIC, 0);
    await expect(configure(broker, 't', { 'ledger.ack.quorum': 2 })).rejects.toThrow(/1, 1, 2; each must/);
    const lags = { 'min.compaction.lag.ms': 2000, 'max.compaction.lag.ms': 1000 };
    await expect(configure(broker, 't', lags)).rejects.toThrow(/would be 2000, 1000; the first must not/);
    await expect(configure(broker, 't', { 'ledger.ensemble': 3 })).rejects.toThrow(/too few bookies/);
  }));

test('an explanation names who holds which key, for how long, and what holds the disk', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { 'retention.ms': 0 });
    await consume(broker, 't', 'keyShared', { name: 'sleeper' });
    const producer = await produce(broker, 't');
    const publishKeys = () => Promise.all([...'abcdefgh'].map((key) => publish(producer, 'x', key)));
    await publishKeys();
    await consume(broker, 't', 'keyShared', { name: 'newcomer' });
    await publishKeys();
    await rig.pass(120_000);
    const { findings } = await broker.admin.topics.explain(TOPIC);
    const stuck = findings.filter((finding) => finding.stuck).map(({ text }) => text);
    expect(stuck).toContainEqual(
      expect.stringMatching(
        /"sleeper \(client:1\)" has held offset \d, with the key "\w", for 2 min\. The key has moved/,
      ),
    );
    expect(stuck.at(-1)).toMatch(/no longer needs.*subscription "s" holds .* from offset 0/);
  }));
