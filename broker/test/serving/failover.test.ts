import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { acknowledge, ownerOf, produce, publish, subscribe, textsOf, withCluster } from './cluster-rig.ts';

/** The owner of `t` comes first. */
async function brokersOf(rig, hosts, settings) {
  const brokers = [];
  for (const host of hosts) brokers.push(await rig.startBroker(host, settings));
  await rig.pass(1000);
  const owner = await ownerOf(brokers[0], 't');
  await rig.pass(1000);
  return brokers.sort((a, b) => Number(b.host === owner) - Number(a.host === owner));
}

async function elapsedMs(rig, work) {
  const startMs = rig.sim.clock.monotonic();
  await work();
  return rig.sim.clock.monotonic() - startMs;
}

function separate(rig, one, other) {
  rig.sim.network.partition(one.host, other.host);
  rig.sim.network.partition(other.host, one.host);
}

test.each([
  ['is killed', (_, owner) => owner.process.kill(), 500],
  ['is frozen', (_, owner) => owner.process.pause(), 4000],
  ['loses power', (rig, owner) => rig.sim.machine(owner.host).powerOff(), 4000],
])('an owner that %s is replaced long before its session ends', (_, strike, limitMs) =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b']);
    await publish(await produce(owner, 't'), 'before');
    strike(rig, owner);
    const publishAgain = async () => expect(await publish(await produce(other, 't'), 'after')).toBe(1);
    expect(await elapsedMs(rig, publishAgain)).toBeLessThan(limitMs);
  }),
);

test('a broker that is started again at its old address proves its earlier run dead', () =>
  withCluster(async (rig) => {
    const [owner] = await brokersOf(rig, ['a']);
    await publish(await produce(owner, 't'), 'before');
    owner.process.kill();
    const restart = async () => publish(await produce(await rig.startBroker('a'), 't'), 'after');
    expect(await elapsedMs(rig, restart)).toBeLessThan(500);
  }));

test("a dead broker's bundles are spread over the others, with no client asking", () =>
  withCluster(async (rig) => {
    const doomed = await rig.startBroker('a');
    for (let partition = 0; partition < 12; partition++) await ownerOf(doomed, `t-partition-${partition}`);
    await Promise.all([rig.startBroker('b'), rig.startBroker('c')]);
    await rig.pass(1000);
    doomed.process.kill();
    await rig.pass(2000);
    const { b, c } = await rig.bundleCounts();
    expect([b + c, Math.abs(b - c) <= 4]).toEqual([12, true]);
  }));

test('a deposed owner that wakes confirms nothing more, and lets its clients go', () =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b']);
    const [stale, idle] = [await produce(owner, 't'), await subscribe(owner, 't', 'shared')];
    await publish(stale, 'first');
    owner.process.pause();
    await publish(await produce(other, 't'), 'second');
    const late = publish(stale, 'late').catch(({ code }) => code);
    owner.process.resume();
    expect(await late).toBe('STOPPED');
    await rig.pass(1000);
    expect([idle.client.connected, await ownerOf(owner, 't')]).toEqual([false, other.host]);
  }));

test('two brokers that cannot hear each other do not trade a bundle', () =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b']);
    const producer = await produce(owner, 't');
    separate(rig, owner, other);
    for (let second = 0; second < 60; second++) {
      expect(await ownerOf(other, 't')).toBe(owner.host);
      await publish(producer, 'steady');
      await rig.pass(1000);
    }
  }));

test('a broker that keeps stalling is given longer, and so comes to keep its bundles', () =>
  withCluster(async (rig) => {
    const [busy] = await brokersOf(rig, ['a', 'b']);
    await busy.createTopic(parseTopicName('t'), 0);
    const kept = [];
    for (let stall = 0; stall < 4; stall++) {
      await busy.unloader.unloadTopic(parseTopicName('t'), busy.id);
      const producer = await produce(busy, 't');
      busy.process.pause();
      await rig.pass(5000);
      busy.process.resume();
      await rig.pass(20_000);
      kept.push(producer.client.connected);
    }
    expect(kept).toEqual([false, false, true, true]);
  }));

test('through a long metadata outage, loaded topics serve old and new clients, and nothing changes hands', () =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b'], { 'segment.ms': 1000, 'retention.ms': 0 });
    const [producer, consumer] = [await produce(owner, 't'), await subscribe(owner, 't', 'exclusive')];
    consumer.grant(1000);
    for (let count = 0; count < 60; count++) {
      if (count === 10) rig.metadata.setAvailable(false);
      await acknowledge(consumer, await publish(producer, 'steady'));
      await consumer.subscription.flush();
      await rig.pass(700);
    }
    expect(await ownerOf(other, 't')).toBe(owner.host);
    expect(await publish(await produce(owner, 't'), 'from a new client')).toBe(60);
    await expect(produce(owner, 'unloaded')).rejects.toThrow('cannot reach the metadata store');

    rig.metadata.setAvailable(true);
    await rig.pass(60_000);
    expect([producer.client.connected, await ownerOf(other, 't')]).toEqual([true, owner.host]);
    expect(await publish(producer, 'afterwards')).toBe(61);
  }));

test('an owner whose session expires keeps its bundles', () =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b']);
    const producer = await produce(owner, 't');
    rig.metadata.expire(owner.store);
    expect(await ownerOf(other, 't')).toBe(owner.host);
    await rig.pass(30_000);
    expect(await publish(producer, 'still here')).toBe(0);
  }));

test('an owner that alone has lost the metadata store hears of its successor through heartbeats', () =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b']);
    const idle = await subscribe(owner, 't', 'shared');
    rig.metadata.setReachable(owner.store, false);
    await rig.pass(15_000);
    expect(idle.client.connected).toBe(true);
    await rig.pass(15_000);
    expect([idle.client.connected, await ownerOf(owner, 't')]).toEqual([false, other.host]);
  }));

test('an owner cut off from the metadata store and every peer drops its clients, and rejoins by itself', () =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b']);
    const idle = await subscribe(owner, 't', 'shared');
    rig.metadata.setReachable(owner.store, false);
    separate(rig, owner, other);
    await rig.pass(10_000);
    expect([idle.client.connected, owner.ready]).toEqual([false, false]);
    await expect(ownerOf(owner, 't')).rejects.toMatchObject({ code: 'NOT_HERE' });

    rig.metadata.setReachable(owner.store, true);
    rig.sim.network.heal();
    await rig.pass(10_000);
    await other.stop();
    expect([owner.ready, await publish(await produce(owner, 't'), 'back')]).toEqual([true, 0]);
  }));

test('C4: a deposed owner that has not heard of it takes no consumer, who would get acknowledged messages', () =>
  withCluster(async (rig) => {
    const [owner, other] = await brokersOf(rig, ['a', 'b']);
    await publish(await produce(owner, 't'), 'once');
    await subscribe(owner, 't', 'shared');
    // The owner goes on hearing a third broker, so it does not take itself for isolated.
    rig.metadata.setReachable((await rig.startBroker('c')).store, false);
    await rig.pass(1000);
    rig.metadata.setReachable(owner.store, false);
    separate(rig, owner, other);
    await rig.pass(5000);
    const consumer = await subscribe(other, 't', 'shared');
    await acknowledge(consumer, 0);
    await consumer.subscription.flush();
    await expect(subscribe(owner, 't', 'shared')).rejects.toMatchObject({ code: 'STOPPED' });
  }));

test('a lone broker serves on through a metadata outage', () =>
  withCluster(async (rig) => {
    const [owner] = await brokersOf(rig, ['a']);
    const [producer, consumer] = [await produce(owner, 't'), await subscribe(owner, 't', 'shared')];
    await publish(producer, 'before');
    rig.metadata.setAvailable(false);
    await rig.pass(600_000);
    await publish(producer, 'during');
    consumer.grant(10);
    await rig.pass(100);
    expect(textsOf(consumer)).toEqual(['before', 'during']);
  }));
