import { describe, expect, test } from 'vitest';
import {
  DEFAULT_NAMESPACE,
  formatTopicName,
  parseTopicName,
  type TopicName,
} from '../../src/catalog/names.ts';
import { MAX_TOPICS_LISTED_WHOLE, TopicLister } from '../../src/catalog/topic-lister.ts';
import { IDLE_UNLOAD_MS, MAX_IDLE_PARTITIONS } from '../../src/topics/idle-pool.ts';
import { LOADS_AT_ONCE, LONGEST_TURN_MS, LoadTurns } from '../../src/topics/load-turns.ts';
import { consume, ownerOf, produce, publish, textsOf, withCluster } from './cluster-rig.ts';

const numbered = (count, prefix) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
const loadedOn = (broker) => [...broker.readings()].length;

describe('a listing by pages', () => {
  const NAMES = [
    ...numbered(90, 'persistent://public/default/é.'),
    ...numbered(10, 'non-persistent://public/default/é.'),
  ];

  async function pagesOf(broker, limit, between = async () => {}) {
    const pages = [];
    let after: TopicName | undefined;
    do {
      const { topics, next } = await broker.admin.topics.page(DEFAULT_NAMESPACE, { after, limit });
      pages.push(topics.map(({ name }) => formatTopicName(name)));
      after = next;
      if (next) await between(next);
    } while (after);
    return pages;
  }

  const withTopics = (story) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await Promise.all(NAMES.map((name) => broker.createTopic(parseTopicName(name), 0)));
      await story(broker);
    });

  test('has each topic once, in full pages, whatever their size', () =>
    withTopics(async (broker) => {
      for (const limit of [1, 7, 45, 100, 101]) {
        const pages = await pagesOf(broker, limit);
        expect(pages.flat().sort()).toEqual(NAMES.toSorted());
        expect(pages).toHaveLength(Math.ceil(NAMES.length / limit));
      }
    }));

  test('goes on from a topic that has been deleted', () =>
    withTopics(async (broker) => {
      const pages = await pagesOf(broker, 7, (last) => broker.admin.topics.delete(last, true));
      expect(pages.flat().sort()).toEqual(NAMES.toSorted());
    }));

  test('is the only one of a vast namespace, whose records a whole listing does not begin to read', async () => {
    const perFolder = numbered(MAX_TOPICS_LISTED_WHOLE / 500, 't');
    const records = {
      sync: async () => {},
      children: async (path) => (path.endsWith('topics') ? numbered(1024, '') : perFolder),
    };
    await expect(new TopicLister(records, DEFAULT_NAMESPACE).all(() => true)).rejects.toThrow(
      'public/default has over 500000 topics; list them by pages',
    );
  });
});

test('of too many idle partitions, the longest idle are unloaded early, and lose nothing', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const first = await produce(broker, 'first');
    await publish(first, 'kept');
    await produce(broker, 'in-use');
    first.close();
    const startMs = rig.sim.clock.monotonic();
    const others = await Promise.all(
      numbered(MAX_IDLE_PARTITIONS, 't').map((topic) => produce(broker, topic)),
    );
    expect(await rig.segmentStates()).toEqual(['open']);
    for (const producer of others) producer.close();
    await rig.pass(1000);

    expect(rig.sim.clock.monotonic() - startMs).toBeLessThan(IDLE_UNLOAD_MS);
    expect(await rig.segmentStates()).toEqual(['closed']);
    expect(loadedOn(broker)).toBe(MAX_IDLE_PARTITIONS + 1);
    const consumer = await consume(broker, 'first', 'shared');
    await rig.pass(1000);
    expect(textsOf(consumer)).toEqual(['kept']);
  }));

test('a crowd of loads takes turns, and all are served', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const { get } = broker.store;
    let [reading, mostReading] = [0, 0];
    broker.store.get = async (path) => {
      const isHead = path.startsWith('/partitions/');
      if (isHead) mostReading = Math.max(mostReading, ++reading);
      if (isHead) await rig.pass(500).finally(() => reading--);
      return get.call(broker.store, path);
    };
    const topics = numbered(LOADS_AT_ONCE + 50, 't');
    await Promise.all(topics.map((topic) => produce(broker, topic)));
    expect([mostReading, loadedOn(broker)]).toEqual([LOADS_AT_ONCE, topics.length]);
  }));

describe('behind loads that are stuck', () => {
  const CROWD = numbered(LOADS_AT_ONCE, 'public/crowded/t');
  const msOf = async ({ sim }, work) => {
    const startMs = sim.clock.monotonic();
    await work();
    return sim.clock.monotonic() - startMs;
  };

  /** The broker owns the bundles of the crowd and of `t`, and has no partition loaded. */
  const withCrowd = (story) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      await broker.admin.namespaces.create({ tenant: 'public', namespace: 'crowded' }, { bundles: 1 });
      await Promise.all([...CROWD, 't'].map((topic) => broker.createTopic(parseTopicName(topic), 0)));
      await Promise.all([CROWD[0], 't'].map((topic) => ownerOf(broker, topic)));
      await story(rig, broker);
    });

  /** Leaves a producer of `t` waiting for a turn. */
  async function queueUp(rig, broker) {
    const { get } = broker.store;
    let stuck = CROWD.length;
    broker.store.get = async (path) => {
      if (path.startsWith('/partitions/') && stuck-- > 0) await rig.pass(60_000);
      return get.call(broker.store, path);
    };
    for (const topic of CROWD) produce(broker, topic).catch(() => {});
    while (stuck > 0) await rig.pass(10);
    const refusal = produce(broker, 't').catch(({ code }) => code);
    await rig.pass(100);
    return { refusal };
  }

  test('a topic that needs no bookie does not wait for a frozen one', () =>
    withCrowd(async (rig, broker) => {
      const fleeting = 'non-persistent://public/default/t';
      await ownerOf(broker, fleeting);
      rig.bookie.pause();
      for (const topic of CROWD) produce(broker, topic).catch(() => {});
      await rig.pass(500);
      expect(await msOf(rig, () => produce(broker, fleeting))).toBeLessThan(LONGEST_TURN_MS);
    }));

  test('a bundle is handed over at once, and its waiting clients are sent away', () =>
    withCrowd(async (rig, broker) => {
      const { refusal } = await queueUp(rig, broker);
      const unload = () => broker.unloader.unloadTopic(parseTopicName('t'), undefined);
      expect(await msOf(rig, unload)).toBeLessThan(1000);
      expect(await refusal).toBe('NOT_HERE');
    }));

  test('no more begin while the metadata store is away', () =>
    withCluster(async (rig) => {
      const store = { sessionState: 'disconnected' };
      const turns = new LoadTurns(rig.sim.clock, store);
      let begun = 0;
      for (let load = 0; load <= LOADS_AT_ONCE; load++) turns.add(() => new Promise(() => begun++));
      await rig.pass(5 * LONGEST_TURN_MS);
      expect(begun).toBe(LOADS_AT_ONCE);
      store.sessionState = 'connected';
      await rig.pass(2 * LONGEST_TURN_MS);
      expect(begun).toBe(LOADS_AT_ONCE + 1);
    }));

  test('a topic is deleted at once', () =>
    withCrowd(async (rig, broker) => {
      const { refusal } = await queueUp(rig, broker);
      expect(await msOf(rig, () => broker.admin.topics.delete(parseTopicName('t'), true))).toBeLessThan(1000);
      expect(await refusal).toBe('NOT_HERE');
    }));
});
