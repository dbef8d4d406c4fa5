import { sleep } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { encodeEntry, MAX_PAYLOAD_BYTES } from '../../src/ledger-entry.ts';
import { entryOf, idsBelow, JOURNAL_ONLY } from './fixtures.ts';
import { outcomeOf, story } from './rig.ts';
import { type DiskCall, recordingDisk, watchedDisk } from './watched-disk.ts';

const isJournalWrite = ({ name, path }: DiskCall): boolean => name === 'write' && path.endsWith('.journal');

describe('D1: acknowledge after fsync', () => {
  test(
    'an entry survives a power cut in the instant of its acknowledgement',
    story(
      async (rig) => {
        await rig.start();
        await rig.add(1, 0);
        await rig.restartAfter('power cut');
        expect(await rig.read(1, 0)).toEqual({ kind: 'found', entries: [entryOf(1, 0)] });
      },
      { seeds: 10 },
    ),
  );

  test(
    'a failed journal write halts the process, and is not acknowledged',
    story(async (rig) => {
      await rig.start();
      rig.disk.failNextSync('.journal');
      expect(await outcomeOf(rig.add(1, 0))).toBe('UNAVAILABLE');
      expect(rig.process.haltCause).toMatchObject({ code: 'EIO' });
      expect(await outcomeOf(rig.add(1, 1))).toBe('UNAVAILABLE');
    }),
  );

  test.each(['/data/entries', '/data/index'])(
    'a failed fsync in %s halts the process, and loses nothing',
    (path) =>
      story(async (rig) => {
        await rig.start();
        await rig.add(1, 0);
        rig.disk.failNextSync(path);
        await rig.settle();
        expect(rig.process.haltCause).toMatchObject({ code: 'EIO' });
        await rig.start();
        expect(await rig.verdicts(1, [0])).toEqual(['found']);
      })(),
  );
});

describe('D2 and D6: checkpoints', () => {
  test(
    'entries survive a power cut once the journal that held them has been reused',
    story(
      async (rig) => {
        await rig.start();
        await rig.addInTurn(1, idsBelow(40));
        await rig.restartAfter('power cut');
        expect(await rig.readIds(1, 0, 39)).toEqual(idsBelow(40));
        expect(rig.disk.files().filter(({ path }) => path.endsWith('.journal'))).toHaveLength(3);
      },
      { seeds: 15 },
    ),
  );

  test(
    'the journal waits for a slow checkpoint rather than overwrite what it does not cover',
    story(
      async (rig) => {
        rig.wrapDisk = watchedDisk(async (call, proceed) => {
          if (call.name === 'sync' && call.path.endsWith('.log')) await sleep(rig.process.clock, 60_000);
          return proceed();
        });
        await rig.start();
        const acknowledged: number[] = [];
        void (async () => {
          for (const entryId of idsBelow(30))
            await rig.add(1, entryId).then(() => acknowledged.push(entryId));
        })();
        await rig.settle();
        expect(acknowledged).toEqual(idsBelow(12));
        await rig.restartAfter('power cut');
        expect(await rig.readIds(1, 0, 29)).toEqual(acknowledged);
      },
      { tuning: { writeCacheBytes: 1024 * 1024 } },
    ),
  );

  test(
    'a checkpoint follows a write by the interval, and an idle bookie then leaves its disks alone',
    story(async (rig) => {
      const calls: DiskCall[] = [];
      rig.wrapDisk = recordingDisk(calls);
      await rig.start();
      await rig.add(1, 0);
      await rig.sleep(50);
      expect(rig.entryLogs()).toHaveLength(0);
      await rig.settle();
      expect(rig.entryLogs()).toHaveLength(1);
      calls.length = 0;
      await rig.sleep(600_000);
      expect(calls).toEqual([]);
    }),
  );
});

describe('D4: generations', () => {
  test(
    'groups left in a file by an earlier pass or an earlier run are neither replayed nor taken for damage',
    story(async (rig) => {
      const ledgerId = await rig.newLedger();
      await rig.start();
      await rig.addInTurn(ledgerId, idsBelow(13));
      await rig.add(ledgerId, 2, { recovery: true, payloadBytes: 7 });
      for (let run = 0; run < 2; run++) {
        await rig.restartAfter('kill');
        expect(await rig.read(ledgerId, 2)).toEqual({ kind: 'found', entries: [entryOf(ledgerId, 2, 7)] });
        expect(await rig.verdicts(ledgerId, [13])).toEqual(['absent']);
      }
    }),
  );

  test(
    'a payload that holds a copy of a group, on a block boundary, is not taken for one',
    story(
      async (rig) => {
        const ledgerId = await rig.newLedger();
        await rig.start();
        await rig.add(ledgerId, 0);
        const firstGroup = rig.disk.contents('/journal/0.journal').subarray(0, 4096);
        const payloadAt = firstGroup.indexOf(`<${ledgerId}:0>`);
        const header = { ledgerId, entryId: 1, lastConfirmed: 0, ledgerBytes: 0, essential: false };
        const entry = encodeEntry(header, 8192, (payload) =>
          payload.fill(0).set(firstGroup, 4096 - payloadAt),
        );
        await rig.bookie.add({ incarnation: 1, entry, recovery: false });
        await rig.restartAfter('kill');
        await rig.add(ledgerId, 2);
        await rig.restartAfter('kill');
        expect(await rig.verdicts(ledgerId, idsBelow(4))).toEqual(['found', 'found', 'found', 'absent']);
      },
      { tuning: JOURNAL_ONLY },
    ),
  );
});

describe('group commit', () => {
  test(
    'adds that arrive together share a write, whatever their ledgers',
    story(async (rig) => {
      const calls: DiskCall[] = [];
      rig.wrapDisk = recordingDisk(calls);
      await rig.start();
      await Promise.all(idsBelow(50).map((ledgerId) => rig.add(ledgerId, 0)));
      expect(calls.filter(isJournalWrite)).toHaveLength(1);
    }),
  );

  test(
    'D5: one group is in flight at a time',
    story(async (rig) => {
      let inFlight = 0;
      let mostInFlight = 0;
      rig.wrapDisk = watchedDisk(async (call, proceed) => {
        if (!isJournalWrite(call)) return proceed();
        mostInFlight = Math.max(mostInFlight, ++inFlight);
        return proceed().finally(() => inFlight--);
      });
      await rig.start();
      await Promise.all(idsBelow(200).map((id) => rig.sleep(id / 10).then(() => rig.add(1, id))));
      expect(mostInFlight).toBe(1);
    }),
  );

  test(
    'a burst far beyond the journal and the write cache is delayed, not refused',
    story(async (rig) => {
      await rig.start();
      await Promise.all(idsBelow(500).map((id) => rig.add(1, id, { payloadBytes: 1000 })));
      expect(await rig.readIds(1, 0, 499)).toEqual(idsBelow(500));
    }),
  );

  test(
    'a full write cache holds adds back while its flush is slow, however much room the journal has',
    story(
      async (rig) => {
        rig.wrapDisk = watchedDisk(async (call, proceed) => {
          if (call.name === 'sync' && call.path.endsWith('.log')) await sleep(rig.process.clock, 60_000);
          return proceed();
        });
        await rig.start();
        await rig.add(1, 0, { payloadBytes: 5000 });
        await rig.add(1, 1, { payloadBytes: 5000 });
        const startMs = rig.simulation.clock.monotonic();
        await rig.add(1, 2);
        expect(rig.simulation.clock.monotonic() - startMs).toBeGreaterThan(50_000);
      },
      { tuning: { journalFileBytes: 1024 * 1024 } },
    ),
  );

  test(
    'past the bound on waiting bytes adds are refused, but not fences, until the backlog clears',
    story(
      async (rig) => {
        await rig.start();
        const adds = idsBelow(5).map((id) => rig.add(1, id, { payloadBytes: 1000 }));
        const outcomes = await Promise.all([...adds, rig.fence(2)].map(outcomeOf));
        expect(outcomes).toEqual(['ok', 'ok', 'ok', 'UNAVAILABLE', 'UNAVAILABLE', 'ok']);
        expect(await outcomeOf(rig.add(1, 3))).toBe('ok');
      },
      { tuning: { maxWaitingBytes: 3000 } },
    ),
  );

  test(
    'the largest entry works with the smallest tuning',
    story(
      async (rig) => {
        await rig.start();
        await rig.add(1, 0, { payloadBytes: MAX_PAYLOAD_BYTES });
        await rig.restartAfter('power cut');
        const reply = await rig.read(1, 0, { maxBytes: 1 });
        expect(reply.kind === 'found' && reply.entries[0]?.equals(entryOf(1, 0, MAX_PAYLOAD_BYTES))).toBe(
          true,
        );
      },
      { tuning: { maxWaitingBytes: 1, journalFileBytes: 4096, journalFileCount: 2 } },
    ),
  );

  test(
    'the journal can change its shape between runs, even after a crash',
    story(
      async (rig) => {
        await rig.start();
        await rig.addInTurn(1, idsBelow(14));
        rig.tuning = { journalFileCount: 2, journalFileBytes: 4096 };
        await rig.restartAfter('power cut');
        expect(await rig.readIds(1, 0, 13)).toEqual(idsBelow(14));
        expect(rig.disk.files().filter(({ path }) => path.endsWith('.journal'))).toHaveLength(2);
      },
      { tuning: JOURNAL_ONLY },
    ),
  );
});

test(
  'closing finishes the requests in flight, refuses new ones, and leaves nothing open or running',
  story(
    async (rig) => {
      const calls: DiskCall[] = [];
      rig.wrapDisk = recordingDisk(calls);
      await rig.start();
      await rig.addInTurn(1, idsBelow(20));
      const inFlight = [rig.add(1, 20), rig.read(1, 0), rig.fence(2)].map(outcomeOf);
      const closed = rig.bookie.close();
      expect(await outcomeOf(rig.add(1, 21))).toBe('UNAVAILABLE');
      await closed;
      expect(await Promise.all(inFlight)).toEqual(['ok', 'ok', 'ok']);
      const count = (name: string) => calls.filter((call) => call.name === name).length;
      expect(count('close')).toBe(count('open'));

      calls.length = 0;
      await rig.deleteLedger(2);
      await rig.settle();
      expect(calls).toEqual([]);
      await rig.start();
      expect(await rig.readIds(1, 0, 30)).toEqual(idsBelow(21));
    },
    { seeds: 5 },
  ),
);
