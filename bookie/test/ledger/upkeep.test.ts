import { change } from '@varve/metadata';
import { describe, expect, test } from 'vitest';
import { AGENDA_PATH, agendaRecord, EMPTY_AGENDA } from '../../src/registry/agenda.ts';
import { repairRequestPath } from '../../src/registry/repair-requests.ts';
import { quorumsOf, type Stage, story, watch } from './stage.ts';

const X = Buffer.from('x');

async function isRepairRequested(stage: Stage, ledgerId: number): Promise<boolean> {
  return (await stage.records.latestVersion(repairRequestPath(ledgerId))) !== undefined;
}

async function createWatched(stage: Stage, quorums = '3/3/2') {
  const rolls = { count: 0 };
  return { ...(await stage.create(quorums, { rollWanted: () => rolls.count++ })), rolls };
}

describe('repair', () => {
  test('is not requested when the last copy is just a little late', () =>
    story(async (stage) => {
      const { writer, ledgerId, c } = await stage.create();
      const deliver = c.hold();
      await writer.append(X);
      const closing = writer.close();
      await stage.wait(20);
      deliver();
      await closing;
      expect(await isRepairRequested(stage, ledgerId)).toBe(false);
    }));

  test('is requested by a close that leaves a frozen bookie behind', () =>
    story(async (stage) => {
      const { writer, ledgerId, c } = await stage.create();
      c.hold();
      await writer.append(X);
      const closing = watch(writer.close());
      await stage.wait(100);
      expect([closing.state, await isRepairRequested(stage, ledgerId)]).toEqual([
        { lastEntryId: 0, bytes: 1 },
        true,
      ]);
    }));

  test('is requested while the ledger is open, and again with the close', () =>
    story(async (stage) => {
      const { writer, ledgerId, c } = await stage.create();
      const mend = c.refuse();
      await writer.append(X);
      mend();
      await stage.wait(200);
      await stage.records.commit([change.delete(repairRequestPath(ledgerId), 0)]);
      await writer.close();
      expect(await isRepairRequested(stage, ledgerId)).toBe(true);
    }));

  test.each([
    ['3/3/2', true],
    ['2/1/1', false],
  ])('after recovery at %s: %s', (quorums, expected) =>
    story(async (stage) => {
      const { ledgerId } = await stage.create(quorums);
      await stage.recover(ledgerId);
      expect(await isRepairRequested(stage, ledgerId)).toBe(expected);
    }),
  );
});

describe('a roll is wanted', () => {
  test('L9: when a bookie that missed entries is back, and not while it is away', () =>
    story(async (stage) => {
      const { writer, c, rolls } = await createWatched(stage);
      const mend = c.refuse();
      await writer.append(X);
      await stage.wait(10_000);
      stage.directory.unlist(c);
      await stage.wait(10_000);
      expect(rolls.count).toBe(0);

      mend();
      stage.directory.list(c);
      await stage.wait();
      expect(rolls.count).toBe(1);
    }));

  test('seconds apart, however busy the writer', () =>
    story(async (stage) => {
      const { writer, c, rolls } = await createWatched(stage);
      const mend = c.refuse();
      await writer.append(X);
      mend();
      for (let count = 0; count < 100; count++) await writer.append(X).then(() => stage.wait(100));
      expect(rolls.count).toBe(3);
    }));

  test('by an idle writer whose bookie is gone, but not for a lost session', () =>
    story(async (stage) => {
      await stage.startBookies(4);
      const { a, b, rolls } = await createWatched(stage);
      stage.directory.unlist(a);
      await stage.wait(5000);
      stage.directory.list(a);
      await stage.wait(5000);
      expect(rolls.count).toBe(0);

      b.refuse();
      stage.directory.unlist(b);
      await stage.wait();
      expect(rolls.count).toBe(1);
    }));

  test('when a bookie is suspect for this ledger, and would do for the next', () =>
    story(async (stage) => {
      const { writer, a, rolls } = await createWatched(stage);
      a.refuse(['add'], 'SUSPECT');
      await writer.append(X);
      await stage.wait(4000);
      expect(rolls.count).toBe(1);
    }));

  test('not for a draining bookie that no new ledger could do without', () =>
    story(async (stage) => {
      const { a, rolls } = await createWatched(stage);
      stage.directory.list(a, { readOnly: 'draining' });
      await stage.wait(10_000);
      expect(rolls.count).toBe(0);
    }));

  test('by every writer, when a zone returns', () =>
    story(async (stage) => {
      for (const zone of 'aaaabbbb') await stage.startBookie(zone);
      const ledgers = [];
      while (ledgers.length < 10) ledgers.push(await createWatched(stage));
      await stage.startBookie('c');
      await stage.wait(4000);
      expect(ledgers.map(({ rolls }) => rolls.count)).toEqual(Array(10).fill(1));
    }));

  test('by a lone writer for every bookie that joins', () =>
    story(async (stage) => {
      await stage.startBookies(3);
      const { rolls } = await createWatched(stage, '1/1/1');
      for (let joined = 1; joined <= 5; joined++) {
        await stage.startBookie();
        await stage.wait(4000);
        expect(rolls.count).toBe(joined);
      }
    }));

  test('for a zone that returned while the ensemble was changing', () =>
    story(async (stage) => {
      for (const zone of 'aabb') await stage.startBookie(zone);
      const returner = await stage.startBookie('c');
      stage.directory.unlist(returner);
      const { a, rolls } = await createWatched(stage);
      await stage.wait(4000);
      stage.directory.list(a, { readOnly: 'draining' });
      stage.directory.list(returner);
      await stage.wait(4000);
      expect(rolls.count).toBe(1);
    }));

  test('by a fair share of the writers when a bookie joins, whose next ledgers use it', () =>
    story(async (stage) => {
      await stage.startBookies(3);
      const ledgers = [];
      while (ledgers.length < 100) ledgers.push(await createWatched(stage, '1/1/1'));
      const newcomer = await stage.startBookie();
      await stage.wait(4000);
      const movers = ledgers.filter(({ rolls }) => rolls.count > 0);
      expect(movers.length).toBeGreaterThan(12);
      expect(movers.length).toBeLessThan(38);
      for (const _ of movers) {
        const { ledgerId } = await stage.client.create({ quorums: quorumsOf('1/1/1') });
        expect(await stage.fragmentsOf(ledgerId)).toEqual([[0, newcomer.name]]);
      }
    }));
});

describe('a bookie that joins is written to', () => {
  /** With so many others, chance alone would seldom pick it. */
  async function joinCrowd(stage: Stage) {
    await stage.startBookies(30);
    const { writer, rolls } = await createWatched(stage, '1/1/1');
    return { writer, rolls, newcomer: await stage.startBookie() };
  }

  test('when the ledger is rolled for another reason before its writer asks', () =>
    story(async (stage) => {
      const { writer, rolls, newcomer } = await joinCrowd(stage);
      await writer.close();
      const next = await stage.create('1/1/1');
      expect([rolls.count, next.a.name]).toEqual([0, newcomer.name]);
    }));

  test("when the next ledger's first commit loses a race", () =>
    story(async (stage) => {
      await stage.records.commit([change.create(agendaRecord, AGENDA_PATH, EMPTY_AGENDA)]);
      const { newcomer } = await joinCrowd(stage);
      let commits = 0;
      const alongWith = () => (commits++ === 0 ? [change.check(AGENDA_PATH, 99)] : []);
      const next = await stage.create('1/1/1', { alongWith });
      expect([commits, next.a.name]).toEqual([2, newcomer.name]);
    }));

  test('when it is failing just as the next ledger is placed', () =>
    story(async (stage) => {
      const { writer, newcomer } = await joinCrowd(stage);
      await writer.close();
      const mend = newcomer.refuse();
      stage.directory.health.failed({ name: newcomer.name, incarnation: 1 });
      const second = await createWatched(stage, '1/1/1');
      await stage.wait(4000);
      expect([second.rolls.count, second.a === newcomer]).toEqual([0, false]);

      mend();
      stage.directory.list(newcomer);
      await stage.wait();
      expect(second.rolls.count).toBe(1);
      expect((await stage.create('1/1/1')).a.name).toBe(newcomer.name);
    }));
});
