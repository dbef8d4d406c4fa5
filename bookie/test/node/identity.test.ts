import { change, Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import { SetupError } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { identityPath, listingPath, listingRecord } from '../../src/registry/bookie-records.ts';
import { deletionPath, deletionRecord } from '../../src/registry/deletion-records.ts';
import { atEveryCrashPoint } from './crash-points.ts';
import { entryOf } from './fixtures.ts';
import { NAME, outcomeOf, type Rig, story } from './rig.ts';
import { watchedDisk } from './watched-disk.ts';

async function useAndStop(rig: Rig): Promise<void> {
  await rig.start();
  await rig.add(1, 0);
  await rig.stop();
}

/** The start must fail with one line that matches, and leave every file as it was. */
async function expectRefusal(rig: Rig, start: () => Promise<unknown>, message: RegExp): Promise<void> {
  const snapshot = () => rig.disk.files().map(({ path }) => [path, rig.disk.contents(path).toString('hex')]);
  const before = snapshot();
  const error = await start().catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  expect(String(error)).toMatch(message);
  expect(String(error)).not.toContain('\n');
  expect(snapshot()).toEqual(before);
}

describe('D7: identity', () => {
  test(
    'a bookie with no name picks one and keeps it',
    story(async (rig) => {
      const { id } = await rig.start({ name: undefined, journalDirectory: undefined });
      await rig.stop();
      expect(id).toEqual({ name: expect.stringMatching(/^bookie-[0-9a-f]+$/), incarnation: 1 });
      expect((await rig.start({ name: undefined, journalDirectory: undefined })).id).toEqual(id);
      expect(rig.disk.files().map(({ path }) => path)).toContain('/data/journal/identity.json');
    }),
  );

  test(
    'a wiped bookie takes a new incarnation, and says nothing of what the old one held',
    story(async (rig) => {
      await useAndStop(rig);
      rig.disk.wipe('/data');
      rig.disk.wipe('/journal');
      const bookie = await rig.start();
      expect([bookie.id, bookie.startedWiped]).toEqual([{ name: NAME, incarnation: 2 }, true]);
      const old = { incarnation: 1, ledgerId: 1 };
      const requests = [
        bookie.add({ ...old, entry: entryOf(1, 1), recovery: false }),
        rig.read(1, 0, old),
        bookie.lastConfirmed({ ...old, fence: true }),
        bookie.publishConfirmed({ ...old, lastConfirmed: 0 }),
      ];
      expect(await Promise.all(requests.map(outcomeOf))).toEqual(Array(4).fill('WRONG_INCARNATION'));
    }),
  );

  test(
    'a wiped bookie that may not rejoin refuses to start',
    story(async (rig) => {
      await useAndStop(rig);
      const elsewhere = { dataDirectory: '/new', journalDirectory: undefined, whenWiped: 'refuse' } as const;
      await expectRefusal(rig, () => rig.start(elsewhere), /has none of its data/);
      expect((await rig.start({ whenWiped: 'refuse' })).id.incarnation).toBe(1);
    }),
  );

  test(
    'disks that a later incarnation has replaced are refused',
    story(async (rig) => {
      await useAndStop(rig);
      await rig.start({ dataDirectory: '/new', journalDirectory: undefined });
      await rig.stop();
      await expectRefusal(
        rig,
        () => rig.start(),
        /other disks have become incarnation 2.*check `varve cluster status` for lost entries.*only copy.*empty both/,
      );
    }),
  );

  test(
    'M4: used disks wait for empty metadata to be restored, and found no cluster in it',
    story(async (rig) => {
      await useAndStop(rig);
      const empty = new SimulatedMetadata(rig.simulation);
      const starting = rig.start({}, empty).then(() => 'started');
      expect(await Promise.race([starting, rig.sleep(10_000).then(() => 'waiting')])).toBe('waiting');
      expect(await empty.connect(rig.simulation.machine('onlooker').start()).children('/')).toEqual([]);
    }),
  );

  test("another cluster's metadata is refused, and its deletions ignored", () =>
    story(async (rig) => {
      await useAndStop(rig);
      const foreign = new SimulatedMetadata(rig.simulation);
      await rig.start({ dataDirectory: '/other', journalDirectory: undefined }, foreign);
      await rig.stop();
      const broker = rig.simulation.machine('foreign broker').start();
      const deletion = change.create(deletionRecord, deletionPath(NAME, 1), { ledgerId: 1 });
      await new Records(broker, foreign.connect(broker)).commit([deletion]);
      await expectRefusal(rig, () => rig.start({}, foreign), /belongs to cluster.*point --metadata/);
      await rig.start();
      expect(await rig.verdicts(1, [0])).toEqual(['found']);
    })());

  test(
    'a bookie at a new address is the same bookie',
    story(async (rig) => {
      await (await rig.start()).announce({ address: { host: 'old', port: 1 } });
      await rig.add(1, 0);
      await rig.restartAfter('power cut');
      const address = { host: 'new', port: 2 };
      await rig.bookie.announce({ address });
      await rig.sleep(60_000);
      expect(await rig.listing()).toMatchObject({ address, incarnation: 1 });
      expect([rig.bookie.startedWiped, await rig.verdicts(1, [0])]).toEqual([false, ['found']]);
    }),
  );

  test.each([
    ['/journal', '/data'],
    ['/data', '/journal'],
  ])('with only %s wiped it refuses, since that is how a missing mount looks', (wiped, other) =>
    story(async (rig) => {
      await useAndStop(rig);
      rig.disk.wipe(wiped);
      await expectRefusal(rig, () => rig.start(), /has no identity.*empty both directories/);
      rig.disk.wipe(other);
      expect((await rig.start()).id.incarnation).toBe(2);
    })(),
  );

  test(
    'disks that the metadata has forgotten are refused',
    story(async (rig) => {
      await useAndStop(rig);
      await rig.records.commit([change.delete(identityPath(NAME), 0)]);
      await expectRefusal(rig, () => rig.start(), /which the metadata does not know/);
    }),
  );

  describe('told that a lost disk is replaced', () => {
    const REPLACING = { replaceLostDisk: true };

    test(
      'without its data it is a new incarnation, wherever that start is cut short',
      atEveryCrashPoint({
        async prepare(rig) {
          await useAndStop(rig);
          rig.disk.wipe('/data');
        },
        act: (rig) => rig.start(REPLACING),
        async check(rig) {
          const { id, doubt } = await rig.start(REPLACING);
          expect([id.incarnation, doubt.damageHorizon]).toEqual([2, 0]);
        },
      }),
    );

    test(
      'without its journal it keeps what was flushed, and does not deny having had the rest',
      story(async (rig) => {
        await rig.newLedger();
        await useAndStop(rig);
        await rig.start();
        await rig.add(1, 1);
        rig.process.kill();
        rig.disk.wipe('/journal');
        expect((await rig.start(REPLACING)).id.incarnation).toBe(1);
        expect(await rig.verdicts(1, [0, 1])).toEqual(['found', 'DAMAGED']);
      }),
    );

    test.each(['/data', '/journal'])("without %s, it still leaves another bookie's disk alone", (wiped) =>
      story(async (rig) => {
        await useAndStop(rig);
        rig.disk.wipe(wiped);
        await expectRefusal(rig, () => rig.start({ ...REPLACING, name: 'b2' }), /belongs to bookie b1/);
      })(),
    );
  });

  test.each([
    ['another name', { name: 'b2' }, /belongs to bookie b1, not b2/],
    ['the wrong journal directory', { journalDirectory: '/empty' }, /point --journal-dir/],
    ['the wrong data directory', { dataDirectory: '/empty' }, /point --data-dir/],
    ['swapped directories', { dataDirectory: '/journal', journalDirectory: '/data' }, /not a data directory/],
    ["another bookie's journal", { journalDirectory: '/other/journal' }, /is not the journal that belongs/],
    ['one directory for both', { journalDirectory: '/data' }, /both the data and the journal/],
    ['a journal of one file', { tuning: { journalFileCount: 1 } }, /journalFileCount/],
  ])('%s is refused, and the right start still works', (_, options, message) =>
    story(async (rig) => {
      await rig.start({ name: 'other', dataDirectory: '/other', journalDirectory: undefined });
      await rig.stop();
      await useAndStop(rig);
      await expectRefusal(rig, () => rig.start(options), message);
      await rig.start();
      expect(await rig.verdicts(1, [0])).toEqual(['found']);
    })(),
  );

  test(
    'data with no identity is not taken for an empty disk',
    story(async (rig) => {
      await useAndStop(rig);
      rig.disk.wipe('/journal');
      await rig.tamper((disk) => disk.remove('/data/identity.json'));
      await expectRefusal(rig, () => rig.start(), /holds a bookie's files but no identity/);
    }),
  );

  test(
    'a damaged identity is refused',
    story(async (rig) => {
      await useAndStop(rig);
      rig.disk.flipBit('/data/identity.json', rig.disk.contents('/data/identity.json').indexOf('"b1"') + 2);
      await expectRefusal(rig, () => rig.start({ name: undefined }), /identity.json is damaged/);
    }),
  );

  test(
    'a bookie whose index is gone refuses to start rather than call everything absent',
    story(async (rig) => {
      await useAndStop(rig);
      rig.disk.wipe('/data/index');
      await expectRefusal(rig, () => rig.start(), /index has lost its checkpoint/);
    }),
  );

  test(
    'a first start can be interrupted anywhere',
    atEveryCrashPoint({
      async prepare(rig) {
        await rig.newLedger();
      },
      act: (rig) => rig.start({ whenWiped: 'refuse' }),
      async check(rig) {
        expect((await rig.start({ whenWiped: 'refuse' })).id).toEqual({ name: NAME, incarnation: 1 });
        await rig.add(1, 0);
        await rig.restartAfter('power cut');
        expect(await rig.verdicts(1, [0, 1])).toEqual(['found', 'absent']);
      },
    }),
  );

  test(
    'an identity that a killed start left unsynced is durable before the next start serves',
    story(
      async (rig) => {
        rig.wrapDisk = watchedDisk(async (call, proceed) => {
          const result = await proceed();
          const isLastStep = call.name === 'rename' && rig.disk.tableIn('/data/index').usedBytes > 0;
          if (isLastStep) rig.process.kill();
          return result;
        });
        void rig.start();
        await rig.settle();
        rig.wrapDisk = (disk) => disk;
        await rig.start();
        await rig.add(1, 0);
        await rig.restartAfter('power cut');
        expect(await rig.verdicts(1, [0])).toEqual(['found']);
      },
      { seeds: 8 },
    ),
  );

  test(
    'a start waits out a metadata outage, and then announces its incarnation',
    story(async (rig) => {
      rig.metadata.setAvailable(false);
      rig.simulation.clock.after(30_000, () => rig.metadata.setAvailable(true));
      const listing = { address: { host: 'bookie', port: 3181 }, zone: 'a' };
      await (await rig.start()).announce(listing);
      const found = await rig.records.getLatest(listingRecord, listingPath(NAME));
      expect(found?.value).toEqual({ ...listing, incarnation: 1, freeBytes: expect.any(Number) });
    }),
  );
});

describe('D2: locks', () => {
  test.each([
    ['data', { journalDirectory: '/elsewhere' }, /\/data is in use/],
    ['journal', { dataDirectory: '/elsewhere' }, /\/journal is in use/],
  ])('a second process cannot have the %s directory', (_, options, message) =>
    story(async (rig) => {
      const first = await rig.start();
      await expectRefusal(rig, () => rig.start(options), message);
      await first.close();
      expect((await rig.start()).id).toEqual(first.id);
    })(),
  );
});
