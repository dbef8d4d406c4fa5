import { expect, test } from 'vitest';
import { KEY_SLOTS, KeySlots } from '../../src/subscriptions/key-slots.ts';
import { acknowledge, produce, publish, subscribe, withCluster } from './cluster-rig.ts';

const range = (count) => Array.from({ length: count }, (_, index) => index);

test('slots are shared evenly, and a change moves only those of the owner that came or went', () => {
  const slots = new KeySlots();
  const owners = () => range(KEY_SLOTS).map((slot) => slots.ownerOf(slot));
  const members = new Set();
  for (const owner of [...'abcdefgcahbi']) {
    const before = owners();
    if (members.delete(owner)) slots.remove(owner);
    else {
      members.add(owner);
      slots.add(owner);
    }
    const after = owners();
    expect(after.every((now, slot) => now === before[slot] || [now, before[slot]].includes(owner))).toBe(
      true,
    );
    const shares = [...members].map((member) => after.filter((now) => now === member).length);
    expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
  }
});

test('Shared goes round the highest priority that has permits, and passes over a consumer that is not reading', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const consumers = [];
    for (const priority of [0, 0, 0, 1]) consumers.push(await subscribe(broker, 't', 'shared', { priority }));
    consumers[2].client.writable = false;
    for (const consumer of consumers) consumer.grant(2);
    const producer = await produce(broker, 't');
    for (const number of range(7)) await publish(producer, String(number));
    await rig.pass(100);
    const offsets = () => consumers.map(({ client }) => client.inbox.map(({ offset }) => offset));
    expect(offsets()).toEqual([[0, 2], [1, 3], [], [4, 5]]);

    consumers[2].client.writable = true;
    consumers[2].wake();
    await rig.pass(100);
    expect(offsets()[2]).toEqual([6]);
  }));

test.each(range(12))(
  'Key_Shared keeps each key at one consumer and in order, through joins, leaves and nacks (seed %d)',
  (seed) =>
    withCluster(
      async (rig) => {
        const { random } = rig.sim;
        const broker = await rig.startBroker('a');
        const producer = await produce(broker, 't');
        const keys = range(600).map(() => `key-${random.below(12)}`);
        await Promise.all(keys.map((key) => publish(producer, '', key)));

        const remaining = new Set(keys.keys());
        const consumers = [];
        while (remaining.size > 0) {
          const roll = random.below(100);
          if (consumers.length === 0 || (roll < 6 && consumers.length < 5)) {
            consumers.push(await subscribe(broker, 't', 'keyShared'));
            consumers.at(-1).grant(1 + random.below(8));
          }
          const consumer = consumers[random.below(consumers.length)];
          const { inbox } = consumer.client;
          if (roll > 95) {
            consumers.splice(consumers.indexOf(consumer), 1);
            consumer.close();
          } else if (roll > 90) {
            consumer.grant(inbox.splice(0).length);
            consumer.subscription.redeliver(consumer, []);
          } else if (inbox.length > 0) {
            const { offset, key } = inbox.shift();
            expect(offset, `the oldest of ${key}`).toBe([...remaining].find((other) => keys[other] === key));
            remaining.delete(offset);
            await acknowledge(consumer, offset);
            consumer.grant(1);
          }
          await rig.pass(1);
          const held = consumers.flatMap(({ client }) => [...new Set(client.inbox.map(({ key }) => key))]);
          expect(new Set(held).size, 'keys that are out, counted once for each consumer').toBe(held.length);
        }
      },
      { seed },
    ),
);

test('a key that has moved is blocked until its old consumer is done, and no other key is', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const producer = await produce(broker, 't');
    const keys = range(40).map((number) => `key-${number}`);
    const old = await subscribe(broker, 't', 'keyShared');
    old.grant(1000);
    for (const key of keys.slice(0, 20)) await publish(producer, '', key);
    await rig.pass(100);
    const joined = await subscribe(broker, 't', 'keyShared');
    joined.grant(1000);
    for (const key of keys) await publish(producer, '', key);
    await rig.pass(100);
    const heldByOld = ({ key }) => keys.indexOf(key) < 20;
    expect(joined.client.inbox.filter(heldByOld)).toEqual([]);
    expect(joined.client.inbox.length).toBeGreaterThan(0);

    for (const offset of range(20)) await acknowledge(old, offset);
    await rig.pass(100);
    expect(joined.client.inbox.filter(heldByOld).length).toBeGreaterThan(0);
    expect(old.client.inbox.length + joined.client.inbox.length).toBe(60);
  }));
