import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { bundleOf } from '../../src/ownership/bundle-records.ts';
import { IDLE_UNLOAD_MS } from '../../src/topics/idle-pool.ts';
import { acknowledge, ownerOf, produce, publish, subscribe, textsOf, withCluster } from './cluster-rig.ts';

test("a topic's partitions fall in consecutive bundles, by a hash that stored data depends on", () => {
  const bundles = [0, 1, 2].map(
    (partition) => bundleOf(parseTopicName(`123456789-partition-${partition}`), 64).bundle,
  );
  // The CRC-32C of "123456789" is 0xe3069283.
  expect(bundles).toEqual([3, 4, 5]);
});

test('a lookup claims the bundle, and only that one, and other brokers then point to its owner', () =>
  withCluster(async (rig) => {
    const [a, b] = [await rig.startBroker('a'), await rig.startBroker('b')];
    expect(await ownerOf(a, 't-partition-0')).toBe('a');
    expect(await ownerOf(b, 't-partition-1')).toBe('b');
    expect(await ownerOf(b, 't-partition-64')).toBe('a');
    await expect(produce(b, 't')).rejects.toMatchObject({ code: 'NOT_HERE' });
    await rig.records.sync();
    expect(await rig.records.children('/tenants/public/default/bundles')).toHaveLength(2);
  }));

test("a dead broker's topic moves with its messages and acks", () =>
  withCluster(async (rig) => {
    const [a, b] = [await rig.startBroker('a'), await rig.startBroker('b')];
    const [producer, first] = [await produce(a, 't'), await subscribe(a, 't', 'shared')];
    for (const text of ['one', 'two', 'three']) await publish(producer, text);
    await acknowledge(first, 1);
    await first.subscription.flush();
    a.process.kill();
    await rig.pass(30_000);

    const second = await subscribe(b, 't', 'shared');
    second.grant(10);
    await rig.pass(1000);
    expect(textsOf(second)).toEqual(['one', 'three']);
  }));

test('a partition is unloaded once its last client has been gone a while, and comes back as it was', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const [producer, first] = [await produce(broker, 't'), await subscribe(broker, 't', 'exclusive')];
    await acknowledge(first, await publish(producer, 'done'));
    await publish(producer, 'waiting');
    producer.close();
    await rig.pass(2 * IDLE_UNLOAD_MS);
    expect([first.client.connected, await rig.segmentStates()]).toEqual([true, ['open']]);
    first.close();
    await rig.pass(2 * IDLE_UNLOAD_MS);
    expect(await rig.segmentStates()).toEqual(['closed']);

    const second = await subscribe(broker, 't', 'exclusive');
    second.grant(10);
    await rig.pass(1000);
    expect(textsOf(second)).toEqual(['waiting']);
  }));

test('a broker that starts applies retention to topics that no client asks for', () =>
  withCluster(async (rig) => {
    const first = await rig.startBroker('a', { 'retention.ms': 600_000 });
    await first.createTopic(parseTopicName('t'), 2);
    await publish(await produce(first, 't-partition-1'), 'old');
    first.process.kill();
    await rig.pass(30_000);
    await rig.startBroker('a', { 'retention.ms': 600_000 });
    await rig.pass(30_000);
    expect(await rig.segmentStates()).toEqual(['closed']);
    await rig.pass(600_000);
    expect(await rig.segmentStates()).toEqual([]);
  }));

test('when the bookie is away too long, clients are let go with no verdict, and are served again on its return (C2)', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const producer = await produce(broker, 't');
    await publish(producer, 'kept');
    rig.bookie.kill();
    await expect(publish(producer, 'unknown')).rejects.toMatchObject({ code: 'STOPPED' });
    expect(producer.client.connected).toBe(false);

    await rig.startBookie();
    await rig.pass(60_000);
    await publish(await produce(broker, 't'), 'after');
    const consumer = await subscribe(broker, 't', 'exclusive');
    consumer.grant(10);
    await rig.pass(1000);
    expect(textsOf(consumer)).toEqual(['kept', 'after']);
  }));

test('stopping answers what is in flight before it lets clients go, and leaves no ledger open', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const producer = await produce(broker, 't');
    const wasConnected = publish(producer, 'in flight').then(() => producer.client.connected);
    await broker.stop();
    expect([await wasConnected, producer.client.connected]).toEqual([true, false]);
    expect(await rig.segmentStates()).toEqual(['closed']);
  }));
