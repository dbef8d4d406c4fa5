import { COMPRESSIONS, readBatchHeader, verifyBatchChecksum } from '@varve/protocol/kafka';
import { decodeMessage, PULSAR_COMPRESSIONS } from '@varve/protocol/pulsar';
import { deferred, KiB, MiB } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { KeyDigest } from '../src/compaction/key-digest.ts';
import { FollowedLog, findOrphanedLedgers, LogCache, viewsOf } from '../src/index.ts';
import {
  compactAll,
  compacting,
  kafkaBatch,
  pulsarBatch,
  pulsarMessage,
  rowsOf,
  store,
  withCompaction,
  writeSegment,
} from './compacting-rig.ts';
import { DAY_MS, KEEP_ALL, numbers } from './machine-rig.ts';
import { reload, segmentKeys, segmentsOf, until } from './tiered-rig.ts';

const MINUTE_MS = 60_000;
const latest = (partition) => rowsOf(partition.views.compacted);
const whole = (partition) => rowsOf(partition.views.whole);
const listOf = (partition) => partition.log.compacted.list.segments;
const keyed = (count, value) => numbers(0, count).map((number) => `k${number}:${value}`);
const chunk = (uuid, chunkId) => pulsarMessage(`a:${uuid}${chunkId}`, { uuid, chunkId, numChunksFromMsg: 2 });

function scene(settings, story, overrides) {
  return withCompaction(settings, async (rig) => story(rig, await rig.load()), overrides);
}

describe('under a policy', () => {
  test("each key's latest record keeps its offset, and the open segment is left alone", () =>
    scene(compacting(), async (rig, partition) => {
      await writeSegment(partition, 'p3:10$', 'p5:7$', 'p3:11$', 'p6:25$', 'p6:12$', 'p5:14$');
      await store(partition, kafkaBatch(['p5:17$']));
      await rig.pass(3000);
      const expected = ['2 p3:11$', '4 p6:12$', '5 p5:14$', '6 p5:17$'];
      expect([await latest(partition), await whole(partition)]).toEqual([expected, expected]);
      expect([await segmentsOf(partition), partition.views.whole.startOffset]).toEqual([[], 0]);
    }));

  test.each([
    ...COMPRESSIONS.map((codec) => ['Kafka', codec]),
    ...PULSAR_COMPRESSIONS.map((codec) => ['Pulsar', codec]),
  ])("a thinned batch of %s's keeps its span and its codec, %s", (protocol, codec) =>
    scene(compacting(), async (rig, partition) => {
      const batchOf = protocol === 'Kafka' ? kafkaBatch : pulsarBatch;
      await writeSegment(partition, batchOf(['a:1', 'b:1', ':keyless', 'c:1', 'd:1'], codec), 'a:2');
      await rig.pass(1000);
      await writeSegment(partition, 'd:2');
      await rig.pass(1000);
      expect(await latest(partition)).toEqual(['1 b:1', '2 :keyless', '3 c:1', '5 a:2', '6 d:2']);
      const [{ payload, endOffset }] = await partition.views.compacted.read(0);
      expect(endOffset).toBe(5);
      if (protocol === 'Pulsar') return expect(decodeMessage(payload).metadata.compression).toBe(codec);
      verifyBatchChecksum(payload);
      expect(readBatchHeader(payload)).toMatchObject({
        compression: codec,
        lastOffsetDelta: 4,
        recordCount: 3,
      });
    }),
  );

  test('a key is the same bytes through both protocols, and an empty Kafka value deletes nothing', () =>
    scene(compacting({ tombstoneMs: 0 }), async (rig, partition) => {
      const inBase64 = pulsarMessage(`${btoa('a')}:2`, { partitionKeyB64Encoded: true });
      await writeSegment(partition, 'a:1', inBase64, pulsarBatch(['b:1']), 'b:', 'c:1', pulsarMessage('c'));
      await rig.pass(1000);
      expect(await latest(partition)).toEqual([`1 ${btoa('a')}:2`, '3 b:']);
    }));

  test('a tombstone stays for its time from when it was compacted, even with nobody using the partition', () =>
    scene(compacting({ tombstoneMs: MINUTE_MS, minLagMs: DAY_MS }), async (rig, first) => {
      await writeSegment(first, 'a:1', 'b:1', 'a');
      await rig.pass(DAY_MS + MINUTE_MS - 5000);
      expect(await latest(first)).toEqual(['1 b:1', '2 a']);
      await rig.unload(first);
      await rig.pass(10_000);
      const visits = rig.visits.length;
      await rig.pass(DAY_MS);
      expect(rig.visits).toHaveLength(visits);
      const partition = await rig.load();
      expect(await latest(partition)).toEqual(['1 b:1']);
    }));

  test('a tombstone that was compacted by a clock that was ahead goes all the same', () =>
    scene(compacting({ tombstoneMs: MINUTE_MS }), async (rig, partition) => {
      const { clock } = rig.machine;
      clock.offsetMs = DAY_MS;
      await writeSegment(partition, 'a:1', 'b:1', 'a');
      await rig.pass(3000);
      clock.offsetMs = 0;
      const next = await reload(rig);
      await rig.pass(2 * MINUTE_MS);
      expect(await latest(next)).toEqual(['1 b:1']);
    }));

  test('a value that a reader had cached does not outlast its tombstone (O6)', () =>
    scene(compacting({ tombstoneMs: 0 }), async (rig, partition) => {
      await writeSegment(partition, 'a:1', 'b:1');
      await rig.pass(3000);
      const context = { ...rig.context, cache: new LogCache() };
      const follower = viewsOf(await FollowedLog.open(context, { key: 'p', failed() {} })).compacted;
      expect([await latest(partition), await rowsOf(follower)]).toEqual(Array(2).fill(['0 a:1', '1 b:1']));
      await writeSegment(partition, 'a');
      await rig.pass(3000);
      expect([await latest(partition), await rowsOf(follower)]).toEqual(Array(2).fill(['1 b:1']));
    }));

  test('a tombstone stays for as long as an earlier batch is encrypted (O6)', () =>
    scene(compacting({ tombstoneMs: 0 }), async (rig, partition) => {
      const sealed = pulsarBatch(['a:1'], 'none', { encryptionKeys: [{ key: 'k', value: Buffer.of(1) }] });
      await writeSegment(partition, 'b', sealed, 'a');
      await rig.pass(3000);
      expect(await latest(partition)).toEqual(['1 a:1', '2 a']);
    }));

  test('nothing younger than the least lag is compacted, or replaces anything', () =>
    scene(compacting({ minLagMs: MINUTE_MS }), async (rig, partition) => {
      await writeSegment(partition, 'a:1', 'a:2');
      await rig.pass(MINUTE_MS - 5000);
      await writeSegment(partition, 'a:3');
      expect(await latest(partition)).toHaveLength(3);
      await rig.pass(10_000);
      expect(await latest(partition)).toEqual(['1 a:2', '2 a:3']);
      await rig.pass(MINUTE_MS);
      expect(await latest(partition)).toEqual(['2 a:3']);
    }));

  test('a pass waits for the ratio, but not past the greatest lag', () =>
    scene(compacting({ minDirtyRatio: 0.5, maxLagMs: DAY_MS }), async (rig, partition) => {
      await writeSegment(partition, ...keyed(10, 1));
      await rig.pass(1000);
      await writeSegment(partition, ...keyed(8, 2));
      await rig.pass(MINUTE_MS);
      expect(await latest(partition)).toHaveLength(18);
      await writeSegment(partition, ...keyed(2, 3));
      await rig.pass(1000);
      expect(await latest(partition)).toHaveLength(10);
      await writeSegment(partition, 'k0:4');
      await rig.pass(DAY_MS - 5000);
      expect(await latest(partition)).toHaveLength(11);
      await rig.pass(10_000);
      expect(await latest(partition)).toHaveLength(10);
    }));

  test('a cursor keeps the raw segments, and the two lists join where those start (C4)', () =>
    scene(compacting(), async (rig, partition) => {
      const cursor = partition.cursors.create('s', 0);
      await writeSegment(partition, 'b:1', 'a:1', 'a:2');
      await writeSegment(partition, 'a:3', 'a:4');
      await rig.pass(3000);
      expect([(await whole(partition)).length, await latest(partition)]).toEqual([5, ['0 b:1', '4 a:4']]);
      cursor.acknowledge(0, 3);
      await cursor.flush();
      await rig.pass(3000);
      expect(await whole(partition)).toEqual(['0 b:1', '3 a:3', '4 a:4']);
      await partition.cursors.delete('s');
      await rig.pass(3000);
      expect(await whole(partition)).toEqual(['0 b:1', '4 a:4']);
    }));

  test.each([
    ['time', { retentionMs: 100_000, segmentMs: 10_000 }],
    ['size', { retentionBytes: 4 * KiB, segmentBytes: KiB }],
  ])('retention by %s deletes old compacted segments, though passes go on merging', (_, limits) =>
    scene(compacting({}, limits), async (rig, partition) => {
      for (let round = 0; round < 60; round++) {
        await writeSegment(partition, `k${round}:${'.'.repeat(100)}`, `hot:${round}`);
        await rig.pass(5000);
      }
      const rows = await latest(partition);
      expect(rows.length).toBeGreaterThan(12);
      expect(rows.length).toBeLessThan(26);
      expect(rows.at(-1)).toBe('119 hot:59');
      expect(partition.views.whole.startOffset).toBeGreaterThan(60);
    }),
  );

  test('keys that do not fit the table take more passes, and the list stays short', () =>
    scene(
      compacting({ minDirtyRatio: 1 }, { segmentBytes: KiB }),
      async (rig, partition) => {
        const rows = [...keyed(1500, 1), ...keyed(1500, 2)];
        for (let at = 0; at < rows.length; at += 25)
          await writeSegment(partition, kafkaBatch(rows.slice(at, at + 25)));
        await compactAll(rig, partition);
        expect(await latest(partition)).toEqual(keyed(1500, 2).map((row, at) => `${1500 + at} ${row}`));
        expect(listOf(partition).length).toBeGreaterThan(10);
        expect(listOf(partition).length).toBeLessThanOrEqual(65);
      },
      { compactorTuning: { tableBytes: 16 * KiB, blockBytes: KiB } },
    ));

  test('a large Kafka batch is stored in the parts that Pulsar knows it by', () =>
    scene(compacting(), async (rig, partition) => {
      const rows = keyed(6, 'v'.repeat(0.8 * MiB));
      await writeSegment(partition, kafkaBatch(rows, 'lz4'), 'k0:new', 'k4:new', 'k5:new');
      await rig.pass(3000);
      const spans = [];
      for await (const { kind, firstOffset, endOffset } of partition.views.compacted.scan(0))
        if (firstOffset < 6) spans.push([kind, firstOffset, endOffset]);
      expect(spans).toEqual([
        ['records', 0, 2],
        ['records', 2, 4],
        ['removed', 4, 6],
      ]);
      expect((await latest(partition)).slice(0, 3)).toEqual([1, 2, 3].map((at) => `${at} ${rows[at]}`));
    }));

  test('a chunked message counts at its last chunk, and is kept or dropped whole', () =>
    scene(compacting(), async (rig, partition) => {
      await writeSegment(partition, 'a:1', chunk('x', 0), 'a:2');
      await rig.pass(3000);
      expect(await latest(partition)).toEqual(['1 a:x0', '2 a:2']);
      await writeSegment(partition, chunk('x', 1));
      await rig.pass(MINUTE_MS);
      expect(await latest(partition)).toEqual(['1 a:x0', '3 a:x1']);
      await writeSegment(partition, chunk('abandoned', 0), 'a:3');
      await rig.pass(11 * MINUTE_MS);
      expect(await latest(partition)).toEqual(['5 a:3']);
    }));

  test('the last chunk of a message that was given up replaces nothing', () =>
    scene(compacting(), async (rig, partition) => {
      await writeSegment(partition, chunk('x', 0), 'a:2');
      await rig.pass(11 * MINUTE_MS);
      await writeSegment(partition, chunk('x', 1));
      await rig.pass(MINUTE_MS);
      expect(await latest(partition)).toEqual(['1 a:2', '2 a:x1']);
    }));

  test('an unfinished message is kept, and holds nothing up, when more keys follow it than fit the table', () =>
    scene(
      compacting(),
      async (rig, partition) => {
        const batches = numbers(0, 20).map((at) => kafkaBatch(keyed(1000, 1).slice(50 * at, 50 * at + 50)));
        await writeSegment(partition, 'b:1', chunk('x', 0), 'a:2', ...batches, 'b:2');
        await rig.pass(MINUTE_MS);
        const rows = await latest(partition);
        expect([rows.slice(0, 2), rows.length]).toEqual([['1 a:x0', '2 a:2'], 1003]);
      },
      { compactorTuning: { tableBytes: 12 * KiB, blockBytes: KiB } },
    ));

  test('truncation and erasure reach the compacted list', () =>
    scene(compacting(), async (rig, partition) => {
      await writeSegment(partition, 'a:1', 'b:1', 'c:1');
      await rig.pass(3000);
      await partition.truncate(1);
      expect(await whole(partition)).toEqual(['1 b:1', '2 c:1']);
      await partition.truncate(3);
      await rig.pass(3000);
      expect([await whole(partition), await rig.ledgers('compacted')]).toEqual([[], []]);
      await writeSegment(partition, 'd:1');
      await rig.pass(3000);
      expect([await whole(partition), (await rig.ledgers('compacted')).length]).toEqual([['3 d:1'], 1]);
      await rig.unload(partition);
      await rig.erase();
      expect(await rig.ledgers('compacted')).toEqual([]);
    }));

  test('a pause keeps every record', () =>
    scene(compacting({ isPaused: true }), async (rig, partition) => {
      await writeSegment(partition, 'a:1', 'a:2');
      await rig.pass(MINUTE_MS);
      expect(await latest(partition)).toHaveLength(2);
      partition.reconfigure(compacting());
      await rig.pass(1000);
      expect(await latest(partition)).toHaveLength(1);
    }));

  test('a pause stops a pass that is under way', () =>
    scene(compacting({}, { tiered: true }), async (rig, partition) => {
      rig.bucket.latencyMs = 300;
      await writeSegment(partition, 'a:1', 'a:2');
      await until(rig, () => partition.log.compacted.list.writing, 10);
      partition.reconfigure(compacting({ isPaused: true }, { tiered: true }));
      await rig.pass(MINUTE_MS);
      expect([await latest(partition), await rig.ledgers('compacted')]).toEqual([['0 a:1', '1 a:2'], []]);
    }));

  test.each([
    ['a pause', { isPaused: true }],
    ['the end of the policy', { byPolicy: false }],
  ])('%s calls off a pass that is waiting for its turn', (_, change) =>
    scene(compacting(), async (rig, partition) => {
      const { compactor } = rig.context;
      const other = deferred();
      void compactor.inTurn(compactor.tuning.tableBytes, () => other.promise);
      await writeSegment(partition, 'a:1', 'a:2');
      await rig.pass(3000);
      partition.reconfigure(compacting(change));
      other.resolve();
      await rig.pass(MINUTE_MS);
      expect([await latest(partition), listOf(partition)]).toEqual([['0 a:1', '1 a:2'], []]);
    }),
  );
});

describe('with no policy', () => {
  test('a request leaves the raw log alone, though there once was a policy', () =>
    scene(compacting(), async (rig, partition) => {
      await writeSegment(partition, 'b:1', 'b:2');
      await rig.pass(3000);
      partition.reconfigure(KEEP_ALL);
      await writeSegment(partition, 'a:1', 'a:2');
      await compactAll(rig, partition);
      await rig.pass(MINUTE_MS);
      expect(await whole(partition)).toEqual(['1 b:2', '2 a:1', '3 a:2']);
      expect(await latest(partition)).toEqual(['1 b:2', '3 a:2']);
    }));

  test('a request compacts the open segment too, drops tombstones, and leaves the raw log to its retention', () =>
    scene({ ...KEEP_ALL, retentionMs: MINUTE_MS }, async (rig, partition) => {
      for (const row of ['a:1', 'b:1', 'a:2', 'b']) await store(partition, pulsarMessage(row));
      await compactAll(rig, partition);
      await rig.pass(5000);
      expect([(await whole(partition)).length, await latest(partition)]).toEqual([4, ['2 a:2']]);
      await writeSegment(partition, 'a', 'c:1', 'c:2');
      await rig.pass(2 * MINUTE_MS);
      expect([await whole(partition), await latest(await reload(rig))]).toEqual([[], ['6 c:2']]);
    }));

  test.each([
    ['all', [], ['2 y:2', '3 b:2', '4 a', '5 c:1']],
    ['some', ['z:1', 'y:1'], ['0 z:1', '4 y:2', '5 b:2', '6 a', '7 c:1']],
  ])('a policy brings back the tombstones that a view dropped, with %s of the raw log kept', (_, old, rows) =>
    scene({ ...KEEP_ALL, retentionMs: MINUTE_MS }, async (rig, partition) => {
      await writeSegment(partition, ...old);
      await rig.pass(MINUTE_MS - 5000);
      await writeSegment(partition, 'a:1', 'b:1', 'y:2', 'b:2', 'a', 'c:1');
      await compactAll(rig, partition);
      await rig.pass(10_000);
      expect([partition.log.startOffset, listOf(partition).length]).toEqual([old.length, 1]);
      const raw = await whole(partition);

      partition.reconfigure(compacting({ isPaused: true }));
      await rig.pass(5000);
      expect(await rowsOf(partition.views.history)).toEqual(raw);
      partition.reconfigure(compacting());
      await rig.pass(5000);
      expect([await rowsOf(partition.views.history), await segmentsOf(partition)]).toEqual([rows, []]);
      expect((await findOrphanedLedgers(rig.context, 0)).orphans).toEqual([]);
    }),
  );

  test('a threshold compacts whenever it is reached, and retention waits for it', () =>
    scene(
      compacting({ byPolicy: false, thresholdBytes: KiB }, { retentionMs: 0 }),
      async (rig, partition) => {
        for (const row of ['a:1', 'a:2']) await store(partition, kafkaBatch([row]));
        await rig.pass(20_000);
        expect(await latest(partition)).toHaveLength(2);
        await store(partition, kafkaBatch(keyed(100, 1)));
        await rig.pass(5000);
        expect([await whole(partition), (await latest(partition)).length]).toEqual([[], 101]);
      },
    ));
});

describe('on a tiered partition', () => {
  const kindsOf = (partition) =>
    listOf(partition).map(({ copies }) => copies.map(({ kind }) => kind).join('+'));

  test('compacted segments have objects, and ledgers for the local retention', () =>
    scene(compacting({}, { tiered: true, localRetentionMs: MINUTE_MS }), async (rig, partition) => {
      await writeSegment(partition, 'a:1', 'a:2');
      await rig.pass(5000);
      expect([kindsOf(partition), segmentKeys(rig).length]).toEqual([['ledger+object'], 1]);
      rig.bucket.objects.delete(segmentKeys(rig)[0]);
      await rig.pass(MINUTE_MS);
      expect([kindsOf(partition), await rig.ledgers('compacted')]).toEqual([['object'], []]);
      expect(partition.tierProgress).toMatchObject({
        localBytes: 0,
        offloadedBytes: partition.extent.storedBytes,
      });
      expect(await latest(await reload(rig))).toEqual(['1 a:2']);
    }));

  test('a compacted list that was on bookies alone is moved', () =>
    scene(compacting(), async (rig, partition) => {
      await writeSegment(partition, 'a:1', 'a:2', 'b');
      await rig.pass(3000);
      partition.reconfigure(compacting({}, { tiered: true, localRetentionMs: 0 }));
      await rig.pass(3000);
      expect([kindsOf(partition), await latest(partition)]).toEqual([['object'], ['1 a:2', '2 b']]);
    }));

  test('raw segments go while one pass follows another', () =>
    scene(compacting({}, { tiered: true }), async (rig, partition) => {
      rig.bucket.latencyMs = 300;
      for (let round = 0; round < 60; round++) {
        await writeSegment(partition, `a:${round}`);
        await rig.pass(500);
      }
      expect(partition.log.startOffset).toBeGreaterThan(30);
    }));

  test('a pass that keeps failing is tried ever less often, and leaves nothing behind', () =>
    scene(compacting({}, { tiered: true, localRetentionMs: 0 }), async (rig, partition) => {
      await writeSegment(partition, 'a:1');
      await rig.pass(5000);
      rig.bucket.objects.delete(segmentKeys(rig)[0]);
      await writeSegment(partition, 'b:1');
      await rig.pass(2 * MINUTE_MS);
      const warnings = rig.context.runtime.logs.filter(({ message }) => message.startsWith('cannot compact'));
      expect([warnings.length, partition.log.compacted.list.writing]).toEqual([1, undefined]);
    }));

  test('while the store is down nothing is dropped, and the failure is shown', () =>
    scene(compacting({}, { tiered: true, localRetentionMs: 0 }), async (rig, partition) => {
      rig.bucket.isDown = true;
      await writeSegment(partition, 'a:1', 'a:2');
      await until(rig, () => partition.compactionFailure, 1000);
      expect([partition.compactionFailure.message, await latest(partition)]).toEqual([
        expect.stringContaining('503'),
        ['0 a:1', '1 a:2'],
      ]);
      rig.bucket.isDown = false;
      await rig.pass(MINUTE_MS);
      expect([partition.compactionFailure, await latest(partition)]).toEqual([undefined, ['1 a:2']]);
      expect((await findOrphanedLedgers(rig.context, 0)).orphans).toEqual([]);
    }));
});

test('the digest of a key is its MurmurHash3', () => {
  const wordsOf = (text, seed) => {
    const { first, second, third } = new KeyDigest().of(Buffer.from(`-${text}-`), 1, text.length, seed);
    return [first, second, third];
  };
  expect([wordsOf('key', 1), wordsOf('a key of more than two blocks of bytes', 7)]).toEqual([
    [-1586191756, 402465317, 402465317],
    [301550063, 218126903, 368019164],
  ]);
});
