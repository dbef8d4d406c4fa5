import { expect, test } from 'vitest';
import { zoneIn } from '../../src/zones.ts';
import { batchOf, errorOf, KafkaClient, startKafkaBroker, textsIn } from '../kafka/rig.ts';
import { configure } from '../serving/cluster-rig.ts';
import { DISKLESS, withDiskless } from './rig.ts';

/** For each partition, as `broker` tells a client with that id. */
async function leadersAt(rig, broker, clientId, name = 't') {
  const client = await KafkaClient.connect(rig, broker, clientId);
  const { brokers, topics } = await client.call('metadata', { topics: [{ name }] });
  return topics[0].partitions.map(({ leaderId, leaderEpoch }) => ({
    host: brokers.find(({ nodeId }) => nodeId === leaderId)?.host,
    epoch: leaderEpoch,
  }));
}

const leaderAt = async (...args) => (await leadersAt(...args))[0];

test.each([
  ['zone=a', 'a'],
  ['shop,zone=eu-west-1a,x=y', 'eu-west-1a'],
  ['shop; zone=b;', 'b'],
  ['timezone=utc', undefined],
  ['zone=', undefined],
])('the id %s names the zone %s', (id, zone) => expect(zoneIn(id)).toBe(zone));

test('a client is led in its zone only while any broker takes producers, and under one epoch throughout', () =>
  withDiskless(async (rig, [owner, near, far]) => {
    const id = `zone=${near.host}`;
    const { epoch } = await leaderAt(rig, far, 'plain');
    expect(epoch).toBeGreaterThan(0);
    for (const asked of [owner, near, far])
      expect(await leaderAt(rig, asked, id)).toEqual({ host: near.host, epoch });
    for (const other of ['plain', 'zone=nowhere'])
      expect(await leaderAt(rig, near, other)).toEqual({ host: owner.host, epoch });

    for (const [settings, { host }] of [
      [{ 'storage.class': 'ledger' }, owner],
      [DISKLESS, near],
      [{ 'backlog.bytes': 1000, 'backlog.bytes.policy': 'hold' }, owner],
    ]) {
      await configure(owner, 't', settings);
      await rig.pass(1000);
      expect(await leaderAt(rig, far, id)).toEqual({ host, epoch });
    }
  }));

test("partitions spread over a zone's brokers, and only those of one that stops move", () =>
  withDiskless(async (rig, brokers) => {
    const a = brokers.find(({ host }) => host === 'a');
    const added = [];
    for (const host of ['a2', 'a3']) added.push(await startKafkaBroker(rig, host, {}, { zone: 'a' }));
    await startKafkaBroker(rig, 'r', {}, { zone: 'a', readOnly: true });
    await rig.pass(2000);
    await (await KafkaClient.connect(rig, a)).create('wide', 90, DISKLESS);
    const hostsAt = async (broker) =>
      (await leadersAt(rig, broker, 'zone=a', 'wide')).map(({ host }) => host);

    const before = await hostsAt(a);
    for (const broker of brokers) expect(await hostsAt(broker)).toEqual(before);
    expect(new Set(before)).toEqual(new Set(['a', 'a2', 'a3']));
    for (const host of before) expect(before.filter((each) => each === host).length).toBeGreaterThan(15);

    await added[0].stop();
    const after = await hostsAt(a);
    expect(after).not.toContain('a2');
    expect(after.map((host, index) => (before[index] === 'a2' ? 'a2' : host))).toEqual(before);
  }));

test('an owner that has frozen delays no client of another zone', () =>
  withDiskless(async (rig, [owner, near]) => {
    const id = `zone=${near.host}`;
    await (await KafkaClient.connect(rig, owner)).produce('t', batchOf(['a']));
    owner.process.pause();
    const beganAtMs = near.process.clock.monotonic();
    expect((await leaderAt(rig, near, id)).host).toBe(near.host);
    const client = await KafkaClient.connect(rig, near, id);
    expect(await client.produce('t', batchOf(['b']))).toBe(1);
    expect(textsIn(await client.fetch('t', 0))).toEqual(['0:a', '1:b']);
    expect(near.process.clock.monotonic() - beganAtMs).toBeLessThan(1000);
    owner.process.resume();
  }));

test('every broker refers a consumer to its rack, and counts only what does cross', () =>
  withDiskless(async (rig, brokers) => {
    const [owner, near] = brokers;
    const id = `zone=${near.host}`;
    const batch = batchOf(['a']);
    const [atOwner, atNear, atFar] = await Promise.all(
      brokers.map((each) => KafkaClient.connect(rig, each, id)),
    );
    const { leaderId } = (await atFar.topic('t')).partitions[0];
    await atNear.produce('t', batch);
    for (const client of [atOwner, atFar]) {
      const referral = await client.fetch('t', 0, { rackId: near.host });
      expect([referral.preferredReadReplica, textsIn(referral)]).toEqual([leaderId, []]);
    }
    expect(textsIn(await atNear.fetch('t', 0, { rackId: near.host }))).toEqual(['0:a']);
    await (await KafkaClient.connect(rig, owner)).fetch('t', 0);
    const crossed = () => brokers.map(({ crossZone }) => [crossZone.in, crossZone.out]);
    expect(crossed().flat()).toEqual([0, 0, 0, 0, 0, 0]);

    await atFar.fetch('t', 0);
    await atOwner.produce('t', batch);
    expect(crossed()).toEqual([
      [batch.length, 0],
      [0, 0],
      [0, batch.length],
    ]);
  }));

test('a guest answers as a leader does: for the end of an epoch, and for an offset out of range', () =>
  withDiskless(async (rig, [owner, near]) => {
    const [atOwner, atNear] = [await KafkaClient.connect(rig, owner), await KafkaClient.connect(rig, near)];
    expect(errorOf(await atNear.fetch('t', 5))).toBe('offsetOutOfRange');
    await atOwner.produce('t', batchOf(['a', 'b']));
    expect(errorOf(await atNear.fetch('t', 5))).toBe('offsetOutOfRange');
    const topics = [{ name: 't', partitions: [{ index: 0, currentLeaderEpoch: 7, leaderEpoch: 1 }] }];
    for (const client of [atOwner, atNear]) {
      const [answer] = (await client.call('offsetForLeaderEpoch', { topics })).topics[0].partitions;
      expect([errorOf(answer), answer.endOffset]).toEqual(['none', 2]);
    }
  }));
