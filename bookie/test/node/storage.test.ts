import { crc32c, sleep } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { keyOf, keysUnder } from '../../src/node/index-store/keys.ts';
import { entryRecord, readRecords, recordBytes, writeRecord } from '../../src/node/journal/journal-record.ts';
import { encodeLogHeader, splitWrite } from '../../src/node/storage/entry-log-format.ts';
import { entryOf, idsBelow, JOURNAL_ONLY } from './fixtures.ts';
import { outcomeOf, type Rig, story } from './rig.ts';
import { type DiskCall, recordingDisk, watchedDisk } from './watched-disk.ts';

const ENTRY_BYTES = entryOf(1, 0).length;

/** Leaves entries 0 to 11 of ledger 1 side by side in one log, on three index pages, and the bookie stopped. */
async function storeTwelve(rig: Rig): Promise<void> {
  await rig.start();
  await Promise.all(idsBelow(12).map((id) => rig.add(1, id)));
  await rig.stop();
}

function twelveWith(verdict: string, ids: readonly number[]): string[] {
  return idsBelow(12).map((id) => (ids.includes(id) ? verdict : 'found'));
}

describe('range reads', () => {
  test(
    'merge the write cache with the logs, over gaps, late entries and repeats',
    story(
      async (rig) => {
        await rig.start();
        await rig.addInTurn(1, [9, 0, 3, 12, 6, 15]);
        await rig.restartAfter('stop');
        await rig.addInTurn(1, [4, 1, 3, 20, 4]);
        const all = [0, 1, 3, 4, 6, 9, 12, 15, 20];
        for (let pass = 0; pass < 2; pass++) {
          expect(await rig.readIds(1, 0, Number.MAX_SAFE_INTEGER)).toEqual(all);
          expect(await rig.readIds(1, 1, 11)).toEqual([1, 3, 4, 6, 9]);
          expect(await rig.read(1, 2, { lastEntryId: 20 })).toEqual({ kind: 'absent' });
          await rig.restartAfter('stop');
        }
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test(
    'give the first entry whatever its size, and later ones within the bound',
    story(
      async (rig) => {
        await rig.start();
        await rig.addInTurn(1, idsBelow(10));
        for (let pass = 0; pass < 2; pass++) {
          expect(await rig.readIds(1, 2, 9, 0)).toEqual([2]);
          expect(await rig.readIds(1, 2, 9, 3 * ENTRY_BYTES)).toEqual([2, 3, 4]);
          expect(await rig.readIds(1, 2, 9, 3 * ENTRY_BYTES - 1)).toEqual([2, 3]);
          await rig.restartAfter('stop');
        }
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test(
    'find an entry at every moment of its way from the cache to a log',
    story(
      async (rig) => {
        await rig.start();
        for (const id of idsBelow(60)) {
          await rig.add(1, id);
          expect(await rig.verdicts(1, [id >> 1, Math.max(0, id - 3), id])).toEqual(Array(3).fill('found'));
        }
      },
      { seeds: 3 },
    ),
  );

  test.each([0, 1000])('do not remember a gap that has been filled since (index delay %i ms)', (delayMs) =>
    story(async (rig) => {
      let nextDelayMs = 0;
      rig.wrapDisk = watchedDisk(async (call, proceed) => {
        const result = await proceed();
        if (call.name !== 'range') return result;
        const waitMs = nextDelayMs;
        nextDelayMs = 0;
        return sleep(rig.process.clock, waitMs).then(() => result);
      });
      await rig.start();
      await rig.addInTurn(1, [0, 2]);
      await rig.settle();
      nextDelayMs = delayMs;
      const before = rig.verdicts(1, [1]);
      await rig.sleep(50);
      await rig.add(1, 1);
      await rig.settle();
      expect([...(await before), ...(await rig.verdicts(1, [1]))]).toEqual(['absent', 'found']);
    })(),
  );

  test(
    'do not read ahead into a part of the log that is still being written',
    story(
      async (rig) => {
        await rig.start();
        await rig.add(1, 0);
        await rig.settle();
        await rig.overwrite(rig.findInEntryLogs(entryOf(1, 0)).path, 4096, Buffer.alloc(4096));
        expect(await rig.verdicts(1, [0])).toEqual(['found']);
        await rig.add(1, 1);
        await rig.settle();
        expect(await rig.verdicts(1, [1])).toEqual(['found']);
      },
      { tuning: { readAheadBytes: 8192, readCacheBytes: 8192 } },
    ),
  );

  test(
    'hand out bytes that later writes leave alone',
    story(async (rig) => {
      await rig.start();
      await rig.add(1, 0);
      const reply = await rig.read(1, 0);
      await rig.addInTurn(2, idsBelow(60));
      expect(reply).toEqual({ kind: 'found', entries: [entryOf(1, 0)] });
    }),
  );
});

describe('D3: checksums', () => {
  test(
    'a damaged or senseless request is refused on the way in',
    story(async (rig) => {
      const bookie = await rig.start();
      const add = (entry: Buffer) => outcomeOf(bookie.add({ incarnation: 1, entry, recovery: false }));
      expect(await add(entryOf(1, 0).fill(0, 50, 51))).toBe('DAMAGED');
      expect(await rig.verdicts(1, [0])).toEqual(['absent']);
      const senseless = [
        add(Buffer.alloc(3)),
        add(entryOf(-1, 0)),
        add(entryOf(1, -1)),
        add(entryOf(1, 2 ** 60)),
        outcomeOf(rig.read(1, 0.5)),
        outcomeOf(rig.read(1, 3, { lastEntryId: 2 })),
        outcomeOf(rig.read(1, 0, { maxBytes: Number.NaN })),
        outcomeOf(rig.fence(-1)),
        outcomeOf(rig.publish(1, -2)),
      ];
      expect(new Set(await Promise.all(senseless))).toEqual(new Set(['BAD_REQUEST']));
    }),
  );

  test(
    'a damaged entry is an error, ends a range, and is mended by a recovery add',
    story(async (rig) => {
      await storeTwelve(rig);
      const { path, position } = rig.findInEntryLogs(entryOf(1, 5));
      rig.disk.flipBit(path, position + 60);
      await rig.start();
      expect(await rig.verdicts(1, idsBelow(12))).toEqual(twelveWith('DAMAGED', [5]));
      expect(await rig.readIds(1, 0, 11)).toEqual(idsBelow(5));
      await rig.add(1, 5, { recovery: true });
      expect(await rig.readIds(1, 0, 11)).toEqual(idsBelow(12));
      await rig.settle();
      expect(await rig.verdicts(1, [5])).toEqual(['found']);
    }),
  );

  test.each([
    ['ledger', entryOf(2, 5)],
    ['id', entryOf(1, 6)],
  ])('an intact entry of another %s in its place is damage', (_, impostor) =>
    story(async (rig) => {
      await storeTwelve(rig);
      const { path, position } = rig.findInEntryLogs(entryOf(1, 5));
      await rig.overwrite(path, position, impostor);
      await rig.start();
      expect(await rig.verdicts(1, [5])).toEqual(['DAMAGED']);
    })(),
  );
});

describe('L4: a fault is never "absent"', () => {
  test(
    'a missing entry log',
    story(async (rig) => {
      await storeTwelve(rig);
      await rig.tamper((disk) => disk.remove(rig.findInEntryLogs(entryOf(1, 0)).path));
      await rig.start();
      expect(await rig.verdicts(1, [0, 11, 12])).toEqual(['DAMAGED', 'DAMAGED', 'absent']);
    }),
  );

  test.each(['open', 'read', 'get', 'range'])('a failing %s', (name) =>
    story(async (rig) => {
      await storeTwelve(rig);
      let failing = false;
      rig.wrapDisk = watchedDisk((call, proceed) =>
        failing && call.name === name ? Promise.reject(new Error('EIO')) : proceed(),
      );
      await rig.start();
      failing = true;
      expect(await rig.verdicts(1, [0])).toEqual(['UNAVAILABLE']);
      failing = false;
      expect(await rig.verdicts(1, [0])).toEqual(['found']);
    })(),
  );

  test.each([
    ['damaged', [4, 5, 6, 7]],
    ['missing', [4, 5, 6, 7]],
    ['missing', [8, 9, 10, 11]],
  ])('a %s index page for %j, even once some of it is mended', (fault, ids) =>
    story(async (rig) => {
      await storeTwelve(rig);
      const key = keyOf('page', 1, Math.max(...ids));
      await rig.tamperWithIndex(async (store) => {
        const value = (await store.get(key))?.fill(0x55, 7, 8) ?? Buffer.alloc(0);
        await store.commit([fault === 'missing' ? { kind: 'delete', key } : { kind: 'put', key, value }]);
      });
      await rig.start();
      expect(await rig.verdicts(1, idsBelow(12))).toEqual(twelveWith('DAMAGED', ids));
      const mended = Math.min(...ids) + 1;
      await rig.add(1, mended, { recovery: true });
      await rig.restartAfter('stop');
      const stillLost = ids.filter((id) => id !== mended);
      expect(await rig.verdicts(1, idsBelow(13))).toEqual([...twelveWith('DAMAGED', stillLost), 'absent']);
    })(),
  );

  test(
    "a ledger's missing summary",
    story(async (rig) => {
      await storeTwelve(rig);
      await rig.tamperWithIndex((store) => store.commit([{ kind: 'delete', key: keyOf('summary', 1) }]));
      await rig.start();
      expect(await rig.readIds(1, 0, 20)).toEqual(idsBelow(12));
    }),
  );
});

describe("an entry log's header", () => {
  const newer = encodeLogHeader(1);
  newer.writeUInt32BE(2, 8);
  newer.writeUInt32BE(crc32c(newer.subarray(0, 20)), 20);

  test(
    'of a newer format stops the start, though a later log has lost its own',
    story(
      async (rig) => {
        await storeTwelve(rig);
        await rig.start();
        await rig.add(2, 0);
        await rig.stop();
        const [first, second] = rig.entryLogs();
        await rig.overwrite(first.path, 0, newer);
        await rig.overwrite(second.path, 0, Buffer.alloc(newer.length));
        await expect(rig.start()).rejects.toThrow('an entry log has format version 2');
        rig.process.kill();

        await rig.overwrite(first.path, 0, encodeLogHeader(1));
        await rig.start();
        expect(await rig.readIds(1, 0, 11)).toEqual(idsBelow(12));
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test(
    'whose version is only damaged costs nothing',
    story(
      async (rig) => {
        await storeTwelve(rig);
        await rig.overwrite(rig.entryLogs()[0].path, 0, newer.subarray(0, 20));
        await rig.start();
        expect(await rig.readIds(1, 0, 11)).toEqual(idsBelow(12));
      },
      { tuning: JOURNAL_ONLY },
    ),
  );
});

describe('an entry of a newer format', () => {
  const newer = entryOf(1, 5);
  newer[4] = 3;
  newer.writeUInt32BE(crc32c(newer.subarray(4)), 0);

  test(
    'is refused by name, and neither the scrub nor compaction takes it for damage',
    story(
      async (rig) => {
        await rig.start();
        const filling = idsBelow(40).map((id) => rig.add(2, id));
        await Promise.all([...filling, ...idsBelow(12).map((id) => rig.add(1, id))]);
        await rig.stop();
        const { path, position } = rig.findInEntryLogs(entryOf(1, 5));
        await rig.overwrite(path, position, newer);
        await rig.start();
        await expect(rig.read(1, 5)).rejects.toThrow('a ledger entry has format version 3');

        await rig.bookie.scrub();
        await rig.deleteLedger(2);
        await rig.settle();
        expect(await rig.verdicts(1, idsBelow(12))).toEqual(twelveWith('UNKNOWN_VERSION', [5]));
        expect(rig.reported).toEqual([]);
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test('is refused in the journal', () => {
    const body = Buffer.alloc(recordBytes(entryRecord(newer)));
    writeRecord(body, 0, entryRecord(newer));
    expect(() => readRecords(body)).toThrow('a ledger entry has format version 3');
  });
});

describe('cost', () => {
  const ROOMY = { ...JOURNAL_ONLY, journalFileBytes: 1 << 20, entryLogBytes: 1 << 20, indexPageEntries: 256 };

  test(
    'a log is sorted by ledger, can be read without the index, and takes few bytes of it per entry',
    story(
      async (rig) => {
        await rig.start();
        await Promise.all(idsBelow(500).flatMap((id) => [rig.add(2, id), rig.add(1, id)]));
        await rig.stop();
        const scanned = rig.entryLogs().flatMap(({ path }) => splitWrite(rig.disk.contents(path), 0).entries);
        const sorted = [1, 2].flatMap((ledgerId) => idsBelow(500).map((id) => entryOf(ledgerId, id)));
        expect(Buffer.concat(scanned).equals(Buffer.concat(sorted))).toBe(true);
        const pages = await rig.tamperWithIndex((store) =>
          store.range({ ...keysUnder('page'), limit: 1000 }),
        );
        expect(pages).toHaveLength(4);
        expect(Buffer.concat(pages.map(({ value }) => value)).length).toBeLessThan(4 * 1000);
      },
      { tuning: ROOMY },
    ),
  );

  test(
    'a start reads the header of one entry log, and reading entries one by one reads ahead',
    story(
      async (rig) => {
        await rig.start();
        await Promise.all(idsBelow(200).map((id) => rig.add(1, id)));
        await rig.restartAfter('stop');
        await rig.add(2, 0);
        const calls: DiskCall[] = [];
        rig.wrapDisk = recordingDisk(calls);
        await rig.restartAfter('stop');
        const { path } = rig.entryLogs()[1];
        const onLogs = calls.filter((call) => call.path.endsWith('.log'));
        expect(onLogs).toEqual(['open', 'read', 'close'].map((name) => ({ name, path })));
        calls.length = 0;
        for (const id of idsBelow(200)) expect(await rig.readIds(1, id, id)).toEqual([id]);
        expect(calls.length).toBeLessThan(10);
      },
      { tuning: { ...ROOMY, readAheadBytes: 16 * 1024, readCacheBytes: 64 * 1024 } },
    ),
  );

  test(
    'many reads of many logs share a bounded number of handles',
    story(async (rig) => {
      await rig.start();
      await Promise.all(idsBelow(100).map((id) => rig.add(1, id, { payloadBytes: 2000 })));
      const calls: DiskCall[] = [];
      rig.wrapDisk = recordingDisk(calls);
      await rig.restartAfter('stop');
      expect(rig.entryLogs().length).toBeGreaterThan(10);
      expect(new Set(await rig.verdicts(1, idsBelow(100)))).toEqual(new Set(['found']));
      let open = 0;
      for (const { name } of calls.filter(({ path }) => path.endsWith('.log'))) {
        open += Number(name === 'open') - Number(name === 'close');
        expect(open).toBeLessThanOrEqual(2);
      }
    }),
  );
});
