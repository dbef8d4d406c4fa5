import { change } from '@varve/metadata';
import { sleep } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { type KeyKind, keyOf, keysUnder } from '../../src/node/index-store/keys.ts';
import { deletionPath, deletionRecord } from '../../src/registry/deletion-records.ts';
import { atEveryCrashPoint } from './crash-points.ts';
import { entryOf, idsBelow, JOURNAL_ONLY } from './fixtures.ts';
import { NAME, outcomeOf, type Rig, story } from './rig.ts';
import { watchedDisk } from './watched-disk.ts';

const KEPT = 1;
const DOOMED = 2;
const COUNT = 16;

/** Several logs, each mostly the doomed ledger's. */
async function interleave(rig: Rig): Promise<void> {
  await rig.start();
  for (const id of idsBelow(COUNT)) {
    await Promise.all([rig.add(KEPT, id), rig.add(DOOMED, id, { payloadBytes: 2500 })]);
  }
  await rig.settle();
}

async function deleteAndSettle(rig: Rig, ledgerId: number): Promise<void> {
  await rig.deleteLedger(ledgerId);
  await rig.settle();
}

function countInIndex(rig: Rig, kind: KeyKind): number {
  return rig.disk.tableIn('/data/index').range({ ...keysUnder(kind), limit: 1e6 }).length;
}

function expectNothingStored(rig: Rig): void {
  expect(rig.entryLogs()).toEqual([]);
  for (const kind of ['page', 'summary', 'fence', 'manifest', 'entryLog'] as const) {
    expect(countInIndex(rig, kind), kind).toBe(0);
  }
}

async function expectCollected(rig: Rig, ledgerId: number): Promise<void> {
  const adds = [rig.add(ledgerId, 99), rig.add(ledgerId, 99, { recovery: true })];
  const others = [
    rig.read(ledgerId, 0),
    rig.lastConfirmed(ledgerId),
    rig.fence(ledgerId),
    rig.publish(ledgerId, 0),
  ];
  const outcomes = await Promise.all([...adds, ...others].map(outcomeOf));
  expect(outcomes).toEqual(['FENCED', 'FENCED', ...Array(4).fill('COLLECTED')]);
}

describe('M3: collection', () => {
  test(
    'a deletion record drops the ledger for ever, frees even the current log, and is then removed',
    story(async (rig) => {
      await rig.start();
      await rig.addInTurn(1, idsBelow(3));
      await rig.fence(1);
      await rig.settle();
      await deleteAndSettle(rig, 1);
      expectNothingStored(rig);
      expect(await rig.records.getLatest(deletionRecord, deletionPath(NAME, 1))).toBeUndefined();
      await expectCollected(rig, 1);
      await rig.add(2, 0);
      await rig.settle();
      await rig.restartAfter('power cut');
      await expectCollected(rig, 1);
      expect(await rig.verdicts(2, [0])).toEqual(['found']);
    }),
  );

  test.each(['kill', 'stop'] as const)(
    'neither the journal nor the cache brings a ledger back after a %s',
    (ending) =>
      story(
        async (rig) => {
          await rig.start();
          await rig.addInTurn(1, idsBelow(3));
          await rig.fence(1);
          await deleteAndSettle(rig, 1);
          await rig.restartAfter(ending);
          await expectCollected(rig, 1);
          expectNothingStored(rig);
        },
        { tuning: JOURNAL_ONLY },
      )(),
  );

  test(
    'deletions made while the bookie was away are kept as merged ranges',
    story(async (rig) => {
      for (const ledgerId of idsBelow(100)) if (ledgerId !== 50) await rig.deleteLedger(ledgerId);
      await rig.start();
      await rig.settle();
      expect(countInIndex(rig, 'collected')).toBe(2);
      await rig.restartAfter('kill');
      const outcomes = await Promise.all([0, 49, 50, 51, 99, 100].map((id) => outcomeOf(rig.add(id, 0))));
      expect(outcomes).toEqual(['FENCED', 'FENCED', 'ok', 'FENCED', 'FENCED', 'ok']);
    }),
  );

  test(
    'a ledger in the middle of a range is reopened alone, fenced, and stays so through a power cut',
    story(async (rig) => {
      await rig.start();
      for (const ledgerId of [1, 2, 3]) await deleteAndSettle(rig, ledgerId);
      expect(await rig.bookie.reopen(2, async () => false)).toBe(false);
      expect(await rig.bookie.reopen(2, async () => true)).toBe(true);
      await rig.add(2, 0, { recovery: true });
      await rig.restartAfter('power cut');
      for (const ledgerId of [1, 3]) await expectCollected(rig, ledgerId);
      expect([await rig.verdicts(2, [0]), await outcomeOf(rig.add(2, 1))]).toEqual([['found'], 'FENCED']);
    }),
  );

  test(
    'a ledger is not reopened while its deletion record is there, as after a collection that was cut short',
    story(async (rig) => {
      await rig.start();
      await deleteAndSettle(rig, DOOMED);
      expect(await rig.bookie.reopen(DOOMED, () => rig.deleteLedger(DOOMED).then(() => true))).toBe(false);
    }),
  );

  test(
    'a ledger that metadata does not know stays, whatever unclear records name it',
    story(async (rig) => {
      await rig.start();
      await rig.addInTurn(1, [0]);
      await rig.records.store.commit([
        { kind: 'create', path: deletionPath(NAME, 1), value: Buffer.from('?') },
      ]);
      await rig.records.commit([
        change.create(deletionRecord, deletionPath(NAME, 33), { ledgerId: 1 }),
        change.create(deletionRecord, deletionPath('another', 1), { ledgerId: 1 }),
      ]);
      await deleteAndSettle(rig, 65);
      await rig.restartAfter('stop');
      await rig.settle();
      expect(await rig.verdicts(1, [0])).toEqual(['found']);
      await expectCollected(rig, 65);
    }),
  );

  test(
    'a read that a collection overtakes says "collected", not "absent"',
    story(async (rig) => {
      let slow = false;
      rig.wrapDisk = watchedDisk(async (call, proceed) => {
        if (slow && call.name === 'get') await sleep(rig.process.clock, 1000);
        return proceed();
      });
      await interleave(rig);
      // The index of what has just been written is still in memory.
      await rig.restartAfter('stop');
      slow = true;
      const [verdicts] = await Promise.all([rig.verdicts(DOOMED, [0]), rig.deleteLedger(DOOMED)]);
      expect(verdicts).toEqual(['COLLECTED']);
    }),
  );

  test(
    'a ledger of many pages is dropped whole',
    story(
      async (rig) => {
        await rig.start();
        await Promise.all(idsBelow(600).map((id) => rig.add(1, id, { payloadBytes: 1 })));
        await rig.settle();
        await deleteAndSettle(rig, 1);
        expectNothingStored(rig);
      },
      { tuning: { indexPageEntries: 1 } },
    ),
  );

  test(
    'a bookie closes while the metadata is away',
    story(async (rig) => {
      await interleave(rig);
      await rig.deleteLedger(DOOMED);
      rig.metadata.setAvailable(false);
      await rig.stop();
      rig.metadata.setAvailable(true);
      await rig.start();
      await rig.settle();
      await expectCollected(rig, DOOMED);
    }),
  );
});

describe('compaction', () => {
  test(
    'gives back the space of sparse logs, and leaves dense ones alone',
    story(async (rig) => {
      await interleave(rig);
      const before = rig.entryLogBytes();
      await deleteAndSettle(rig, DOOMED);
      expect(rig.entryLogBytes()).toBeLessThan(before * 0.6);
      expect(await rig.readIds(KEPT, 0, COUNT)).toEqual(idsBelow(COUNT));

      const dense = rig.entryLogs();
      await deleteAndSettle(rig, 3);
      expect(rig.entryLogs()).toEqual(dense);
    }),
  );

  test(
    'reclaims copies that repeated adds have replaced',
    story(async (rig) => {
      await rig.start();
      for (let round = 0; round < 10; round++) {
        await rig.add(1, 0, { recovery: true, payloadBytes: 10_000 });
        await rig.settle();
      }
      expect(rig.entryLogBytes()).toBeLessThan(3 * 10_000);
    }),
  );

  test(
    'a read whose log is removed under it follows the entry',
    story(async (rig) => {
      let slow = false;
      rig.wrapDisk = watchedDisk(async (call, proceed) => {
        const result = await proceed();
        if (slow && call.name === 'range') {
          slow = false;
          await sleep(rig.process.clock, 2000);
        }
        return result;
      });
      await interleave(rig);
      rig.tuning = { readCacheBytes: 0 };
      await rig.restartAfter('stop');
      await rig.settle();
      slow = true;
      const verdicts = rig.verdicts(KEPT, [0]);
      await rig.sleep(100);
      await rig.deleteLedger(DOOMED);
      expect(await verdicts).toEqual(['found']);
    }),
  );

  test(
    'never puts an old copy over one that was added meanwhile',
    story(
      async (rig) => {
        await interleave(rig);
        await rig.deleteLedger(DOOMED);
        for (const id of idsBelow(COUNT)) await rig.add(KEPT, id, { recovery: true, payloadBytes: 700 });
        await rig.settle();
        const entries = idsBelow(COUNT).map((id) => entryOf(KEPT, id, 700));
        expect(await rig.read(KEPT, 0, { lastEntryId: COUNT })).toEqual({ kind: 'found', entries });
      },
      { seeds: 5 },
    ),
  );

  test.each([
    ['payload', 60],
    ['length', -2],
  ])('is not stalled by a damaged %s, and hides no damage', (part, shift) =>
    story(async (rig) => {
      await interleave(rig);
      const { path, position } = rig.findInEntryLogs(entryOf(KEPT, 1));
      rig.disk.flipBit(path, position + shift);
      await deleteAndSettle(rig, DOOMED);
      expect(rig.entryLogs().map((log) => log.path)).not.toContain(path);
      const verdict = part === 'payload' ? 'DAMAGED' : 'found';
      expect(await rig.verdicts(KEPT, [0, 1, 2])).toEqual(['found', verdict, 'found']);
    })(),
  );

  test(
    'keeps a log that it cannot read, and goes on with the others',
    story(async (rig) => {
      let unreadable = '';
      rig.wrapDisk = watchedDisk((call, proceed) =>
        call.name === 'read' && call.path === unreadable ? Promise.reject(new Error('EIO')) : proceed(),
      );
      await interleave(rig);
      const before = rig.entryLogs().map(({ path }) => path);
      unreadable = rig.findInEntryLogs(entryOf(KEPT, 0)).path;
      await deleteAndSettle(rig, DOOMED);
      const survivors = rig.entryLogs().filter(({ path }) => before.includes(path));
      expect(survivors.map(({ path }) => path)).toEqual([unreadable]);
      unreadable = '';
      expect(await rig.readIds(KEPT, 0, COUNT)).toEqual(idsBelow(COUNT));
    }),
  );

  test(
    'keeps a log whose manifest is damaged until nothing in it is live',
    story(async (rig) => {
      await interleave(rig);
      await rig.stop();
      const damaged = { kind: 'put', key: keyOf('manifest', 1, 0), value: Buffer.alloc(9) } as const;
      await rig.tamperWithIndex((store) => store.commit([damaged]));
      await rig.start();
      await deleteAndSettle(rig, DOOMED);
      expect(await rig.readIds(KEPT, 0, COUNT)).toEqual(idsBelow(COUNT));
      await deleteAndSettle(rig, KEPT);
      expectNothingStored(rig);
    }),
  );

  test(
    'a crash at any step of collection and compaction loses nothing and leaks nothing',
    atEveryCrashPoint({
      prepare: interleave,
      act: (rig) => deleteAndSettle(rig, DOOMED),
      async check(rig) {
        await rig.start();
        await rig.settle();
        await expectCollected(rig, DOOMED);
        expect(await rig.readIds(KEPT, 0, COUNT)).toEqual(idsBelow(COUNT));
        await deleteAndSettle(rig, KEPT);
        await rig.restartAfter('power cut');
        expectNothingStored(rig);
      },
    }),
  );
});
