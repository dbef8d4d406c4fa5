import { describe, expect, test } from 'vitest';
import {
  DEFAULT_NAMESPACE,
  formatTopicName,
  parseTopicName,
  type TopicName,
} from '../../src/catalog/names.ts';
import { MAX_TOPICS_LISTED_WHOLE, TopicLister } from '../../src/catalog/topic-lister.ts';
import { IDLE_UNLOAD_MS, MAX_IDLE_PARTITIONS } from '../../src/topics/idle-pool.ts';
import { LOADS_AT_ONCE } from '../../src/topics/loaded-partitions.ts';
import { consume, produce, publish, textsOf, withCluster } from './cluster-rig.ts';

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
