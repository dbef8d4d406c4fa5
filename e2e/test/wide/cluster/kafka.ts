import { expect, test } from 'vitest';
import { eventsOf } from '../../../src/traffic/history.ts';
import { Stage } from './stage.ts';

test('Kafka’s producers and groups lose and repeat nothing, and see the leader epoch rise, when the owner, and then a coordinator, is killed', async () => {
  const stage = await Stage.start({ brokers: 3 });
  const { cluster, traffic } = stage;
  const producers = [true, false].map((batched) => traffic.produce('t', { protocol: 'kafka', batched }));
  const members = ['classic', 'consumer'].map((type) => traffic.consume('t', { type }));
  traffic.consume('t', { type: 'Key_Shared' });
  const flows = async () => {
    await Promise.all(producers.map((producer) => producer.publishes(50)));
    await Promise.all(members.map((member) => member.reach('acked', member.count('acked') + 50)));
  };
  const epochsOf = ({ name }) =>
    eventsOf(traffic.history, 'epoch')
      .filter(({ actor }) => actor === name)
      .map(({ epoch }) => epoch);

  for (const victim of [
    () => cluster.ownerOf('t'),
    ...['t-classic', 't-consumer'].map((group) => () => cluster.coordinatorOf(group)),
  ]) {
    await flows();
    const broker = await victim();
    await broker.kill();
    await flows();
    await broker.start();
  }
  await stage.expectSound();
  // Nobody had to join again, or took a new epoch for a truncation and went back, so nothing was read twice.
  for (const { name } of members) {
    const offsets = traffic.history.filter(({ kind, actor }) => kind === 'received' && actor === name);
    expect(
      offsets.map(({ offset }) => offset),
      name,
    ).toEqual(offsets.map((_, index) => index));
  }
  for (const member of members) {
    const epochs = epochsOf(member);
    expect(epochs.length, `the leader epochs that ${member.name} saw`).toBeGreaterThan(1);
    expect(epochs, member.name).toEqual(epochs.toSorted((a, b) => a - b));
  }

  // Newcomers, at brokers that remember nothing, start where the commits say.
  await Promise.all(members.map((member) => member.stop()));
  await Promise.all(cluster.brokers.map((broker) => broker.kill()));
  await Promise.all(cluster.brokers.map((broker) => broker.start()));
  const newcomers = ['classic', 'consumer'].map((type) => traffic.consume('t', { type }));
  await Promise.all(newcomers.map((member) => member.reach('acked', 1)));
  await stage.expectSound();
  const lastEpoch = Math.max(...members.flatMap(epochsOf));
  for (const member of newcomers) expect(epochsOf(member)[0], member.name).toBeGreaterThan(lastEpoch);
});
