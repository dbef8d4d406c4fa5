import { change, Records } from '@varve/metadata';
import { KiB } from '@varve/runtime';
import { describe, expect, test, vi } from 'vitest';
import { cancelDecommission } from '../../src/control/index.ts';
import { ledgerPath, ledgerRecord, loadLedger } from '../../src/index.ts';
import { IDENTITIES_PATH } from '../../src/registry/bookie-records.ts';
import { entryOf } from '../node/fixtures.ts';
import { type Cluster, quorumsOf, story } from './cluster.ts';

const namesIn = async (cluster: Cluster) => (await cluster.status()).bookies.map(({ name }) => name);
const stateOf = async (cluster: Cluster, name: string) =>
  (await cluster.status()).bookies.find((bookie) => bookie.name === name)?.state;

async function expectGone(cluster: Cluster, name: string, ledgerIds: readonly number[]) {
  for (const ledgerId of ledgerIds) expect(await cluster.named(ledgerId)).not.toContain(name);
  await cluster.stop(name);
  expect(await cluster.missingCopies()).toEqual([]);
  expect(await namesIn(cluster)).not.toContain(name);
}

describe('a decommission', () => {
  test('drains a bookie, open ledgers and sole copies included, and shows its progress', () =>
    story(async (cluster) => {
      await cluster.start('a');
      const ledgerIds = await cluster.writeMany(1, '1/1/1');
      await cluster.startAll('b', 'c');
      ledgerIds.push(...(await cluster.writeMany(4)));
      const writer = await cluster.client.create();
      await cluster.append(writer, 5);
      await cluster.start('d');

      const progress: number[] = [];
      await cluster.decommission('a', { progress: (left) => void progress.push(left) });
      expect(progress[0]).toBeGreaterThan(0);
      await cluster.append(writer, 5);
      await writer.close();
      await cluster.settle();
      await expectGone(cluster, 'a', [...ledgerIds, writer.ledgerId]);
    }));

  test('of a dead bookie needs no grace, and leaves no trace of it', () =>
    story(async (cluster) => {
      cluster.repair.graceMs = 1e9;
      await cluster.startAll('a', 'b', 'c');
      const [deleted = 0, ...kept] = await cluster.writeMany(4);
      await cluster.start('d');
      cluster.kill('a');
      await cluster.client.delete(deleted);
      await cluster.decommission('a');
      for (const ledgerId of kept) expect(await cluster.named(ledgerId)).toEqual(['b', 'c', 'd']);
      expect(await cluster.recordsFor('a')).toBe(0);
      await cluster.expectRepaired();

      await cluster.stop('b');
      for (let i = 0; i < 8; i++)
        expect(await cluster.named(await cluster.write(1))).toEqual(['b', 'c', 'd']);
    }));

  test('outlives its command and every bookie, and can be run again', () =>
    story(async (cluster) => {
      cluster.repair.bytesPerSecond = KiB;
      await cluster.startAll('a', 'b', 'c');
      const ledgerIds = await cluster.writeMany(4);
      await cluster.start('d');
      const command = cluster.simulation.machine('operator').start();
      void cluster.decommission('a', {}, command);
      await cluster.wait(1000);
      command.kill();
      for (const name of cluster.alive) cluster.kill(name);
      await cluster.startAll('a', 'b', 'c', 'd');
      expect(await stateOf(cluster, 'a')).toBe('draining');
      await cluster.settle();
      for (const ledgerId of ledgerIds) expect(await cluster.named(ledgerId)).toEqual(['b', 'c', 'd']);

      await cluster.decommission('a');
      await cluster.decommission('a');
      await expectGone(cluster, 'a', ledgerIds);
    }));

  test('can be cancelled until it is over', () =>
    story(async (cluster) => {
      cluster.repair.bytesPerSecond = KiB;
      await cluster.startAll('a', 'b', 'c');
      await cluster.writeMany(2);
      await cluster.start('d');
      const interrupted = cluster.decommission('a').catch((error) => error.code);
      await cluster.wait(1000);
      await cancelDecommission(cluster.records, 'a');
      expect(await interrupted).toBe('NOT_DRAINING');
      await cluster.expectRepaired();
      expect(await stateOf(cluster, 'a')).toBe('writable');

      await cluster.decommission('d');
      await expect(cancelDecommission(cluster.records, 'd')).rejects.toThrow('already decommissioned');
    }));

  test('finds a ledger that is created while it drains, and keeps later ones from leaving anything', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c');
      const [first = 0] = await cluster.writeMany(1, '3/3/3');
      const placedEarlier = { ...(await cluster.ledger(first)), end: { lastEntryId: -1, bytes: 0 } };
      await cluster.start('d');
      let late: Promise<void> | undefined;
      const progress = () => {
        late ??= cluster
          .settle()
          .then(() => cluster.records.commit([change.create(ledgerRecord, ledgerPath(500), placedEarlier)]));
        return late;
      };
      await cluster.decommission('a', { progress });
      expect(await cluster.named(500)).toEqual(['b', 'c', 'd']);

      const add = { incarnation: 1, entry: entryOf(501, 0), recovery: false };
      await expect(cluster.directory.service('a').add(add)).rejects.toThrow('decommissioned');
    }));

  /** A client whose next commit to a ledger's record waits for the whole decommission of `name`. */
  function lateClient(cluster: Cluster, name: string) {
    const records = new Records(cluster.process, cluster.metadata.connect(cluster.process));
    const commit = records.store.commit.bind(records.store);
    let decommission: Promise<void> | undefined;
    records.store.commit = async (operations) => {
      const namesIt = ({ path, value }) =>
        path.startsWith('/ledgers/') && value?.includes(`"name":"${name}"`);
      if (operations.some(namesIt)) decommission ??= cluster.decommission(name);
      await decommission;
      return commit(operations);
    };
    return cluster.client.through(records);
  }

  test('keeps its bookie out of a ledger that was placed before it and committed after', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b');
      const client = lateClient(cluster, 'a');
      await expect(client.create({ quorums: quorumsOf('2/2/1') })).rejects.toMatchObject({
        code: 'NOT_ENOUGH_BOOKIES',
      });
    }));

  test('keeps its bookie out of an ensemble change that is as late', () =>
    story(async (cluster) => {
      await cluster.startAll('a');
      const writer = await lateClient(cluster, 'b').create({ quorums: quorumsOf('1/1/1') });
      await cluster.start('b');
      await cluster.stop('a');
      await expect(cluster.append(writer, 1)).rejects.toMatchObject({ code: 'LEDGER_FENCED' });
      expect(await cluster.named(writer.ledgerId)).toEqual(['a']);
    }));

  test('leaves no deletion record for a bookie that a recovery once used as a spare', () =>
    story(async (cluster) => {
      await cluster.startAll('a');
      const ledgerId = await cluster.write(1, '1/1/1');
      await cluster.start('b');
      const { value, version } = await loadLedger(cluster.records, ledgerId);
      const withSpare = { ...value, spares: ['b'] };
      await cluster.records.commit([change.put(ledgerRecord, ledgerPath(ledgerId), withSpare, version)]);
      await cluster.decommission('b');
      await cluster.stop('b');
      await cluster.client.delete(ledgerId);
      expect(await cluster.recordsFor('b')).toBe(0);
    }));
});

describe('a decommission is refused', () => {
  test('for a name that is not known', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b');
      await expect(cluster.decommission('z')).rejects.toThrow('there is no bookie z; the bookies are a, b');
      await expect(cancelDecommission(cluster.records, 'z')).rejects.toThrow('there is no bookie z');
    }));

  test('when too few would be left, not counting dead and full ones', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c');
      await cluster.write();
      await cluster.start('d');
      cluster.kill('d');
      cluster.simulation.machine('e').disk.capacityBytes = 2 ** 30;
      await cluster.start('e', { minFreeBytes: 2 ** 31 });
      await expect(cluster.decommission('a')).rejects.toThrow(
        'ledger 1 needs 3 writable bookies, and 2 would be left (d is down, e is full)',
      );
      expect(await stateOf(cluster, 'a')).toBe('writable');
    }));

  test.each([1, 2, 3])('for one of two at once, when only one can go (seed %i)', (seed) =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c');
      await cluster.writeMany(2);
      await cluster.start('d');
      const outcomes = await Promise.all(
        ['a', 'd'].map((name) => cluster.decommission(name).catch((error) => error.code)),
      );
      expect(outcomes.sort()).toEqual(['TOO_FEW_BOOKIES', undefined]);
    }, seed),
  );
});

test('a decommission moves a ledger back to a bookie that once dropped it', () =>
  story(async (cluster) => {
    await cluster.startAll('a', 'b', 'c');
    const ledgerId = await cluster.write();
    await cluster.start('d');
    await cluster.stop('a');
    await cluster.settle();
    await cluster.start('a');
    await cluster.expectNoLeaks();
    await cluster.decommission('b');
    await expectGone(cluster, 'b', [ledgerId]);
  }));

describe('a decommissioned name', () => {
  test.each([
    ['its old disks', 1],
    ['empty disks', 2],
  ])('rejoins on %s, as five go to three and then to four', (disks, incarnation) =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c', 'd', 'e');
      const [deleted = 0, ...kept] = await cluster.writeMany(8, '3/3/3');
      await cluster.decommission('e');
      await cluster.stop('e');
      cluster.kill('d');
      await cluster.decommission('d');
      await cluster.client.delete(deleted);

      if (disks === 'empty disks') cluster.wipe('d');
      await cluster.start('d');
      expect((await cluster.status()).bookies.at(-1)).toMatchObject({
        name: 'd',
        incarnation,
        state: 'writable',
      });
      await cluster.expectRepaired();
      await cluster.expectNoLeaks();
      expect(await cluster.held('d')).toEqual([]);
      for (const ledgerId of [...kept, await cluster.write(20, '4/4/4')])
        expect(await cluster.read(ledgerId)).toBe(20);
    }),
  );

  test('starts retired if that happens between its first reads of the agenda and of the identities', () =>
    story(async (cluster) => {
      // No other bookie runs, which would put the newcomer in the agenda first.
      await cluster.start('a');
      await cluster.stop('a');
      const starting = cluster.start('b');
      const { records } = cluster.node('b');
      const children = records.children.bind(records);
      const reading = vi.spyOn(records, 'children').mockImplementation(async (path) => {
        if (path === IDENTITIES_PATH) {
          reading.mockRestore();
          await cluster.decommission('b');
          await records.sync();
        }
        return children(path);
      });
      await starting;
      expect(await namesIn(cluster)).toEqual(['a']);

      await cluster.stop('b');
      await cluster.start('b');
      expect(await stateOf(cluster, 'b')).toBe('writable');
    }));

  test('rejoins if its decommission ends while it is starting', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b');
      await cluster.stop('b');
      // Each disk operation of the start takes longer than the whole decommission.
      const { disk } = cluster.simulation.machine('b');
      disk.extraLatencyMs = 1000;
      const locks = () => disk.lockedDirectories.size;
      const starting = cluster.start('b');
      await cluster.until('the look for a retirement', async () => locks() > 0);
      await cluster.until('the end of that look', async () => locks() === 0);
      await cluster.until('the opening', async () => locks() > 0);
      await cluster.decommission('b');
      disk.extraLatencyMs = 0;
      await starting;
      expect(await stateOf(cluster, 'b')).toBe('writable');
    }));
});
