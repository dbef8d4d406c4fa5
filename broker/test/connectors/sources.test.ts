import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { range, SOURCE, withBrokers } from './rig.ts';

const TOPIC = parseTopicName('t');

test('a source that can read but not store backs off', () =>
  withBrokers(1, async (rig) => {
    await rig.createTopic(1, { deduplication: true });
    await rig.admin.topics.terminate(TOPIC);
    rig.far.add(range(0, 10));
    await rig.admin.connectors.create('c', SOURCE);
    await rig.pass(30_000);
    expect((await rig.admin.connectors.get('c')).failure).toContain('has been terminated');
    expect(rig.far.links.length).toBeLessThan(20);
    expect(rig.far.links.slice(0, -1).every(({ aborted }) => aborted)).toBe(true);
  }));

test('a source stores each message once and in order of its key, though its owner freezes and thaws', () =>
  withBrokers(2, async (rig) => {
    await rig.createTopic(3, { deduplication: true });
    rig.far.readSize = 5;
    rig.far.add(range(0, 700));
    await rig.admin.connectors.create('c', SOURCE);
    const owner = await rig.ownerOf('t-partition-0');
    await rig.until(() => owner.connectors.totals.moved > 0);
    owner.process.pause();
    expect(owner.connectors.totals.moved, 'it is mid-flow').toBeLessThan(700);
    // Nothing looks the topic up meanwhile.
    await rig.until(() => rig.far.links.length > 1);
    owner.process.resume();
    await rig.pass(30_000);
    rig.kill(owner);
    const numbers = await rig.numbersIn(3);
    const byKey = (one, other) => (one % 7) - (other % 7);
    expect(numbers.toSorted(byKey)).toEqual(range(0, 700).toSorted(byKey));
  }));
