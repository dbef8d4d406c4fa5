import { KiB, MiB } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { DEFAULT_TUNING } from '../../src/node/index.ts';
import { listingPath } from '../../src/registry/bookie-records.ts';
import { idsBelow, JOURNAL_ONLY } from './fixtures.ts';
import { NAME, outcomeOf, type Rig, story } from './rig.ts';

const CAP = 16 * MiB;
const ENTRY = { payloadBytes: 50 * KiB };
const USUAL = { tuning: DEFAULT_TUNING };
const SMALL_DISK = 2 * MiB;

function startCapped(rig: Rig): Promise<unknown> {
  rig.limits = { maxDiskBytes: CAP };
  return rig.start({ journalDirectory: undefined });
}

/** Adds in turn, from entry 0, until one is refused as FULL. Resolves to how many were stored. */
async function fill(
  rig: Rig,
  ledgerOf: (id: number) => number,
  options: Parameters<Rig['add']>[2],
): Promise<number> {
  for (let id = 0; ; id++) {
    const outcome = await outcomeOf(rig.add(ledgerOf(id), id, options));
    expect(rig.disk.space('/data').usedBytes).toBeLessThanOrEqual(CAP);
    if (outcome === 'ok') continue;
    expect(outcome).toBe('FULL');
    return id;
  }
}

async function expectFound(rig: Rig, ledgerId: number, entryIds: number[]): Promise<void> {
  expect(new Set(await rig.verdicts(ledgerId, entryIds))).toEqual(new Set(['found']));
}

describe('D8: a cap', () => {
  test.each([
    [{ maxDiskBytes: MiB }, /cannot work within 1048576 bytes.*at least 16777216/],
    [{ maxDiskBytes: Number.NaN }, /cannot work within/],
    [{ minFreeBytes: -1 }, /cannot keep -1 bytes free/],
  ])('%j is refused', (limits, message) =>
    story(async (rig) => {
      await expect(rig.start(limits)).rejects.toThrow(message);
      expect(rig.disk.files()).toEqual([]);
    })(),
  );

  test(
    'it says that it is full before it refuses, and keeps the rest for those who may use the reserve',
    story(
      async (rig) => {
        await startCapped(rig);
        await rig.bookie.announce({});
        let count = 0;
        while (!rig.bookie.space.full) await rig.add(1, count++, ENTRY);
        expect(count * ENTRY.payloadBytes).toBeGreaterThan(CAP * 0.6);
        await rig.settle();
        expect(await rig.listing()).toMatchObject({ readOnly: 'full', freeBytes: 0 });

        const late = await fill(rig, () => 2, ENTRY);
        expect(late).toBeGreaterThan(5);
        await rig.add(3, 0, { ...ENTRY, recovery: true });
        expect(await fill(rig, () => 4, { ...ENTRY, essential: true })).toBeGreaterThan(2);
        expect(await outcomeOf(rig.add(3, 1, { ...ENTRY, recovery: true }))).toBe('FULL');
        await rig.publish(1, count - 1);
        await rig.fence(1);

        rig.machine.powerOff();
        await startCapped(rig);
        expect(rig.bookie.space.full).toBe(true);
        expect(rig.bookie.space.usedBytes).toBeCloseTo(rig.disk.space('/data').usedBytes, -4);
        expect(rig.disk.space('/data').usedBytes).toBeLessThanOrEqual(CAP);
        await expectFound(rig, 1, idsBelow(count));
        expect(await rig.verdicts(2, [late - 1, late])).toEqual(['found', 'absent']);
        expect(await rig.lastConfirmed(1)).toBe(count - 1);
        expect(await outcomeOf(rig.add(1, count))).toBe('FENCED');
      },
      { ...USUAL, seeds: 5 },
    ),
  );

  test.each([50 * KiB, 1500 * KiB])(
    'a burst of %i-byte entries cannot overshoot, and all its space returns',
    (payloadBytes) =>
      story(async (rig) => {
        await startCapped(rig);
        const empty = rig.bookie.space.freeBytes;
        const burst = idsBelow(Math.ceil((2 * CAP) / payloadBytes)).map((id) =>
          outcomeOf(rig.add(1, id, { payloadBytes })),
        );
        for (let look = 0; look < 200; look++) {
          await rig.sleep(1);
          expect(rig.disk.space('/data').usedBytes).toBeLessThanOrEqual(CAP);
        }
        expect(new Set(await Promise.all(burst))).toEqual(new Set(['ok', 'FULL']));
        await rig.deleteLedger(1);
        await rig.sleep(12_000);
        expect(rig.entryLogs()).toEqual([]);
        expect(rig.bookie.space.freeBytes).toBeGreaterThan(empty - payloadBytes - 10 * KiB);
      }, USUAL)(),
  );

  test(
    'dead bytes in dense logs make it writable again, unaided',
    story(async (rig) => {
      await startCapped(rig);
      await rig.bookie.announce({});
      const seen: boolean[] = [];
      rig.bookie.watchSpace(() => {
        if (seen.at(-1) !== rig.bookie.space.full) seen.push(rig.bookie.space.full);
      });
      const count = await fill(rig, (id) => (id % 5 === 0 ? 2 : 1), ENTRY);
      await rig.deleteLedger(2);
      await rig.sleep(12_000);
      expect(seen).toEqual([false, true, false]);
      expect((await rig.listing())?.readOnly).toBeUndefined();
      await rig.add(3, 0, ENTRY);
      await expectFound(
        rig,
        1,
        idsBelow(count).filter((id) => id % 5 !== 0),
      );
    }, USUAL),
  );

  test(
    'a few dead bytes that cannot make it writable are not worth a rewrite',
    story(async (rig) => {
      await startCapped(rig);
      await rig.add(2, 0);
      await fill(rig, () => 1, ENTRY);
      await rig.sleep(6000);
      const before = rig.entryLogs();
      await rig.deleteLedger(2);
      await rig.sleep(12_000);
      expect(rig.entryLogs()).toEqual(before);
    }, USUAL),
  );

  test(
    'an entry that can never fit is refused without making it full',
    story(async (rig) => {
      await startCapped(rig);
      expect(await outcomeOf(rig.add(1, 0, { payloadBytes: 8 * MiB }))).toBe('FULL');
      expect(rig.bookie.space.full).toBe(false);
    }, USUAL),
  );

  test(
    'a bookie that is over a new cap starts, shrinks its journal, and compacts its way under',
    story(
      async (rig) => {
        await rig.start({ journalDirectory: undefined });
        for (const id of idsBelow(20)) await rig.add(id % 3 === 0 ? 2 : 1, id, { payloadBytes: 750 * KiB });
        await Promise.all(idsBelow(3).map((id) => rig.add(2, 20 + id, { payloadBytes: 750 * KiB })));
        rig.process.kill();
        await startCapped(rig);
        expect(rig.bookie.space.full).toBe(true);
        await rig.deleteLedger(2);
        await rig.sleep(12_000);
        expect(rig.bookie.space.full).toBe(false);
        expect(rig.disk.space('/data').usedBytes).toBeLessThan(CAP);
      },
      { ...USUAL, seeds: 4 },
    ),
  );
});

describe('D8: the file system', () => {
  async function startSmall(rig: Rig): Promise<void> {
    rig.disk.capacityBytes = SMALL_DISK;
    await rig.start();
    await rig.settle();
  }

  test(
    'ordinary adds leave what they are told to, and the way back is higher than the way in',
    story(async (rig) => {
      rig.limits = { minFreeBytes: 512 * KiB };
      await startSmall(rig);
      for (let id = 0; !rig.bookie.space.full; id++) await rig.add(1, id, { payloadBytes: 4000 });
      await rig.settle();
      rig.disk.capacityBytes += 24 * KiB;
      await rig.sleep(6000);
      expect(rig.bookie.space.full).toBe(true);
      await fill(rig, () => 2, { payloadBytes: 4000 });
      await rig.settle();
      expect(rig.disk.space('/').freeBytes).toBeGreaterThan(512 * KiB);
      await rig.add(3, 0, { essential: true });
      rig.disk.capacityBytes += 256 * KiB;
      await rig.sleep(6000);
      expect(rig.bookie.space.full).toBe(false);
    }),
  );

  test(
    'when another program fills it, the ballast lets the bookie flush, fence and collect',
    story(async (rig) => {
      await startSmall(rig);
      await rig.addInTurn(1, idsBelow(20));
      await rig.addInTurn(2, idsBelow(3));
      rig.hog();
      await rig.sleep(6000);
      expect(rig.bookie.space.full).toBe(true);
      expect(await outcomeOf(rig.add(1, 20))).toBe('FULL');
      await rig.fence(1);
      await rig.deleteLedger(2);
      await rig.restartAfter('stop');
      await rig.settle();
      expect(await rig.verdicts(2, [0])).toEqual(['COLLECTED']);
      await expectFound(rig, 1, idsBelow(20));

      rig.removeHog();
      await rig.sleep(6000);
      await rig.add(3, 0);
      expect(rig.disk.files().map(({ path }) => path)).toContain('/data/ballast');
    }),
  );

  test(
    'a write that meets ENOSPC halts once, and the next start replays into the space of the ballast',
    story(
      async (rig) => {
        await startSmall(rig);
        await rig.addInTurn(1, idsBelow(4));
        rig.hog();
        void outcomeOf(rig.add(1, 4));
        await rig.sleep(100);
        expect(rig.process.haltCause).toMatchObject({ code: 'ENOSPC' });
        await rig.start();
        await expectFound(rig, 1, idsBelow(4));
        expect(rig.bookie.space.full).toBe(true);
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test(
    'with the ballast gone too, a flush waits while reads go on, and a start waits rather than fail',
    story(
      async (rig) => {
        await startSmall(rig);
        await rig.addInTurn(1, idsBelow(4));
        for (let round = 0; round < 3; round++) {
          rig.hog();
          await rig.sleep(6000);
        }
        await expectFound(rig, 1, idsBelow(4));
        expect(rig.entryLogs()).toEqual([]);
        rig.process.kill();
        const starting = rig.start();
        await rig.sleep(60_000);
        expect(rig.process.alive).toBe(true);
        expect(JSON.stringify(rig.process.logs)).toContain('waiting until some space is freed');
        rig.removeHog();
        await starting;
        await expectFound(rig, 1, idsBelow(4));
      },
      { tuning: { ...JOURNAL_ONLY, checkpointIntervalMs: 13_000 } },
    ),
  );
});

describe('the listing', () => {
  test(
    'says when the bookie drains, which stops no add',
    story(async (rig) => {
      const whereabouts = { controlAddress: { host: 'bookie', port: 9000 }, zone: 'a' };
      await (await rig.start()).announce(whereabouts);
      rig.bookie.setDraining(true);
      await rig.add(1, 0);
      await rig.settle();
      expect(await rig.listing()).toMatchObject({ ...whereabouts, readOnly: 'draining' });
      rig.bookie.setDraining(false);
      await rig.settle();
      expect((await rig.listing())?.readOnly).toBeUndefined();
    }),
  );

  test(
    'follows free space rarely',
    story(async (rig) => {
      await startCapped(rig);
      await rig.bookie.announce({});
      await rig.settle();
      let changes = 0;
      rig.records.store.watch(listingPath(NAME), () => changes++);
      await rig.settle();
      changes = 0;
      for (const id of idsBelow(150)) await rig.add(1, id, ENTRY);
      await rig.sleep(600_000);
      expect(changes).toBe(1);
      expect((await rig.listing())?.freeBytes).toBeCloseTo(rig.bookie.space.freeBytes, -4);
    }, USUAL),
  );
});
