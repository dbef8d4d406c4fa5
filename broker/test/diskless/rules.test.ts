import { expect, test } from 'vitest';
import { batchOf, KafkaClient } from '../kafka/rig.ts';
import { configure, produce, publishEntry } from '../serving/cluster-rig.ts';
import { readAt, withDiskless } from './rig.ts';

test('what is known of producers is handed into the commit log, and out of it (O4)', () =>
  withDiskless(
    async (rig, [owner]) => {
      const [pulsar, kafka] = [
        await produce(owner, 't', { name: 'p' }),
        await KafkaClient.connect(rig, owner),
      ];
      const send = async (number) => [
        await publishEntry(pulsar, { sequenceId: number }, Buffer.from('p')),
        await kafka.produce('t', batchOf(['k'], { id: 7, epoch: 0, baseSequence: number })),
      ];
      for (const [number, storageClass] of ['diskless', 'ledger'].entries()) {
        const [, offset] = await send(number);
        await configure(owner, 't', { 'storage.class': storageClass });
        await rig.pass(3000);
        expect(await send(number)).toEqual(['duplicate', offset]);
      }
      expect(await readAt(rig, owner)).toHaveLength(4);
    },
    { settings: { deduplication: true } },
  ));

test('a send is not confirmed while its upload is under way (O1)', () =>
  withDiskless(async (rig, [, guest]) => {
    const producer = await produce(guest, 't');
    await publishEntry(producer, {}, Buffer.from('first'));
    rig.bucket.latencyMs = 4000;
    const sent = publishEntry(producer, {}, Buffer.from('slow'));
    expect([await Promise.race([sent, rig.pass(3000)]), await sent]).toEqual([undefined, 1]);
  }));
