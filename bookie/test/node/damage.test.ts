import { sleep } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { keyOf } from '../../src/node/index-store/keys.ts';
import { entryOf, idsBelow, JOURNAL_ONLY } from './fixtures.ts';
import { outcomeOf, type Rig, story } from './rig.ts';
import { type DiskCall, recordingDisk, watchedDisk } from './watched-disk.ts';

const END = Number.MAX_SAFE_INTEGER;
const FIRST_LOG = '/data/entries/0000000001.log';
const INTERVAL_MS = 600_000;

/** Leaves entries 0 to 11 of ledger 1 in one log, on three index pages, and the bookie stopped. */
async function storeTwelve(rig: Rig): Promise<void> {
  await rig.start();
  await Promise.all(idsBelow(12).map((id) => rig.add(1, id)));
  await rig.stop();
}

function flipEntry(rig: Rig, entryId: number): void {
  const { path, position } = rig.findInEntryLogs(entryOf(1, entryId));
  rig.disk.flipBit(path, position + 60);
}

function flipValue(rig: Rig, key: Buffer): Promise<void> {
  return rig.tamperWithIndex(async (store) => {
    const value = Buffer.from((await store.get(key)) ?? []);
    value.writeUInt8(value.readUInt8(5) ^ 1, 5);
    await store.commit([{ kind: 'put', key, value }]);
  });
}

const runsOf = async (rig: Rig) => (await rig.bookie.holdings(1, 0, END)).runs;
const logPaths = (rig: Rig) => rig.entryLogs().map(({ path }) => path);

describe('holdings', () => {
  test(
    'merge the cache with the index, within the range, and read no entry',
    story(
      async (rig) => {
        await rig.start();
        await rig.addInTurn(1, [0, 1, 3, 4, 6, 9]);
        const calls: DiskCall[] = [];
        rig.wrapDisk = recordingDisk(calls);
        await rig.restartAfter('stop');
        calls.length = 0;
        await rig.addInTurn(1, [2, 4, 11]);
        const runs = [
          [1, 4],
          [6, 6],
          [9, 9],
        ];
        expect(await rig.bookie.holdings(1, 1, 10)).toEqual({ runs, through: 10 });
        expect(await rig.bookie.holdings(2, 0, END)).toEqual({ runs: [], through: END });
        expect(calls.filter(({ path }) => path.endsWith('.log'))).toEqual([]);
        expect(await outcomeOf(rig.bookie.holdings(1, 5, 4))).toBe('BAD_REQUEST');
        await rig.deleteLedger(1);
        await rig.settle();
        expect(await outcomeOf(rig.bookie.holdings(1, 0, 1))).toBe('COLLECTED');
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test(
    'of a long striped ledger come in bounded parts, cached or flushed',
    story(
      async (rig) => {
        const ids = idsBelow(17_000).map((id) => 2 * id);
        await rig.start();
        await Promise.all(ids.map((id) => rig.add(1, id, { payloadBytes: 0 })));
        for (let pass = 0; pass < 2; pass++) {
          const first = await rig.bookie.holdings(1, 0, END);
          const second = await rig.bookie.holdings(1, first.through + 1, END);
          expect([second.runs.length > 0, second.through]).toEqual([true, END]);
          expect([...first.runs, ...second.runs].join()).toBe(ids.map((id) => [id, id]).join());
          await rig.restartAfter('stop');
        }
      },
      {
        tuning: {
          ...JOURNAL_ONLY,
          journalFileBytes: 1 << 20,
          writeCacheBytes: 1 << 24,
          indexPageEntries: 256,
        },
      },
    ),
  );

  test(
    'ledgers are listed in pages, cached or flushed, until they are collected',
    story(
      async (rig) => {
        await rig.start();
        for (const ledgerId of [0, 2, 5, 9]) await rig.add(ledgerId, 0);
        await rig.restartAfter('stop');
        for (const ledgerId of [2, 3, 12]) await rig.add(ledgerId, 1);
        await rig.deleteLedger(5);
        await rig.settle();
        expect(await rig.bookie.ledgerIds(-1, 3)).toEqual([0, 2, 3]);
        expect(await rig.bookie.ledgerIds(3, 3)).toEqual([9, 12]);
        expect(await outcomeOf(rig.bookie.ledgerIds(-1, 0))).toBe('BAD_REQUEST');
      },
      { tuning: JOURNAL_ONLY },
    ),
  );
});

describe('D3: a damaged entry', () => {
  test.each<[string, (rig: Rig) => Promise<unknown>]>([
    ['a read of it', (rig) => rig.verdicts(1, [5])],
    ['a read that it cuts short', (rig) => rig.readIds(1, 0, 11)],
    ['the scrub', (rig) => rig.bookie.scrub()],
    [
      'compaction',
      (rig) => Promise.all([0, 1, 2, 3, 7, 8, 9].map((id) => rig.add(1, id, { recovery: true }))),
    ],
  ])('found by %s is reported, and not held until it is replaced', (_, find) =>
    story(async (rig) => {
      await storeTwelve(rig);
      flipEntry(rig, 5);
      await rig.start();
      await find(rig);
      await rig.settle();
      expect(rig.reported).toEqual([1]);
      await rig.restartAfter('power cut');
      expect(await runsOf(rig)).toEqual([
        [0, 4],
        [6, 11],
      ]);
      expect(await rig.verdicts(1, [5])).toEqual(['DAMAGED']);
      await rig.settle();
      expect(rig.reported).toEqual([1]);

      await rig.add(1, 5, { recovery: true });
      expect(await runsOf(rig)).toEqual([[0, 11]]);
      await rig.restartAfter('kill');
      expect(await runsOf(rig)).toEqual([[0, 11]]);
      expect(await rig.bookie.scrub()).toMatchObject({ entries: 12, damagedLedgerIds: [] });
      await rig.deleteLedger(1);
      await rig.settle();
      expect(logPaths(rig)).toEqual([]);
    })(),
  );

  test(
    'is reported again by each scrub, and held again if the fault passes',
    story(async (rig) => {
      await storeTwelve(rig);
      const { path, position } = rig.findInEntryLogs(entryOf(1, 5));
      rig.disk.flipBit(path, position + 60);
      await rig.start();
      for (let pass = 0; pass < 2; pass++) expect((await rig.bookie.scrub()).damagedLedgerIds).toEqual([1]);
      rig.disk.flipBit(path, position + 60);
      await rig.bookie.scrub();
      expect([rig.reported, await runsOf(rig)]).toEqual([[1, 1], [[0, 11]]]);
    }),
  );

  test(
    'in a log that has vanished is found, and the log forgotten once all is replaced',
    story(async (rig) => {
      await storeTwelve(rig);
      await rig.tamper((disk) => disk.remove(FIRST_LOG));
      await rig.start();
      await rig.bookie.scrub();
      expect([rig.reported, await runsOf(rig)]).toEqual([[1], []]);
      await Promise.all(idsBelow(12).map((id) => rig.add(1, id, { recovery: true })));
      await rig.settle();
      expect(await rig.bookie.scrub()).toMatchObject({ entries: 12, damagedLedgerIds: [] });
    }),
  );
});

describe('a damaged index value', () => {
  test(
    'a page is reported, mended by recovery adds, and its log then compacted away',
    story(async (rig) => {
      await storeTwelve(rig);
      await flipValue(rig, keyOf('page', 1, 7));
      await rig.start();
      await rig.verdicts(1, [4, 5]);
      await rig.sleep(100);
      expect([rig.reported, await runsOf(rig)]).toEqual([
        [1],
        [
          [0, 3],
          [8, 11],
        ],
      ]);
      for (const id of [4, 5, 6, 7]) await rig.add(1, id, { recovery: true });
      await rig.sleep(20_000);
      expect(await rig.readIds(1, 0, 11)).toEqual(idsBelow(12));
      expect(logPaths(rig)).not.toContain(FIRST_LOG);
      expect((await rig.bookie.scrub()).damagedLedgerIds).toEqual([]);
    }),
  );

  test(
    'a page is rebuilt from the log by the scrub, with no other copy',
    story(async (rig) => {
      await storeTwelve(rig);
      await flipValue(rig, keyOf('page', 1, 7));
      await rig.start();
      expect((await rig.bookie.scrub()).damagedLedgerIds).toEqual([1]);
      await rig.settle();
      expect(await rig.readIds(1, 0, 11)).toEqual(idsBelow(12));
    }),
  );

  test(
    'a page keeps its log while the log is too damaged to be searched',
    story(async (rig) => {
      await storeTwelve(rig);
      await flipValue(rig, keyOf('page', 1, 7));
      rig.disk.flipBit(FIRST_LOG, rig.findInEntryLogs(entryOf(1, 2)).position - 3);
      await rig.start();
      await rig.bookie.scrub();
      await rig.settle();
      expect(logPaths(rig)).toContain(FIRST_LOG);
    }),
  );

  test.each([
    ['page', keyOf('page', 1, 7)],
    ['summary', keyOf('summary', 1)],
    ['manifest', keyOf('manifest', 1, 0)],
    ['entry log record', keyOf('entryLog', 1)],
    ['scrub record', keyOf('scrub')],
  ])('a %s hides no entry from the scrub, and leaks no log', (_, key) =>
    story(async (rig) => {
      await storeTwelve(rig);
      await flipValue(rig, key);
      flipEntry(rig, 1);
      await rig.start();
      await rig.bookie.scrub();
      await rig.settle();
      expect(await runsOf(rig)).toEqual([
        [0, 0],
        [2, 11],
      ]);
      await rig.deleteLedger(1);
      await rig.settle();
      expect(logPaths(rig)).toEqual([]);
    })(),
  );

  test(
    'a page that is dropped unnoticed leaks no log',
    story(
      async (rig) => {
        await storeTwelve(rig);
        await flipValue(rig, keyOf('page', 1, 11));
        await rig.start();
        await rig.deleteLedger(1);
        await rig.sleep(20_000);
        expect(logPaths(rig)).toEqual([]);
      },
      { tuning: { indexPageEntries: 64 } },
    ),
  );
});

describe('the scrub', () => {
  const SLOW = { tuning: { scrubIntervalMs: INTERVAL_MS, scrubBytesPerSecond: 2000 } };

  async function storeMany(rig: Rig): Promise<void> {
    await rig.start();
    for (const id of idsBelow(100)) await rig.add(1, id, { payloadBytes: 2000 });
    await rig.add(1, 100);
    await rig.settle();
  }

  test(
    'comes by itself, keeps its rate, and gets there however often the bookie is killed',
    story(async (rig) => {
      await storeMany(rig);
      flipEntry(rig, 100);
      await rig.sleep(INTERVAL_MS / 2);
      await rig.restartAfter('kill');
      await rig.sleep(INTERVAL_MS / 2 + 90_000);
      expect(rig.reported).toEqual([]);
      await rig.restartAfter('kill');
      for (let restart = 0; restart < 15; restart++) {
        await rig.sleep(30_000);
        await rig.restartAfter('kill');
      }
      expect(rig.reported).toContain(1);
    }, SLOW),
  );

  test(
    'leaves the read cache as it was',
    story(async (rig) => {
      const calls: DiskCall[] = [];
      rig.wrapDisk = recordingDisk(calls);
      await storeMany(rig);
      await rig.read(1, 100);
      expect(await rig.bookie.scrub()).toMatchObject({ entries: 101 });
      calls.length = 0;
      await rig.read(1, 100);
      expect(calls).toEqual([]);
    }),
  );

  test(
    'takes nothing that moves or dies under it for damage',
    story(
      async (rig) => {
        await rig.start();
        for (const id of idsBelow(30))
          await Promise.all([rig.add(1, id), rig.add(2, id, { payloadBytes: 2000 })]);
        await rig.settle();
        await Promise.all([rig.bookie.scrub(), rig.deleteLedger(2)]);
        await rig.settle();
        expect([rig.reported, await runsOf(rig)]).toEqual([[], [[0, 29]]]);
      },
      { seeds: 5 },
    ),
  );

  test(
    'does not take the pages of a ledger that is collected under it for lost',
    story(
      async (rig) => {
        let slow = false;
        rig.wrapDisk = watchedDisk(async (call, proceed) => {
          const result = await proceed();
          if (!slow || call.name !== 'get') return result;
          slow = false;
          return sleep(rig.process.clock, 2000).then(() => result);
        });
        await rig.start();
        await Promise.all([rig.add(1, 0), rig.add(2, 0)]);
        await rig.settle();
        slow = true;
        const scrubbing = rig.bookie.scrub();
        await rig.sleep(100);
        await Promise.all([rig.deleteLedger(1), rig.add(2, 1)]);
        expect([(await scrubbing).damagedLedgerIds, rig.reported]).toEqual([[], []]);
      },
      { tuning: { compactionThreshold: 0 } },
    ),
  );

  test(
    'does not hold up a stop',
    story(async (rig) => {
      await storeMany(rig);
      const scrubs = [outcomeOf(rig.bookie.scrub())];
      await rig.sleep(100);
      scrubs.push(outcomeOf(rig.bookie.scrub()));
      await rig.stop();
      expect(await Promise.all(scrubs)).toEqual(['UNAVAILABLE', 'UNAVAILABLE']);
    }, SLOW),
  );
});
