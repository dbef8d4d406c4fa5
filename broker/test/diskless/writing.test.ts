import { describe, expect, test } from 'vitest';
import { batchOf, KafkaClient, textsIn } from '../kafka/rig.ts';
import {
  acknowledge,
  configure,
  consume,
  produce,
  publish,
  publishEntry,
  refusedAs,
  textsOf,
} from '../serving/cluster-rig.ts';
import { DISKLESS, keysIn, MINUTE_MS, readAt, recordsUnder, rowsOf, T, withDiskless } from './rig.ts';

const numbered = (producer, sequenceId) =>
  publishEntry(producer, { sequenceId }, Buffer.from(`m${sequenceId}`));
const stamped = (text, baseSequence, epoch = 0) => batchOf([text], { id: 7, epoch, baseSequence });

test('three brokers write one partition at once, to dense offsets that all three read alike', () =>
  withDiskless(async (rig, brokers) => {
    const tailing = await Promise.all(
      brokers.map((broker) => consume(broker, 't', 'exclusive', { durable: false })),
    );
    const rows = [];
    const writing = brokers.map(async (broker) => {
      const producer = await produce(broker, 't');
      const sends = [];
      for (let number = 0; number < 40; number++) {
        const text = `${broker.host}${number}`;
        sends.push(publish(producer, text));
        await rig.pass(40);
      }
      const offsets = await Promise.all(sends);
      for (const [number, offset] of offsets.entries()) rows[offset] = `${offset}:${broker.host}${number}`;
      expect(offsets).toEqual(offsets.toSorted((a, b) => a - b));
    });
    await Promise.all(writing);
    await rig.pass(500);
    expect([rows.length, tailing.map(rowsOf), await rig.segmentStates()]).toEqual([
      120,
      [rows, rows, rows],
      [],
    ]);

    await rig.pass(2 * MINUTE_MS);
    expect([keysIn(rig, '.shared'), keysIn(rig, '.seg').length]).toEqual([[], 1]);
    expect(await readAt(rig, await rig.startBroker('late'))).toEqual(rows);
  }));

test('one object and one commit carry all partitions, and a broker fetches it once for all its readers', () =>
  withDiskless(async (rig, [first, second]) => {
    await first.createTopic({ ...T, topic: 'wide' }, 20);
    await configure(first, 'wide', DISKLESS);
    const names = Array.from({ length: 20 }, (_, index) => `wide-partition-${index}`);
    const producers = await Promise.all(names.map((name) => produce(first, name)));
    const readers = await Promise.all(
      [...names, ...names].map((name, index) =>
        consume(second, name, 'exclusive', { subscription: `r${index}`, durable: false }),
      ),
    );
    await publish(producers[0], 'first');
    await rig.pass(1000);
    const before = [rig.bucket.requestCount, (await recordsUnder(rig, '/diskless/commits')).length];
    await Promise.all(producers.map((producer) => publish(producer, 'x')));
    await rig.pass(1000);
    expect(readers.map((reader) => textsOf(reader).at(-1))).toEqual(Array(40).fill('x'));
    const after = [rig.bucket.requestCount, (await recordsUnder(rig, '/diskless/commits')).length];
    // The third request is for the store's marker.
    expect(after).toEqual([before[0] + 3, before[1] + 1]);
  }));

test.each(['exclusive', 'failover', 'shared', 'keyShared'])(
  'a durable %s subscription is served by the owner, and keeps its acks',
  (type) =>
    withDiskless(async (rig, [owner, guest]) => {
      await expect(consume(guest, 't', type)).rejects.toEqual(refusedAs('NOT_HERE'));
      const consumer = await consume(owner, 't', type);
      const producer = await produce(guest, 't');
      await Promise.all(['a', 'b', 'c'].map((text) => publish(producer, text, text)));
      await rig.pass(500);
      await acknowledge(consumer, 1);
      await rig.pass(1000);
      await owner.stop();
      await rig.pass(2000);
      const { pulsarUrl } = await guest.lookup(T);
      const heir = rig.brokers.find(({ host }) => pulsarUrl.includes(`//${host}:`));
      const next = await consume(heir, 't', type);
      await rig.pass(1000);
      expect([textsOf(consumer), textsOf(next)]).toEqual([
        ['a', 'b', 'c'],
        ['a', 'c'],
      ]);
    }),
);

describe('a retry that lands on another broker', () => {
  test("is a repeat for Kafka's idempotent producers, even while the first is in flight", () =>
    withDiskless(async (rig, brokers) => {
      const [one, two, three] = await Promise.all(brokers.map((broker) => KafkaClient.connect(rig, broker)));
      expect(await two.produce('t', stamped('a', 0))).toBe(0);
      expect(
        await Promise.all([one, two, three].map((client) => client.produce('t', stamped('b', 1)))),
      ).toEqual([1, 1, 1]);
      expect(await three.produce('t', stamped('a', 0))).toBe(0);
      expect(await three.produce('t', stamped('gap', 5))).toBe('outOfOrderSequenceNumber');
      expect(await three.produce('t', stamped('c', 0, 1))).toBe(2);
      expect(await one.produce('t', stamped('old', 2))).toBe('invalidProducerEpoch');
      expect(textsIn(await two.fetch('t', 0, { maxWaitMs: 500 }))).toEqual(['0:a', '1:b', '2:c']);
    }));

  test("is a repeat for Pulsar's deduplication, and the producer learns where it had got to", () =>
    withDiskless(
      async (rig, [owner, guest, other]) => {
        const first = await produce(guest, 't', { name: 'p' });
        await Promise.all([numbered(first, 0), numbered(first, 1)]);
        const second = await produce(other, 't', { name: 'p' });
        expect(second.lastSequence).toBe(1);
        expect(await Promise.all([1, 2, 2, 3].map((number) => numbered(second, number)))).toEqual([
          'duplicate',
          2,
          'duplicate',
          3,
        ]);
        expect(await readAt(rig, owner)).toEqual(['0:m0', '1:m1', '2:m2', '3:m3']);

        for (const deduplication of [false, true]) {
          await configure(owner, 't', { deduplication });
          await rig.pass(1000);
          expect(await numbered(second, 0)).toBeTypeOf('number');
        }
      },
      { settings: { ...DISKLESS, deduplication: true } },
    ));
});

test('an exclusive producer shuts out those at other brokers, until it goes', () =>
  withDiskless(async (rig, [owner, guest]) => {
    const shared = await produce(guest, 't');
    await expect(produce(guest, 't', { accessMode: 'exclusive' })).rejects.toEqual(refusedAs('NOT_HERE'));
    const late = publish(shared, 'late').catch(({ code }) => code);
    const exclusive = await produce(owner, 't', { accessMode: 'exclusive' });
    expect([await late, await publish(exclusive, 'own')]).toEqual(['RESERVED', 0]);
    await expect(produce(guest, 't')).rejects.toEqual(refusedAs('PRODUCER_BUSY'));
    exclusive.close();
    await rig.pass(1000);
    expect(await publish(await produce(guest, 't'), 'again')).toBe(1);
  }));

test('a topic whose quota can stop producers takes them only at its owner', () =>
  withDiskless(
    async (_, [owner, guest]) => {
      await expect(produce(guest, 't')).rejects.toEqual(refusedAs('NOT_HERE'));
      expect(await publish(await produce(owner, 't'), 'x')).toBe(0);
    },
    { settings: { ...DISKLESS, 'backlog.bytes': 1000 } },
  ));

test('an idle fetch returns on time, and a record that is written elsewhere wakes one', () =>
  withDiskless(async (rig, [, guest, other]) => {
    const [reader, writer] = await Promise.all(
      [guest, other].map((broker) => KafkaClient.connect(rig, broker)),
    );
    const timed = async (maxWaitMs) => {
      const startMs = rig.sim.clock.monotonic();
      const answer = await reader.fetch('t', 0, { maxWaitMs });
      return [textsIn(answer), Math.floor((rig.sim.clock.monotonic() - startMs) / 500)];
    };
    expect(await timed(500)).toEqual([[], 1]);
    const waiting = timed(20_000);
    await writer.produce('t', batchOf(['x']));
    expect(await waiting).toEqual([['0:x'], 0]);
  }));

describe('with the bucket', () => {
  test('down, producers get a retriable error at once, and all resumes unaided', () =>
    withDiskless(async (rig, [owner, guest]) => {
      const client = await KafkaClient.connect(rig, guest);
      await client.produce('t', stamped('a', 0));
      rig.bucket.isDown = true;
      const inFlight = [stamped('b', 1), stamped('c', 2)].map((batch) => client.produce('t', batch));
      expect(await Promise.all(inFlight)).toEqual(['requestTimedOut', 'requestTimedOut']);
      await rig.pass(5000);
      const recordCount = (await recordsUnder(rig, '/object-deletions')).length;
      for (let tries = 0; tries < 20; tries++) {
        expect(await client.produce('t', stamped('b', 1))).toBe('kafkaStorageError');
        await rig.pass(1000);
      }
      expect(client.lastMessage).toContain('503 SlowDown');
      const { flushes, gathering } = guest.diskless.writer;
      expect([flushes, gathering]).toEqual([[], undefined]);
      await expect(produce(guest, 't')).rejects.toEqual(refusedAs('STORAGE_UNAVAILABLE'));
      expect(await recordsUnder(rig, '/object-deletions')).toHaveLength(recordCount);
      rig.bucket.isDown = false;
      await rig.pass(3000);
      expect([
        await client.produce('t', stamped('b', 1)),
        await client.produce('t', stamped('c', 2)),
      ]).toEqual([1, 2]);
      expect(
        textsIn(await (await KafkaClient.connect(rig, owner)).fetch('t', 0, { maxWaitMs: 500 })),
      ).toHaveLength(3);
    }));

  test("no longer the cluster's, nothing is confirmed", () =>
    withDiskless(async (rig, [, guest]) => {
      const producer = await produce(guest, 't');
      await publish(producer, 'first');
      rig.bucket.objects.clear();
      await expect(publish(producer, 'astray')).rejects.toThrow(/marker/);
    }));

  test('failing now and then, uploads are made again unnoticed, in order (O1)', () =>
    withDiskless(
      async (rig, [owner, guest]) => {
        const producer = await produce(guest, 't');
        await publish(producer, 'first');
        Object.assign(rig.bucket, { failureRate: 0.03, latencyMs: 100 });
        const sends = [];
        for (let number = 1; number <= 150; number++) {
          sends.push(publish(producer, `m${number}`));
          await rig.pass(30);
        }
        expect(await Promise.all(sends)).toEqual(sends.map((_, index) => index + 1));
        const fences = (await recordsUnder(rig, '/diskless/commits')).filter(({ kind }) => kind === 'fence');
        expect(fences.length).toBeGreaterThan(0);
        rig.bucket.failureRate = 0;
        await rig.pass(15 * MINUTE_MS);
        expect([(await readAt(rig, owner)).length, keysIn(rig, '.shared')]).toEqual([151, []]);
      },
      { tuning: { flushMs: 20 } },
    ));
});

describe('a broker that has uploaded, and not committed,', () => {
  async function stranded(rig, broker, stop) {
    const producer = await produce(broker, 't');
    await publish(producer, 'first');
    const sent = publish(producer, 'second').catch(({ code }) => code);
    while (keysIn(rig, '.shared').length < 2) await rig.pass(1);
    stop(broker.process);
    await rig.pass(3 * MINUTE_MS);
    expect(keysIn(rig, '.shared')).toEqual([]);
    return { sent };
  }

  test('and is killed, leaves no object (O2)', () =>
    withDiskless(async (rig, [owner, guest]) => {
      await stranded(rig, guest, (process) => process.kill());
      expect(await readAt(rig, owner)).toEqual(['0:first']);
    }));

  test('and is paused until its object is collected, commits nothing that is gone (O2)', () =>
    withDiskless(async (rig, [owner, guest]) => {
      const { sent } = await stranded(rig, guest, (process) => process.pause());
      guest.process.resume();
      const outcome = await sent;
      await rig.pass(5000);
      expect(await readAt(rig, owner)).toEqual(outcome === 1 ? ['0:first', '1:second'] : ['0:first']);
    }));
});

test('the class is refused, with the remedy, by a broker with no object store', () =>
  withDiskless(async (rig) => {
    rig.bucket = undefined;
    const bare = await rig.startBroker('bare');
    await bare.createTopic({ ...T, topic: 'other' }, 0);
    await expect(configure(bare, 'other', DISKLESS)).rejects.toEqual(
      refusedAs('NOT_ALLOWED', /--object-store/),
    );
  }));
