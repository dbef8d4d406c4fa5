import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { configure, consume, ownerOf, refusedAs, textsOf, withCluster } from './cluster-rig.ts';

const publishOne = (broker, value, topic = 't') =>
  broker.admin.publisher.publish(parseTopicName(topic), { value, encoding: 'text', properties: {} });

test("a message that is given to one broker reaches the consumer at the topic's owner", () =>
  withCluster(async (rig) => {
    const a = await rig.startBroker('a');
    const consumer = await consume(a, 't', 'exclusive');
    const b = await rig.startBroker('b');
    expect([await publishOne(b, 'one'), await publishOne(a, 'two')]).toMatchObject([
      { offset: 0 },
      { offset: 1 },
    ]);
    await rig.pass(100);
    expect([await ownerOf(b, 't'), textsOf(consumer)]).toEqual(['a', ['one', 'two']]);
  }));

test('a non-persistent topic passes it on', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const topic = 'non-persistent://public/default/t';
    const consumer = await consume(broker, topic, 'exclusive');
    await publishOne(broker, 'fleeting', topic);
    await rig.pass(100);
    expect(textsOf(consumer)).toEqual(['fleeting']);
  }));

test('one that is over the rate limit waits, and is then refused and not stored', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const consumer = await consume(broker, 't', 'exclusive');
    await configure(broker, 't', { 'publish.rate.bytes': 100 });
    await rig.pass(1000);
    await publishOne(broker, 'x'.repeat(10_000));
    await expect(publishOne(broker, 'early')).rejects.toEqual(refusedAs('NOT_HERE', /rate of publishing/));
    await rig.pass(100_000);
    await publishOne(broker, 'late');
    await rig.pass(100);
    expect(textsOf(consumer).slice(1)).toEqual(['late']);
  }));
