import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { LATEST } from '../../src/subscriptions/position.ts';
import { produce, publishBatch } from '../serving/cluster-rig.ts';
import { range, SINK, withBrokers } from './rig.ts';

const TOPIC = parseTopicName('t');

test('a sink whose far side keeps its place cannot be skipped ahead while it runs', () =>
  withBrokers(1, async (rig) => {
    await rig.createTopic(0, { 'subscription.rate.messages': 500 });
    const texts = range(0, 5000).map(String);
    await publishBatch(
      await produce(rig.brokers[0], 't'),
      texts.map((text) => [text, text]),
    );
    await rig.admin.connectors.create('c', SINK);
    await rig.until(() => rig.far.written.length > 0);
    await rig.admin.subscriptions.skipTo(TOPIC, 'varve-connector-c', LATEST);
    expect(rig.far.written.length, 'it is mid-flow').toBeLessThan(texts.length);
    await rig.pass(15_000);
    expect(rig.far.written).toEqual(texts);
  }));

test('of two sinks that race for a name, the loser leaves no subscription, and nor does the winner once deleted', () =>
  withBrokers(2, async (rig) => {
    const topics = ['one', 'other'];
    const subscriptionCount = async () => {
      const stats = await Promise.all(topics.map((topic) => rig.admin.topics.stats(parseTopicName(topic))));
      return stats.flat().flatMap(({ subscriptions }) => subscriptions).length;
    };
    const outcomes = await Promise.allSettled(
      topics.map((topic) => rig.admin.connectors.create('c', { ...SINK, topic })),
    );
    expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['ALREADY_EXISTS']);
    expect(await subscriptionCount()).toBe(1);
    await rig.admin.connectors.delete('c');
    await rig.pass(5000);
    expect(await subscriptionCount()).toBe(0);
    expect(rig.far.links.every(({ aborted }) => aborted)).toBe(true);
  }));
