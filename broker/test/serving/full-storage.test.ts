import { KiB, MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { acknowledge, produce, publish, subscribe, withCluster } from './cluster-rig.ts';

test.each([
  ['stop a steady producer with every send answered', 50, true],
  ['cut a burst short', 0, false],
])(
  'full bookies %s, refuse it by name, and take it again once the backlog is drained (D8)',
  (_, pauseMs, isGraceful) =>
    withCluster(
      async (rig) => {
        const broker = await rig.startBroker('a', { 'retention.ms': 0 });
        const [producer, first] = [await produce(broker, 't'), await subscribe(broker, 't', 'shared')];
        const sends = [];
        while (producer.accepting) {
          sends.push(publish(producer, 'x'.repeat(200 * KiB)).catch(() => undefined));
          await rig.pass(sends.length % 40 === 0 ? 50 : pauseMs);
        }
        const offsets = (await Promise.all(sends)).filter((offset) => offset !== undefined);
        expect([offsets.length === sends.length, first.client.connected]).toEqual([isGraceful, isGraceful]);
        await expect(produce(broker, 't')).rejects.toMatchObject({
          code: 'STORAGE_FULL',
          message: expect.stringContaining('the bookies are too full'),
        });

        first.close();
        const consumer = await subscribe(broker, 't', 'shared');
        consumer.grant(sends.length);
        await rig.pass(5000);
        const received = consumer.client.inbox.map(({ offset }) => offset);
        expect(received.slice(0, offsets.length)).toEqual(offsets);
        for (const offset of received) await acknowledge(consumer, offset);
        await consumer.subscription.flush();
        await rig.pass(30_000);
        expect(await publish(await produce(broker, 't'), 'room again')).toBe(received.length);
      },
      { bookie: { maxDiskBytes: 32 * MiB } },
    ),
);
