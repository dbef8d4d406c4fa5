import { KiB, MiB } from '@varve/runtime';
import { expect, test, vi } from 'vitest';
import { DEFAULT_CACHE_SIZES } from '../src/reading/log-cache.ts';
import { SEGMENTS_PER_PAGE } from '../src/segments/head-edits.ts';
import { append, appendEach, KEEP_ALL, numbers, textsFrom, withRig } from './machine-rig.ts';

const SMALL_SEGMENTS = { settings: { ...KEEP_ALL, segmentBytes: KiB } };

test('offsets are dense, one for each record of a batch', () =>
  withRig({}, async (rig) => {
    const { log } = await rig.load();
    const offsets = await Promise.all([3, 1, 5].map((recordCount) => append(log, 'x', { recordCount })));
    expect(offsets).toEqual([0, 3, 4]);
    expect(log.endOffset).toBe(9);
    expect((await log.read(6))[0]).toMatchObject({ firstOffset: 4, endOffset: 9 });
    expect(await log.read(9)).toEqual([]);
  }));

test('an entry is invisible until it is confirmed, and readable by the time it is acknowledged', () =>
  withRig({}, async (rig) => {
    const { log } = await rig.load();
    await append(log, 'first');
    rig.machine.disk.extraLatencyMs = 1000;
    const second = append(log, 'second').then(() => log.peek(1));
    await rig.pass(500);
    expect([log.endOffset, log.peek(1)]).toEqual([1, undefined]);
    expect((await second).payload.toString()).toBe('second');
  }));

test.each([
  [{ recordCount: 0 }, /from 1 to/],
  [{ recordCount: 2 ** 20 + 1 }, /from 1 to/],
  [{ bytes: 15 * MiB + 1 }, /over the limit/],
  [{ timestamp: Number.NaN }, /not a time/],
])('an entry with %o is refused, and takes no offset', (options, reason) =>
  withRig({}, async (rig) => {
    const { log } = await rig.load();
    await expect(append(log, 'bad', options)).rejects.toThrow(reason);
    expect(await append(log, 'good')).toBe(0);
  }),
);

test('the tail is read from memory, and what has left it from the bookie', () =>
  withRig({}, async (rig) => {
    const { log } = await rig.load();
    log.onAppended(() => log.peek(log.endOffset - 1));
    await appendEach(log, 200, () => ({ bytes: 1000 }));
    expect(await textsFrom(log, 190)).toEqual(numbers(190, 200));
    expect(rig.bookieReads).toBe(0);
    expect(log.peek(0)).toBeUndefined();
    expect(await textsFrom(log, 0)).toEqual(numbers(0, 200));
    expect(rig.bookieReads).toBeGreaterThan(0);
  }));

test('a log that nobody reads gives up its place in the tail, until somebody does', () =>
  withRig({}, async (rig) => {
    const { log } = await rig.load();
    await appendEach(log, 200, () => ({ bytes: 1000 }));
    expect(await textsFrom(log, 199)).toEqual(['199']);
    expect(rig.bookieReads).toBeGreaterThan(0);
    await append(log, 'next');
    expect(log.peek(200)?.payload.toString()).toBe('next');
  }));

test('a log that has never been read takes little of the tail, however much room there is', () =>
  withRig({ cacheSizes: DEFAULT_CACHE_SIZES }, async (rig) => {
    const { log } = await rig.load();
    await appendEach(log, 10, () => ({ bytes: 100 * KiB }));
    expect(log.peek(9)).toBeUndefined();
    await appendEach(log, 10, () => ({ bytes: 100 * KiB }));
    expect([log.peek(10)?.firstOffset, log.peek(19)?.firstOffset]).toEqual([10, 19]);
  }));

test('the memory of a payload may be reused once it is acknowledged', () =>
  withRig({}, async (rig) => {
    const { log } = await rig.load();
    const payload = Buffer.from('lent');
    const entry = { kind: 'records', format: 'pulsar', recordCount: 1, timestamp: 0, payload };
    await new Promise((resolve, failed) =>
      log.append(entry, { appended: () => resolve(payload.fill(0)), failed }),
    );
    expect(log.peek(0).payload.toString()).toBe('lent');
  }));

test('a reader that goes in order finds the next window fetched, and one that jumps causes no read-ahead', () =>
  withRig({}, async (rig) => {
    const { log } = await rig.load();
    await appendEach(log, 200, () => ({ bytes: 1000 }));
    const endOfWindowAt = async (offset) => {
      const { endOffset } = (await log.read(offset)).at(-1);
      log.peek(offset);
      await rig.pass(100);
      return endOffset;
    };
    const second = await endOfWindowAt(0);
    expect(log.peek(second)).toBeUndefined();
    const third = await endOfWindowAt(second);
    expect(log.peek(third)?.firstOffset).toBe(third);
  }));

test.each(['unloaded', 'crashed'])(
  'every offset and time is found among pages of segments, once %s',
  (ending) =>
    withRig(SMALL_SEGMENTS, async (rig) => {
      // Mostly rising, as producers' clocks are, with some far ahead and behind.
      const timestampOf = (number) =>
        number * 10 + (number % 37 === 5 ? 400 : 0) - (number % 11 === 3 ? 25 : 0);
      const written = await rig.load();
      await appendEach(written.log, 700, (number) => ({
        bytes: 480,
        recordCount: 2,
        timestamp: timestampOf(number),
      }));
      if (ending === 'unloaded') await rig.unload(written);
      await rig.powerCycle();

      const { log } = await rig.load();
      expect((await rig.ledgers()).length).toBeGreaterThan(2 * SEGMENTS_PER_PAGE);
      expect(await textsFrom(log, 0)).toEqual(numbers(0, 700));
      for (let offset = 1399; offset >= 0; offset -= 7) {
        expect((await log.read(offset))[0].firstOffset).toBe(offset - (offset % 2));
      }
      for (let timestamp = 0; timestamp < 7600; timestamp += 53) {
        const first = numbers(0, 700).findIndex((number) => timestampOf(Number(number)) >= timestamp);
        expect(await log.offsetAt(timestamp)).toBe(first < 0 ? 1400 : 2 * first);
      }
    }),
);

test.each([
  ['its sparse index', 'unloaded', 5],
  ['bisection, when it was recovered and has no index', 'crashed', 10],
])('a seek in a large segment uses %s', (_, ending, mostReads) =>
  withRig({ cacheSizes: { tailBytes: KiB, historyBytes: MiB, windowBytes: 128 * KiB } }, async (rig) => {
    const written = await rig.load();
    await appendEach(written.log, 400, (number) => ({ bytes: 32 * KiB, timestamp: number }));
    if (ending === 'unloaded') await rig.unload(written);
    await rig.takeOver();
    const { log } = await rig.load();
    for (const seek of [async () => (await log.read(333))[0].firstOffset, () => log.offsetAt(333)]) {
      rig.bookieReads = 0;
      expect(await seek()).toBe(333);
      expect(rig.bookieReads).toBeLessThanOrEqual(mostReads);
    }
  }),
);

test("a partition's record does not grow with its history, and a new owner reads no other", () =>
  withRig(SMALL_SEGMENTS, async (rig) => {
    const partition = await rig.load();
    await appendEach(partition.log, 1500, () => ({ bytes: 1100 }));
    await rig.unload(partition);
    const [folder] = await rig.store.children('/partitions');
    const head = JSON.parse((await rig.store.get(`/partitions/${folder}/p`)).value).data;
    expect(head.endPage).toBeGreaterThan(2);
    expect(head.recent.length).toBeLessThan(SEGMENTS_PER_PAGE);

    await rig.takeOver();
    const reads = vi.spyOn(rig.store, 'get');
    const { log } = await rig.load();
    expect(await append(log, 'next')).toBe(1500);
    const paths = reads.mock.calls.map(([path]) => path).filter((path) => path.startsWith('/partitions'));
    expect(paths).toEqual([`/partitions/${folder}/p`]);
  }));

test('a deposed owner confirms nothing more, and its successor goes on from what it did confirm', () =>
  withRig({}, async (rig) => {
    const deposed = await rig.load();
    await append(deposed.log, 'before');
    await rig.takeOver();
    const { log } = await rig.load();
    await expect(append(deposed.log, 'late')).rejects.toMatchObject({ code: 'STOPPED' });
    expect(await append(log, 'after')).toBe(1);
    expect(await textsFrom(log, 0)).toEqual(['before', 'after']);
  }));

test.each([10, 20 * KiB])('damaged blocks of %i bytes hide nothing on either side of them', (bytes) =>
  withRig({}, async (rig) => {
    const written = await rig.load();
    await appendEach(written.log, 60, (number) => ({ bytes, timestamp: number }));
    await rig.unload(written);
    rig.damagedIds = [29, 30, 31];
    for (const offset of [28, 32, 33, 45, 59]) {
      const partition = await rig.load();
      expect((await partition.log.read(offset))[0].firstOffset).toBe(offset);
      await expect(partition.log.read(30)).rejects.toThrow('damaged');
      expect(await partition.log.offsetAt(40)).toBe(40);
      await rig.unload(partition);
    }
  }),
);

const WIDE_CACHE = { cacheSizes: { tailBytes: KiB, historyBytes: 1024 * KiB, windowBytes: 16 * KiB } };

test('a reader that keeps on in order has eight windows fetched ahead, and no more', () =>
  withRig(WIDE_CACHE, async (rig) => {
    const { log } = await rig.load();
    await appendEach(log, 60, () => ({ bytes: 10 * KiB }));
    for (let offset = 0; offset < 20; offset++) await log.read(offset);
    await rig.pass(1000);
    expect(Math.floor(rig.bookieReadBytes / (10 * KiB))).toBe(28);
  }));

test.each([
  { readers: 12, entriesEach: 40, bytes: 15 * KiB },
  { readers: 1, entriesEach: 40, bytes: 128 * KiB },
  { readers: 2, entriesEach: 30, bytes: 78 * KiB },
  { readers: 4, entriesEach: 30, bytes: 64 * KiB },
])(
  '$readers reading entries of $bytes bytes push out nothing that was read ahead',
  ({ readers, entriesEach, bytes }) =>
    withRig(WIDE_CACHE, async (rig) => {
      const { log } = await rig.load();
      await appendEach(log, readers * entriesEach, () => ({ bytes }));
      for (let step = 0; step < entriesEach; step++) {
        for (let reader = 0; reader < readers; reader++) await log.read(reader * entriesEach + step);
        await rig.pass(100);
      }
      expect(rig.bookieReadBytes).toBeLessThan(1.5 * readers * entriesEach * bytes);
    }),
);

test('many partitions that catch up at once do not push each other out of memory', () =>
  withRig(
    { cacheSizes: { tailBytes: KiB, historyBytes: 1024 * KiB, windowBytes: 128 * KiB } },
    async (rig) => {
      const [partitions, entries, bytes] = [16, 48, 4 * KiB];
      const logs = await Promise.all(numbers(0, partitions).map(async (key) => (await rig.load(key)).log));
      await Promise.all(logs.map((log) => appendEach(log, entries, () => ({ bytes }))));
      for (let offset = 0; offset < entries; offset++) await Promise.all(logs.map((log) => log.read(offset)));
      expect(rig.bookieReadBytes).toBeLessThan(1.5 * partitions * entries * bytes);
    },
  ));
