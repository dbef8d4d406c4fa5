import { expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { EARLIEST } from '../../src/subscriptions/position.ts';
import { configure } from '../serving/cluster-rig.ts';
import { range, SOURCE, sorted, withBrokers } from './rig.ts';

const TOPIC = parseTopicName('t');

/** Of two partitions, the second takes no more. Resolves once the source has said so. */
async function fillSecondPartition(rig, settings) {
  await rig.createTopic(2, { 'backlog.bytes': 1, ...settings });
  await rig.admin.subscriptions.create(parseTopicName('t-partition-1'), 'idle', EARLIEST);
  rig.far.add(range(0, 200));
  await rig.admin.connectors.create('c', SOURCE);
  await rig.until(async () => (await rig.admin.connectors.get('c')).failure?.includes('quota'));
}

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

test('a source keeps to a rate that has it rest for longer than an order may take, until that is lifted', () =>
  withBrokers(2, async (rig) => {
    await rig.createTopic(6, { 'publish.rate.messages': 1 });
    rig.far.readSize = 280;
    rig.far.add(range(0, 840));
    await rig.admin.connectors.create('c', SOURCE);
    await rig.pass(30_000);
    expect(await rig.admin.connectors.get('c')).toMatchObject({ state: 'running', moved: 280 });
    await configure(rig.brokers[0], 't', { 'publish.rate.messages': null });
    await rig.pass(3000);
    expect(await rig.admin.connectors.get('c')).toMatchObject({ state: 'running', moved: 840 });
    expect(sorted(await rig.numbersIn(6))).toEqual(range(0, 840));
  }));

test('a source that waits for one partition to have room stores nothing again in the others', () =>
  withBrokers(1, async (rig) => {
    await fillSecondPartition(rig, { deduplication: false });
    await rig.pass(10_000);
    await configure(rig.brokers[0], 't', { 'backlog.bytes': null });
    await rig.until(async () => (await rig.admin.connectors.get('c')).state === 'running');
    expect(sorted(await rig.numbersIn(2))).toEqual(range(0, 200));
  }));

test('a source loses nothing if its keys change while a partition is behind', () =>
  withBrokers(1, async (rig) => {
    await fillSecondPartition(rig, { deduplication: true });
    await rig.admin.connectors.update('c', (definition) => ({ ...definition, keyField: 'other' }));
    await rig.until(() => rig.far.links[0].aborted);
    await configure(rig.brokers[0], 't', { 'backlog.bytes': null });
    await rig.until(async () => (await rig.admin.connectors.get('c')).state === 'running');
    expect(sorted([...new Set(await rig.numbersIn(2))])).toEqual(range(0, 200));
  }));
