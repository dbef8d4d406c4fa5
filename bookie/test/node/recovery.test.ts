import { BLOCK_BYTES, type KeyValue, type KeyValueChange, type KeyValueStore } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { keyOf } from '../../src/node/index-store/keys.ts';
import { atEveryCrashPoint } from './crash-points.ts';
import { idsBelow, JOURNAL_ONLY } from './fixtures.ts';
import { outcomeOf, type Rig, story } from './rig.ts';

const LEDGER = 1;
/** Exists in the cluster, but this bookie has never heard of it. */
const STRANGER = 2;
/** Entry n is alone in group n, and each file holds four groups. */
const ENTRIES = 10;

const HEADER = 3;
const BODY = 100;
const TRAILER = BLOCK_BYTES - 40;

const fileOf = (group: number): string => `/journal/${Math.floor(group / 4)}.journal`;
const offsetOf = (group: number): number => (group % 4) * BLOCK_BYTES;

function flip(rig: Rig, group: number, position: number): void {
  rig.disk.flipBit(fileOf(group), offsetOf(group) + position);
}

function erase(rig: Rig, group: number, from = 0): Promise<void> {
  return rig.overwrite(fileOf(group), offsetOf(group) + from, Buffer.alloc(BLOCK_BYTES - from));
}

async function journalAndKill(rig: Rig): Promise<void> {
  expect([await rig.newLedger(), await rig.newLedger()]).toEqual([LEDGER, STRANGER]);
  await rig.start();
  await rig.addInTurn(LEDGER, idsBelow(ENTRIES));
  rig.process.kill();
}

type Verdict = 'clean' | 'cut' | 'damage';

const MISSING_ENTRY: Record<Verdict, string> = { clean: 'absent', cut: 'doubtful', damage: 'DAMAGED' };

async function expectVerdict(rig: Rig, verdict: Verdict, lost: readonly number[]): Promise<void> {
  const missing = MISSING_ENTRY[verdict];
  const expected = idsBelow(ENTRIES).map((id) => (lost.includes(id) ? missing : 'found'));
  expect(await rig.verdicts(LEDGER, idsBelow(ENTRIES + 1))).toEqual([...expected, missing]);
  expect(await rig.verdicts(STRANGER, [0])).toEqual([missing]);
  expect(await outcomeOf(rig.add(STRANGER, 1))).toBe(verdict === 'clean' ? 'ok' : 'SUSPECT');
}

interface Row {
  readonly finds: string;
  readonly cause: (rig: Rig) => unknown;
  readonly verdict: Verdict;
  readonly lost: readonly number[];
}

const row = (finds: string, verdict: Verdict, lost: number[], cause: Row['cause']): Row => ({
  finds,
  cause,
  verdict,
  lost,
});

const TABLE: readonly Row[] = [
  row('no trace of a further group', 'clean', [], () => undefined),
  row('a last group that left no trace', 'clean', [9], (rig) => erase(rig, 9)),
  row('a last group with a bad header', 'cut', [9], (rig) => flip(rig, 9, HEADER)),
  row('a last group with a bad body', 'cut', [9], (rig) => flip(rig, 9, BODY)),
  row('a last group with a bad trailer', 'cut', [9], (rig) => flip(rig, 9, TRAILER)),
  row('a last group torn after one sector', 'cut', [9], (rig) => erase(rig, 9, 512)),
  row('a torn last group that starts a file', 'cut', [8, 9], async (rig) => {
    await erase(rig, 9);
    await erase(rig, 8, 512);
  }),
  row('an invalid group before a valid one', 'damage', [1], (rig) => flip(rig, 1, BODY)),
  row('an invalid group at the checkpoint', 'damage', [0], (rig) => flip(rig, 0, HEADER)),
  row('an invalid group that ends a file', 'damage', [3], (rig) => flip(rig, 3, BODY)),
  row('an invalid group that starts a file', 'damage', [4], (rig) => flip(rig, 4, HEADER)),
  row('no trace of a group before a valid one', 'damage', [7], (rig) => erase(rig, 7)),
  row('two invalid groups at the end', 'damage', [8, 9], (rig) => {
    flip(rig, 8, BODY);
    flip(rig, 9, BODY);
  }),
  row('a group copied over the next', 'damage', [2], (rig) => {
    const group = rig.disk.contents(fileOf(1)).subarray(offsetOf(1), offsetOf(2));
    return rig.overwrite(fileOf(2), offsetOf(2), group);
  }),
  row('a file missing in the middle', 'damage', [4, 5, 6, 7], (rig) =>
    rig.tamper((disk) => disk.remove(fileOf(4))),
  ),
  row('the last file missing', 'damage', [8, 9], (rig) => rig.tamper((disk) => disk.remove(fileOf(8)))),
  row('a damaged note of the last run', 'clean', [], (rig) => rig.disk.flipBit('/journal/last-run.json', 12)),
];

describe('D5: the recovery table', () => {
  test.each(TABLE)('$finds: $verdict', ({ cause, verdict, lost }) =>
    story(
      async (rig) => {
        await journalAndKill(rig);
        await cause(rig);
        await rig.start();
        await expectVerdict(rig, verdict, lost);

        // The verdict outlives the evidence, and never touches a later ledger.
        const later = await rig.newLedger();
        await rig.addInTurn(later, idsBelow(ENTRIES));
        await rig.restartAfter('power cut');
        await expectVerdict(rig, verdict, lost);
        expect(await rig.verdicts(later, [ENTRIES - 1, ENTRIES])).toEqual(['found', 'absent']);
      },
      { tuning: JOURNAL_ONLY },
    )(),
  );

  test(
    'after a clean stop the journal does not matter',
    story(
      async (rig) => {
        await journalAndKill(rig);
        await rig.start();
        await rig.add(LEDGER, 0);
        await rig.stop();
        flip(rig, 0, BODY);
        await rig.tamper((disk) => disk.remove(fileOf(4)));
        await rig.start();
        await expectVerdict(rig, 'clean', []);
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test(
    'damage before the checkpoint does not matter, but a file that ends before it is damage',
    story(async (rig) => {
      const ledgerId = await rig.newLedger();
      for (const [truncate, missing] of [
        [false, 'absent'],
        [true, 'DAMAGED'],
      ] as const) {
        await rig.start();
        await rig.addInTurn(ledgerId, [0, 1]);
        await rig.settle();
        rig.process.kill();
        flip(rig, 0, BODY);
        if (truncate) await rig.tamper((disk) => disk.remove(fileOf(0)));
        await rig.overwrite(fileOf(0), 0, Buffer.alloc(0));
        await rig.start();
        expect(await rig.verdicts(ledgerId, [0, 1, 2])).toEqual(['found', 'found', missing]);
        await rig.stop();
      }
    }),
  );

  test.each([
    ['cut', 9],
    ['damage', 5],
  ] as const)('a second crash anywhere in recovery keeps the verdict: %s', (verdict, group) =>
    atEveryCrashPoint({
      tuning: JOURNAL_ONLY,
      async prepare(rig) {
        await journalAndKill(rig);
        flip(rig, group, BODY);
        rig.tuning = { writeCacheBytes: 4096 };
      },
      act: (rig) => rig.start(),
      async check(rig) {
        await rig.start();
        await expectVerdict(rig, verdict, [group]);
      },
    })(),
  );
});

describe('an index that has gone back in time', () => {
  const EVERYTHING = { from: Buffer.of(0), to: Buffer.of(0xff), limit: 1e6 };
  const dump = (store: KeyValueStore): Promise<KeyValue[]> => store.range(EVERYTHING);

  async function restore(store: KeyValueStore, rows: readonly KeyValue[]): Promise<void> {
    const removals = (await dump(store)).map(({ key }): KeyValueChange => ({ kind: 'delete', key }));
    await store.commit([...removals, ...rows.map((row): KeyValueChange => ({ kind: 'put', ...row }))]);
  }

  test(
    'to an earlier run is damage',
    story(async (rig) => {
      const ledgerId = await rig.newLedger();
      await rig.start();
      await rig.stop();
      const earlier = await rig.tamperWithIndex(dump);
      await rig.start();
      await rig.add(ledgerId, 0);
      await rig.stop();
      await rig.tamperWithIndex((store) => restore(store, earlier));
      await rig.start();
      expect(await rig.verdicts(ledgerId, [0])).toEqual(['DAMAGED']);
    }),
  );

  test(
    'to a checkpoint that the journal has since overwritten is damage',
    story(async (rig) => {
      const ledgerId = await rig.newLedger();
      await rig.start();
      await rig.settle();
      const earlier = rig.disk.tableIn('/data/index').range(EVERYTHING);
      await rig.addInTurn(ledgerId, idsBelow(30));
      rig.process.kill();
      await rig.tamperWithIndex((store) => restore(store, earlier));
      await rig.start();
      expect(await rig.verdicts(ledgerId, [0])).toEqual(['DAMAGED']);
    }),
  );

  test(
    'by skipping one commit is damage, once',
    story(async (rig) => {
      const ledgerId = await rig.newLedger();
      await rig.start();
      await rig.stop();
      // The skipped commit would have removed the marker of the one before it.
      const marker = { kind: 'put', key: keyOf('commit', 1), value: Buffer.alloc(0) } as const;
      await rig.tamperWithIndex((store) => store.commit([marker]));
      await rig.start();
      const later = await rig.newLedger();
      await rig.restartAfter('stop');
      expect(await rig.verdicts(ledgerId, [0])).toEqual(['DAMAGED']);
      expect(await rig.verdicts(later, [0])).toEqual(['absent']);
    }),
  );
});

describe('a ledger in doubt', () => {
  test(
    'cannot be written by a writer whose fence was cut, but can be recovered',
    story(
      async (rig) => {
        const ledgerId = await rig.newLedger();
        await rig.start();
        await rig.fence(ledgerId);
        rig.process.kill();
        flip(rig, 0, HEADER);
        await rig.start();
        expect(await outcomeOf(rig.add(ledgerId, 0))).toBe('SUSPECT');
        await rig.add(ledgerId, 0, { recovery: true });
        expect(await rig.verdicts(ledgerId, [0, 1])).toEqual(['found', 'doubtful']);
        await rig.fence(ledgerId);
        expect(await outcomeOf(rig.add(ledgerId, 1))).toBe('FENCED');
      },
      { tuning: JOURNAL_ONLY },
    ),
  );

  test(
    'never comes of a kill, whatever was in flight',
    story(
      async (rig) => {
        const ledgerId = await rig.newLedger();
        await rig.start();
        for (const id of idsBelow(100)) void rig.add(ledgerId, id, { payloadBytes: 1500 });
        await rig.sleep(rig.simulation.random.fraction() * 20);
        await rig.restartAfter('kill');
        expect(await rig.verdicts(ledgerId, [100])).toEqual(['absent']);
        expect(await outcomeOf(rig.add(ledgerId, 100))).toBe('ok');
      },
      { seeds: 20 },
    ),
  );
});
