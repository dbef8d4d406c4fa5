import { change } from '@varve/metadata';
import { deferred } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { ledgerPath, ledgerRecord, loadLedger } from '../../src/index.ts';
import { MAX_FRAGMENTS } from '../../src/ledger/ensemble-keeper.ts';
import { noteSpares } from '../../src/ledger/ledger-commits.ts';
import { LedgerView } from '../../src/ledger/ledger-view.ts';
import { appendAll, type Stage, story, textsOf, watch } from './stage.ts';

const X = Buffer.from('x');

/** Keeps the client's commits from their replies, or from the store too, until the returned function is called. */
function holdCommits(stage: Stage, what: 'requests' | 'replies'): () => void {
  const { store } = stage.records;
  const commit = store.commit.bind(store);
  const released = deferred();
  store.commit = async (operations) => {
    if (what === 'requests') await released.promise;
    await commit(operations);
    await released.promise;
  };
  return released.resolve;
}

describe('a spare takes the place of a bookie', () => {
  type Scripted = Stage['bookies'][number];
  test.each<[string, (stage: Stage, bookie: Scripted) => unknown]>([
    ['that is dead', (_, bookie) => bookie.refuse()],
    ['that is frozen', (_, bookie) => bookie.hold()],
    ['that is suspect', (_, bookie) => bookie.refuse(['add'], 'SUSPECT')],
    ['that was wiped', (_, bookie) => bookie.refuse([], 'WRONG_INCARNATION')],
    ['that refuses as full', (_, bookie) => bookie.refuse(['add'], 'FULL')],
    ['that is listed as full', (stage, bookie) => stage.directory.list(bookie, { readOnly: 'full' })],
    ['that is draining', (stage, bookie) => stage.directory.list(bookie, { readOnly: 'draining' })],
  ])('%s, and an entry that needs all three is confirmed', (_, afflict) =>
    story(async (stage) => {
      const { writer, ledgerId, a, b, c } = await stage.create('3/3/3');
      const spare = await stage.startBookie();
      await appendAll(writer, ['0']);
      afflict(stage, b);
      await appendAll(writer, ['1', '2']);
      expect(await stage.fragmentsOf(ledgerId)).toEqual([
        [0, a.name, b.name, c.name],
        [1, a.name, spare.name, c.name],
      ]);
      expect(await stage.heldBy(spare, ledgerId, 2)).toEqual([1, 2]);
      expect(await stage.recover(ledgerId)).toEqual(['0', '1', '2']);
    }),
  );

  test('that answers, but falls further and further behind', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create();
      await stage.startBookie();
      const releases = Array.from({ length: 200 }, (_, entryId) => a.hold(['add'], entryId));
      for (let entryId = 0; entryId < 200; entryId++) {
        await writer.append(X);
        if (entryId % 4 === 0) releases[entryId / 4]?.();
        await stage.wait(10);
      }
      expect((await stage.fragmentsOf(ledgerId)).map((names) => names.includes(a.name))).toEqual([
        true,
        false,
      ]);
    }));

  test('but not for a brief fault, nor for a pause of the writer itself', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create();
      await stage.startBookie();
      const mend = a.refuse();
      await writer.append(X);
      await stage.wait(300);
      mend();
      await stage.wait(3000);
      const append = writer.append(X);
      stage.process.pause();
      await stage.wait(5000);
      stage.process.resume();
      await append;
      await stage.wait(3000);
      expect(await stage.fragmentsOf(ledgerId)).toHaveLength(1);
    }));
});

describe('L8', () => {
  test('a change starts at the first unconfirmed entry, and forgets the acknowledgements of the leaver', () =>
    story(async (stage) => {
      const { writer, ledgerId, a, b, c } = await stage.create();
      const spare = await stage.startBookie();
      await writer.append(X);
      const deliverToB = b.hold(['add']);
      c.hold(['add']);
      const deliverToSpare = spare.hold(['add']);
      const append = watch(writer.append(X));
      await stage.wait();
      stage.directory.list(a, { readOnly: 'draining' });
      await stage.wait();
      deliverToB();
      await stage.wait();
      expect([append.state, (await stage.fragmentsOf(ledgerId))[1]?.[0]]).toEqual(['waiting', 1]);

      deliverToSpare();
      await stage.wait();
      expect(append.state).toBe(1);
    }));

  test.each(['requests', 'replies'] as const)(
    'while metadata %s are held up, only the bookies of both ensembles count',
    (what) =>
      story(async (stage) => {
        const { writer, a, b } = await stage.create();
        const spare = await stage.startBookie();
        const release = holdCommits(stage, what);
        const deliverToA = a.hold(['add']);
        b.hold(['add'], 1);
        const appends = [watch(writer.append(X)), watch(writer.append(X))];
        stage.directory.list(a, { readOnly: 'draining' });
        deliverToA();
        await stage.wait(20_000);
        expect([...appends.map(({ state }) => state), spare.asked('add')]).toEqual([0, 'waiting', []]);

        release();
        await stage.wait(200);
        expect(appends[1]?.state).toBe(1);
      }),
  );

  test('a change that loses to a recovery fences the writer', () =>
    story(async (stage) => {
      const { writer, ledgerId, a } = await stage.create('1/1/1');
      await stage.startBookie();
      await writer.append(X);
      const release = holdCommits(stage, 'requests');
      stage.directory.list(a, { readOnly: 'draining' });
      const append = watch(writer.append(X));
      const { end } = await stage.otherClient().recover(ledgerId);
      release();
      await stage.wait();
      expect([end?.lastEntryId, append.state]).toEqual([0, 'LEDGER_FENCED, unknown']);
    }));
});

test('no change begins while the metadata is away, so a bookie that returns is of use at once', () =>
  story(async (stage) => {
    const { writer, a } = await stage.create('2/2/2');
    await stage.startBookie();
    stage.metadata.setAvailable(false);
    const mend = a.refuse();
    const append = watch(writer.append(X));
    await stage.wait(5000);
    mend();
    await stage.wait(500);
    expect(append.state).toBe(0);
  }));

test.each([1, 2, 3])(
  'changes and the close go round the edits of repair, with replies lost (seed %i)',
  (seed) =>
    story(async (stage) => {
      const { writer, ledgerId, ensemble } = await stage.create();
      await stage.startBookies(6);
      const edit = async (label: string): Promise<void> => {
        const { value, version } = await loadLedger(stage.records, ledgerId);
        await stage.records.commit([
          change.put(ledgerRecord, ledgerPath(ledgerId), { ...value, label }, version),
        ]);
      };
      stage.metadata.faults = { lostReplyRate: 0.4, staleReadRate: 0.5 };
      for (const bookie of ensemble) {
        await edit('edited');
        stage.directory.list(bookie, { readOnly: 'draining' });
        await appendAll(writer, ['x']);
        await stage.wait(3000);
        stage.directory.list(bookie);
      }
      await edit('edited last');
      await writer.close();
      const { value } = await loadLedger(stage.records, ledgerId);
      expect([value.state, value.label, value.fragments.length]).toEqual(['closed', 'edited last', 4]);
      expect(await textsOf(writer.reader)).toEqual(['x', 'x', 'x']);
    }, seed),
);

test('a ledger has a bounded number of fragments, and then asks to be rolled', () =>
  story(async (stage) => {
    let rolls = 0;
    const { writer, ledgerId } = await stage.create('1/1/1', { rollWanted: () => rolls++ });
    await stage.startBookie();
    for (let round = 0; round < MAX_FRAGMENTS + 4; round++) {
      const [, name = ''] = (await stage.fragmentsOf(ledgerId)).at(-1) ?? [];
      for (const bookie of stage.bookies) {
        stage.directory.list(bookie, { readOnly: bookie.name === name ? 'draining' : undefined });
      }
      await stage.wait(20);
      await writer.append(X);
    }
    await stage.wait(4000);
    expect([(await stage.fragmentsOf(ledgerId)).length, rolls]).toEqual([MAX_FRAGMENTS, 1]);
  }));

describe('with no spare', () => {
  test.each(['refuse', 'hold'] as const)(
    'C6: a bookie that is out is only probed, until it is back (%s)',
    (fault) =>
      story(async (stage) => {
        const { writer, a } = await stage.create();
        const mend = a[fault]();
        await writer.append(X);
        await stage.wait(1500);
        for (let round = 0; round < 20; round++) await appendAll(writer, Array(50).fill('x'));
        expect(a.asked('add').length).toBeLessThan(10);

        mend();
        await stage.wait(500);
        await writer.append(X);
        await stage.wait();
        const entryIds = await appendAll(writer, ['x', 'x', 'x']);
        expect(a.asked('add').slice(-3)).toEqual(entryIds);
      }),
  );

  test('C2: full bookies fail an append that may have been written, and are named', () =>
    story(async (stage) => {
      const { writer, a, b } = await stage.create();
      a.refuse(['add'], 'FULL');
      await writer.append(X);
      b.refuse(['add'], 'FULL');
      const append = writer.append(X);
      const watched = watch(append);
      await stage.wait(2000);
      expect(watched.state).toBe('BOOKIES_FULL, unknown');
      await expect(append).rejects.toThrow(`bookies are full (${a.name}, ${b.name})`);
    }));
});

describe('a recovery that needs a lost bookie for its ack quorum', () => {
  test('writes back to a spare, which the closed ledger names', () =>
    story(async (stage) => {
      const { writer, ledgerId, a, b } = await stage.create('2/2/2');
      const spare = await stage.startBookie();
      await appendAll(writer, ['0', '1']);
      writer.abandon();
      b.refuse();
      expect(await stage.recover(ledgerId)).toEqual(['0', '1']);
      a.refuse();
      expect(await textsOf(await stage.client.open(ledgerId))).toEqual(['0', '1']);
      expect(await stage.heldBy(spare, ledgerId, 1)).toEqual([0, 1]);
    }));

  test('leaves nothing behind on the spare if it never finishes', () =>
    story(async (stage) => {
      const { writer, ledgerId, b } = await stage.create('2/2/2');
      const spare = await stage.startBookie();
      await appendAll(writer, ['0', '1']);
      writer.abandon();
      b.refuse();
      spare.hold(['write back'], 1);
      watch(stage.recover(ledgerId));
      await stage.wait(500);
      await stage.client.delete(ledgerId);
      await stage.wait(1000);
      await expect(stage.heldBy(spare, ledgerId, 0)).rejects.toMatchObject({ code: 'COLLECTED' });
    }));
});

test("a member's next incarnation is noted as a spare, so that deletion finds it when the member has been swapped out", () =>
  story(async (stage) => {
    const { ledgerId } = await stage.create('2/2/2');
    const view = new LedgerView(stage.records, ledgerId, await loadLedger(stage.records, ledgerId));
    const [kept, wiped] = view.ledger.fragments[0].ensemble;
    await noteSpares(stage.records, view, [kept, { ...wiped, incarnation: 2 }]);
    expect(view.ledger.spares).toEqual([wiped.name]);
  }));
