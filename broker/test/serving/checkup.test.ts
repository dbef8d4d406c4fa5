import { describe, expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { IDLE_UNLOAD_MS } from '../../src/topics/idle-pool.ts';
import { STUCK_AFTER_MS } from '../../src/topics/readings.ts';
import {
  acknowledge,
  configure,
  consume,
  ownerOf,
  produce,
  publishMany,
  withCluster,
} from './cluster-rig.ts';

const TOPIC = 'persistent://public/default/t';
const checkTopic = (broker, topic) => broker.examiner.checkTopic(parseTopicName(topic));

/** Ten messages, which a consumer holds. */
async function withBacklog(broker) {
  const [consumer, producer] = [
    await consume(broker, 't', 'shared', { name: 'c' }),
    await produce(broker, 't'),
  ];
  await publishMany(producer, 10);
  return { consumer, producer };
}

describe("a broker's checkup", () => {
  test('keeps a backlog in sight once its partition is unloaded, even under a new owner, and loads nothing', () =>
    withCluster(async (rig) => {
      let broker = await rig.startBroker('a');
      const { consumer, producer } = await withBacklog(broker);
      for (const offset of [0, 1, 5]) await acknowledge(consumer, offset);
      const [{ backlogBytes }] = (await broker.examiner.checkup()).backlogs;
      consumer.close();
      producer.close();
      await rig.pass(2 * IDLE_UNLOAD_MS);

      const expected = [{ topic: TOPIC, subscription: 's', lag: 7, backlogBytes, consumers: 0 }];
      expect((await broker.examiner.checkup()).backlogs).toMatchObject(expected);
      broker = await rig.replace(broker);
      await rig.pass(10_000);
      expect((await broker.examiner.checkup()).backlogs).toMatchObject(expected);
      expect((await broker.examiner.survey()).loadedPartitions).toBe(0);

      await broker.admin.topics.stats(parseTopicName('t'));
      expect((await broker.examiner.checkup()).backlogs).toMatchObject(expected);
      await broker.admin.topics.delete(parseTopicName('t'), true);
      expect((await broker.examiner.checkup()).backlogs).toEqual([]);
    }));

  test('calls a subscription stuck only once a message has been held for long', () =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await withBacklog(broker);
      const stuck = async () => (await broker.examiner.checkup()).backlogs[0].stuck;
      await rig.pass(STUCK_AFTER_MS - 10_000);
      expect(await stuck()).toBeUndefined();
      await rig.pass(20_000);
      expect(await stuck()).toMatch(/^the consumer "c.* has held offset 0 for 5 min$/);
    }));

  test('lists a partition for as long as its quota blocks producers', () =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await withBacklog(broker);
      await configure(broker, 't', { 'backlog.bytes': 10 });
      await rig.pass(1000);
      expect((await broker.examiner.checkup()).blocked).toEqual([
        { topic: TOPIC, reason: expect.stringContaining('over backlog.bytes=10') },
      ]);
      await configure(broker, 't', { 'backlog.bytes': 1e6 });
      await rig.pass(1000);
      expect((await broker.examiner.checkup()).blocked).toEqual([]);
    }));

  test.each([
    ['names a peer that died', (owner) => owner.process.kill(), 1],
    ['does not name one that was stopped', (owner) => owner.stop().then(() => owner.process.kill()), 0],
  ])('%s', (_, end, deaths) =>
    withCluster(async (rig) => {
      const brokers = [await rig.startBroker('a'), await rig.startBroker('b')];
      await brokers[0].createTopic(parseTopicName('t'), 0);
      const host = await ownerOf(brokers[0], 't');
      const [owner, other] = host === 'a' ? brokers : brokers.reverse();
      await rig.pass(2000);
      await end(owner);
      await rig.pass(20_000);
      const { deadPeers } = await other.examiner.checkup();
      expect(deadPeers).toMatchObject(Array(deaths).fill({ pulsarUrl: `pulsar://${host}:6650` }));
    }),
  );

  test('does not name a stopped peer that a bundle was still on its way to', () =>
    withCluster(async (rig) => {
      const stayer = await rig.startBroker('a');
      await produce(stayer, 't');
      const leaver = await rig.startBroker('b');
      await rig.pass(2000);
      await stayer.createTopic(parseTopicName('u'), 0);
      await Promise.all([ownerOf(stayer, 'u'), leaver.stop()]);
      leaver.process.kill();
      await rig.pass(20_000);
      expect(await rig.bundleCounts()).toEqual({ a: 2 });
      expect((await stayer.examiner.checkup()).deadPeers).toEqual([]);
    }));

  test('does not name a stopped peer that could hand nothing over', () =>
    withCluster(async (rig) => {
      const leaver = await rig.startBroker('a');
      await produce(leaver, 't');
      const stayer = await rig.startBroker('b');
      await rig.pass(2000);
      rig.metadata.setAvailable(false);
      await rig.pass(2000);
      await leaver.stop();
      leaver.process.kill();
      rig.metadata.setAvailable(true);
      await rig.pass(60_000);
      expect(await rig.bundleCounts()).toEqual({ b: 1 });
      expect((await stayer.examiner.checkup()).deadPeers).toEqual([]);
    }));
});

describe("a topic's checkup", () => {
  test('tells whether a producer would create it, and creates nothing', () =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      const existenceOf = async (topic) => (await checkTopic(broker, topic)).existence;
      expect([await existenceOf('t'), await existenceOf('t')]).toEqual(['on-first-use', 'on-first-use']);
      expect(await existenceOf('public/nowhere/t')).toBe('no-namespace');
      const namespace = { level: 'namespace', name: { tenant: 'public', namespace: 'default' } };
      await broker.admin.settings.change(namespace, { 'auto.create.topics.enable': false });
      expect(await existenceOf('t')).toBe('no-topic');
    }));

  test('finds an exclusive producer, a rate limit and a termination', () =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await produce(broker, 't', { name: 'only', accessMode: 'exclusive' });
      await configure(broker, 't', { 'publish.rate.messages': 5 });
      expect(await checkTopic(broker, 't')).toMatchObject({
        exclusiveProducers: [{ name: 'only' }],
        restrictions: ['publish.rate.messages=5'],
        refusals: [],
        failure: undefined,
      });
      await broker.admin.topics.terminate(parseTopicName('t'));
      expect((await checkTopic(broker, 't')).refusals).toMatchObject([
        { partition: TOPIC, terminated: true },
      ]);
    }));

  test('answers, with the quorums, when the topic cannot be loaded', () =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await broker.createTopic(parseTopicName('t'), 0);
      rig.bookie.kill();
      expect(await checkTopic(broker, 't')).toMatchObject({
        quorums: { ack: 1 },
        failure: expect.any(String),
      });
    }));
});
