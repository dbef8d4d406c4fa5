import { decodeFrame, encodeCommand, encodeCommandHead, encodeMessage } from '@varve/protocol/pulsar';
import { FrameReader, MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { servePulsar } from '../../src/index.ts';
import { entryOf } from '../../src/pulsar/incoming-entry.ts';
import { batchOf, KafkaClient } from '../kafka/rig.ts';
import { configure, produce, publish } from '../serving/cluster-rig.ts';
import { keysIn, MINUTE_MS, readAt, T, withDiskless } from './rig.ts';

const DAY_MS = 86_400_000;
const outcomeOf = (sent) => sent.catch(({ code }) => code);

test('a send that a passing exclusive producer voids is not overtaken by the next (C3)', () =>
  withDiskless(
    async (rig, [owner, guest]) => {
      const producer = await produce(guest, 't');
      await publish(producer, 'first');
      rig.bucket.latencyMs = 1000;
      const voided = outcomeOf(publish(producer, 'voided'));
      await rig.pass(700);
      rig.bucket.latencyMs = 4000;
      const next = outcomeOf(publish(producer, 'next'));
      const exclusive = await produce(owner, 't', { accessMode: 'exclusive' });
      await rig.pass(2000);
      exclusive.close();
      expect(await Promise.all([voided, next])).toEqual(['RESERVED', 'RESERVED']);
      await rig.pass(5000);
      rig.bucket.latencyMs = 10;
      expect(await readAt(rig, owner)).toEqual(['0:first']);
    },
    { tuning: { flushMs: 10 } },
  ));

test('a send that a seal voids is refused before the partition can open again (C3)', () =>
  withDiskless(
    async (rig, [owner, guest]) => {
      const producer = await produce(guest, 't');
      const voided = outcomeOf(publish(producer, 'voided'));
      await configure(owner, 't', { 'storage.class': 'ledger' });
      expect(await Promise.race([voided, rig.pass(1000)])).toBe('NOT_DISKLESS');
    },
    { tuning: { flushMs: 5000 } },
  ));

test('an exclusive producer that went with its broker keeps nobody out', () =>
  withDiskless(async (rig, [owner, ...others]) => {
    await produce(owner, 't', { accessMode: 'exclusive' });
    owner.process.kill();
    await rig.pass(MINUTE_MS);
    const { pulsarUrl } = await others[0].lookup(T);
    const guest = others.find(({ host }) => !pulsarUrl.includes(`//${host}:`));
    expect(await publish(await produce(guest, 't'), 'x')).toBe(0);
  }));

test('a writer whose clock was a day ahead delays neither filing nor its own fence', () =>
  withDiskless(async (rig, [, guest]) => {
    rig.sim.machine(guest.host).clock.offsetMs = DAY_MS;
    const producer = await produce(guest, 't');
    await publish(producer, 'first');
    void outcomeOf(publish(producer, 'stranded'));
    while (keysIn(rig, '.shared').length < 2) await rig.pass(1);
    guest.process.kill();
    await rig.pass(3 * MINUTE_MS);
    expect([keysIn(rig, '.shared'), keysIn(rig, '.seg').length]).toEqual([[], 1]);
  }));

test('a broker whose clock is a day ahead takes writes beside the slices of others', () =>
  withDiskless(async (rig, [owner, guest]) => {
    await publish(await produce(owner, 't'), 'first');
    rig.sim.machine(guest.host).clock.offsetMs = DAY_MS;
    const producer = await produce(guest, 't');
    expect([await publish(producer, 'second'), await publish(producer, 'third')]).toEqual([1, 2]);
  }));

test('filing and sweeping go on after the clocks are set back', () =>
  withDiskless(async (rig, brokers) => {
    const producer = await produce(brokers[1], 't');
    for (const offsetMs of [DAY_MS, 0]) {
      for (const { host } of brokers) rig.sim.machine(host).clock.offsetMs = offsetMs;
      await publish(producer, 'x');
      await rig.pass(2 * MINUTE_MS);
      expect(keysIn(rig, '.shared')).toEqual([]);
    }
  }));

test('an upload that lands late is deleted, though the clock that gave it up was behind (O2)', () =>
  withDiskless(async (rig, [, guest]) => {
    const producer = await produce(guest, 't');
    await publish(producer, 'first');
    const late = keysIn(rig, '.shared')[0].replace('1.shared', '2.shared');
    rig.sim.machine(guest.host).clock.offsetMs = -DAY_MS;
    rig.bucket.isDown = true;
    await outcomeOf(publish(producer, 'late'));
    rig.bucket.isDown = false;
    await rig.pass(3 * MINUTE_MS);
    rig.bucket.objects.set(late, { content: Buffer.alloc(1), storedAt: 0 });
    await rig.pass(12 * MINUTE_MS);
    expect(keysIn(rig, '.shared')).toEqual([]);
  }));

test('a Pulsar producer that has been told that it is closed gets no more receipts', () =>
  withDiskless(
    async (rig, [owner]) => {
      const address = { host: owner.host, port: 6650 };
      await servePulsar(owner.process, address, owner, { maxMessageBytes: MiB });
      const connection = await rig.sim.machine('client').start().network.connect(address, 1000);
      const [frames, heard] = [new FrameReader(MiB), []];
      const data = (chunk) => {
        frames.push(chunk);
        for (let frame = frames.next(); frame; frame = frames.next())
          heard.push(decodeFrame(frame).command.type);
      };
      connection.start({ data, drained() {}, closed() {} });
      connection.write(encodeCommand({ type: 'connect', clientVersion: 'test', protocolVersion: 21 }));
      connection.write(encodeCommand({ type: 'producer', topic: 't', producerId: 1, requestId: 1 }));
      await rig.pass(1000);
      const message = encodeMessage({ producerName: 'p', sequenceId: 0, publishTime: 0 }, Buffer.from('x'));
      connection.write(encodeCommandHead({ type: 'send', producerId: 1, sequenceId: 0 }, message.length));
      connection.write(message);
      await rig.pass(100);
      // As when the partition is dropped.
      const lease = await (await owner.owners.partitionsHere(T)).lease(await owner.catalog.partition(T, {}));
      lease.partition.inlet.disconnect();
      await rig.pass(3000);
      expect(heard).toEqual(['connected', 'producerSuccess', 'closeProducer']);
      expect(await readAt(rig, owner)).toEqual(['0:x']);
    },
    { tuning: { flushMs: 1000 } },
  ));

test('an owner whose successor has filed its slices fails a read as stopped, and not as a bug', () =>
  withDiskless(async (rig, [owner]) => {
    const producer = await produce(owner, 't');
    await publish(producer, 'x');
    const { log } = producer.scene;
    owner.process.pause();
    await rig.pass(2 * MINUTE_MS);
    owner.process.resume();
    await log.catchUp();
    await expect(log.read(0)).rejects.toMatchObject({ code: 'STOPPED' });
  }));

test('a send that waits for a change of class does not overtake one that fails meanwhile (C3)', () =>
  withDiskless(async (rig, [owner]) => {
    const producer = await produce(owner, 't');
    await publish(producer, 'first');
    await rig.pass(2 * MINUTE_MS);
    Object.assign(rig.bucket, { isDown: true, latencyMs: 1000 });
    const failing = outcomeOf(publish(producer, 'failing'));
    await configure(owner, 't', { 'storage.class': 'ledger' });
    await rig.pass(200);
    const waiting = outcomeOf(publish(producer, 'waiting'));
    expect(await Promise.all([failing, waiting])).toEqual(['STOPPED', 'STOPPED']);
  }));

test("a broker that refused a Kafka producer's first batch, and missed its retry elsewhere, has the next retried", () =>
  withDiskless(async (rig, [, guest, other]) => {
    const [here, there] = await Promise.all([guest, other].map((broker) => KafkaClient.connect(rig, broker)));
    const stamped = (baseSequence) => batchOf(['x'], { id: 7, epoch: 0, baseSequence });
    rig.bucket.isDown = true;
    await here.produce('t', stamped(0));
    rig.bucket.isDown = false;
    await rig.pass(3000);
    await here.produce('t', batchOf(['reopens the partition']));
    rig.metadata.setReachable(guest.store, false);
    expect([await there.produce('t', stamped(0)), await here.produce('t', stamped(1))]).toEqual([
      1,
      'kafkaStorageError',
    ]);
    rig.metadata.setReachable(guest.store, true);
    await rig.pass(3000);
    expect(await here.produce('t', stamped(1))).toBe(2);
  }));

test("a producer's name that would overflow the commit of everybody's object is refused", () => {
  const metadata = { producerName: 'n'.repeat(1_100_000), sequenceId: 0, publishTime: 0 };
  expect(() => entryOf({}, encodeMessage(metadata, Buffer.from('x')), 5 * MiB)).toThrow(/name has at most/);
});
