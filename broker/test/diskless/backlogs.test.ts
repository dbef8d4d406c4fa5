import { expect, test } from 'vitest';
import { consume, produce, publish, statsOf } from '../serving/cluster-rig.ts';
import { DISKLESS, T, withDiskless } from './rig.ts';

const QUICK = { filingMs: 10_000 };

test('a backlog is measured truly, though filing and merging move its entries', () =>
  withDiskless(
    async (rig, [owner, guest]) => {
      await consume(owner, 't', 'shared');
      const producer = await produce(guest, 't');
      const sizesKB = new Set();
      for (let offset = 0; offset < 30; offset++) {
        await publish(producer, 'x'.repeat(1000));
        await rig.pass(2000);
        if (offset >= 4)
          sizesKB.add(Math.floor((await owner.admin.topics.bytesFrom(T, { offset: offset - 4 })) / 1000));
      }
      expect([...sizesKB]).toEqual([5]);
    },
    { tuning: QUICK },
  ));

test('messages expire one by one, though many share a block of their segment', () =>
  withDiskless(
    async (rig, [owner, guest]) => {
      await owner.admin.subscriptions.create(T, 's', { offset: -1 });
      const producer = await produce(guest, 't');
      for (let count = 0; count < 20; count++) {
        await publish(producer, 'x');
        await rig.pass(4750);
      }
      expect((await statsOf(owner, 't')).subscriptions).toMatchObject([{ backlog: 6 }]);
    },
    { settings: { ...DISKLESS, 'message.ttl.ms': 32_000 }, tuning: QUICK },
  ));
