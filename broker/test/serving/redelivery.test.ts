import { KiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { IDLE_UNLOAD_MS } from '../../src/topics/idle-pool.ts';
import { acknowledge, produce, publish, publishChunk, subscribe, withCluster } from './cluster-rig.ts';

const offsetsAt = ({ client }) => client.inbox.map(({ offset }) => offset);

test('a standby is not sent what the leaver had acknowledged, even if those acks wait on reads', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a', { 'segment.bytes': KiB });
    const producer = await produce(broker, 't');
    for (let count = 0; count < 6; count++) await publish(producer, 'x'.repeat(KiB));
    producer.close();
    // Once it has been unloaded, none of its entries are in memory.
    await rig.pass(2 * IDLE_UNLOAD_MS);

    const leaver = await subscribe(broker, 't', 'failover');
    const standby = await subscribe(broker, 't', 'failover');
    standby.grant(10);
    for (const offset of [3, 2, 1, 0]) void acknowledge(leaver, offset);
    leaver.close();
    await rig.pass(1000);
    expect(offsetsAt(standby)).toEqual([4, 5]);
  }));

test('Shared sends the chunks of a message after its first, and the others go past one that is full', () =>
  withCluster(async (rig) => {
    const broker = await rig.startBroker('a');
    const [full, roomy] = [await subscribe(broker, 't', 'shared'), await subscribe(broker, 't', 'shared')];
    full.grant(1);
    roomy.grant(10);
    const producer = await produce(broker, 't');
    for (const chunkId of [0, 1, 2]) {
      await publishChunk(producer, 'first', chunkId, 3);
      await publishChunk(producer, 'second', chunkId, 3);
    }
    await publish(producer, 'whole');
    await rig.pass(100);
    expect([full, roomy].map(offsetsAt)).toEqual([[0], [1, 3, 5, 6]]);

    full.grant(10);
    await rig.pass(100);
    expect(offsetsAt(full)).toEqual([0, 2, 4]);
  }));

test.each(['leaves', 'asks for it again'])(
  'Shared starts a chunked message afresh at one consumer, if the one that has half of it %s',
  (event) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      const first = await subscribe(broker, 't', 'shared');
      first.grant(1);
      const producer = await produce(broker, 't');
      for (const chunkId of [0, 1, 2]) await publishChunk(producer, 'only', chunkId, 3);
      const second = await subscribe(broker, 't', 'shared');
      second.grant(10);
      await rig.pass(100);
      expect([first, second].map(offsetsAt)).toEqual([[0], []]);

      if (event === 'leaves') first.close();
      else first.subscription.redeliver(first, []);
      await rig.pass(100);
      expect(offsetsAt(second)).toEqual([0, 1, 2]);
    }),
);

test.each(['reads on', 'asks again'])(
  'a key that moves in the middle of a chunked message lets its old consumer finish, which then %s',
  (next) =>
    withCluster(async (rig) => {
      const broker = await rig.startBroker('a');
      const producer = await produce(broker, 't');
      const keys = Array.from({ length: 8 }, (_, number) => `key-${number}`);
      const old = await subscribe(broker, 't', 'keyShared');
      old.grant(100);
      for (const key of keys) await publishChunk(producer, key, 0, 3, { partitionKey: key });
      await rig.pass(100);
      const joined = await subscribe(broker, 't', 'keyShared');
      joined.grant(100);
      for (const key of keys) await publishChunk(producer, key, 1, 3, { partitionKey: key });
      await rig.pass(100);
      expect([offsetsAt(old).length, offsetsAt(joined)]).toEqual([16, []]);

      if (next === 'asks again') {
        old.client.inbox = [];
        old.subscription.redeliver(old, []);
      }
      for (const key of keys) await publishChunk(producer, key, 2, 3, { partitionKey: key });
      await rig.pass(100);
      for (const [index, key] of keys.entries()) {
        const chunksAt = ({ client }) =>
          client.inbox.filter((got) => got.key === key).map(({ offset }) => offset);
        expect([chunksAt(old), chunksAt(joined)]).toContainEqual([index, index + 8, index + 16]);
      }
      expect(offsetsAt(joined).length > 0).toBe(next === 'asks again');
    }),
);
