import { change, clusterIdOf } from '@varve/metadata';
import { KiB, within } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { BOOKIE_CONTROL } from '../../src/control/index.ts';
import { repairRequestPath } from '../../src/registry/repair-requests.ts';
import { type Cluster, GRACE_MS, payloadOf, SESSION_MS, story } from './cluster.ts';

/** Flips a bit of an entry's payload, in every file under `folder` that has it. */
function damage(cluster: Cluster, name: string, folder: string, ledgerId: number, entryId: number) {
  const { disk } = cluster.simulation.machine(name);
  const files = disk.files().filter(({ path }) => path.startsWith(`/data/${folder}/`));
  const places = files.map(({ path }) => ({
    path,
    at: disk.contents(path).indexOf(payloadOf(ledgerId, entryId)),
  }));
  const found = places.filter(({ at }) => at >= 0);
  expect(found).not.toEqual([]);
  for (const { path, at } of found) disk.flipBit(path, at);
}

describe('missed writes', () => {
  test('are filled in when the bookie returns, and until then status says why not', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c');
      await cluster.stop('c');
      const ledgerId = await cluster.write();
      await cluster.wait(2000);
      expect(await cluster.holdups()).toEqual({ 'bookie-away': 1 });
      await cluster.wait(2 * GRACE_MS);
      expect(await cluster.holdups()).toEqual({ 'no-spare': 1 });

      await cluster.start('c');
      await cluster.expectRepaired();
      expect((await cluster.status()).repair.copiedBytes).toBe(20 * 138);
      expect(await cluster.named(ledgerId)).toEqual(['a', 'b', 'c']);
    }));

  test('that nobody reported are found by the audit', () =>
    story(async (cluster) => {
      cluster.repair.auditIntervalMs = 60_000;
      await cluster.startAll('a', 'b', 'c');
      await cluster.stop('c');
      const path = repairRequestPath(await cluster.write());
      await cluster.records.commit([change.delete(path, (await cluster.records.latestVersion(path)) ?? 0)]);
      await cluster.start('c');
      await cluster.wait(30_000);
      expect(await cluster.missingCopies()).toHaveLength(20);
      await cluster.wait(35_000);
      expect(await cluster.missingCopies()).toEqual([]);
    }));

  test('are filled in over many windows of ids', () =>
    story(async (cluster) => {
      for (const name of ['a', 'b']) await cluster.start(name, { tuning: {} });
      const ledgerId = await cluster.write(17_000, '2/2/2', 1);
      cluster.wipe('a');
      await cluster.start('a');
      await cluster.settle();
      await cluster.stop('b');
      expect(await cluster.read(ledgerId)).toBe(17_000);
    }));
});

describe('a bookie that is away', () => {
  test('keeps its ledgers for the grace period, and then loses them', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c');
      const ledgerIds = await cluster.writeMany(3);
      await cluster.start('d');
      cluster.kill('a');
      await cluster.wait(GRACE_MS - 1000);
      expect((await cluster.status()).repair).toMatchObject({ idle: false, awaited: ['a'], copiedBytes: 0 });
      await cluster.expectRepaired();
      for (const ledgerId of ledgerIds) expect(await cluster.named(ledgerId)).toEqual(['b', 'c', 'd']);

      await cluster.start('a');
      await cluster.expectNoLeaks();
      expect(await cluster.held('a')).toEqual([]);
    }));

  test('for a rolling restart causes no copying', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c', 'd');
      await cluster.writeMany(6);
      for (const name of ['a', 'b', 'c', 'd', 'a']) {
        await cluster.stop(name);
        await cluster.wait(0.8 * GRACE_MS);
        expect((await cluster.status()).repair.copiedBytes).toBe(0);
        await cluster.start(name);
      }
    }));

  test('is not charged for the time that metadata was away', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c', 'd');
      await cluster.writeMany(6);
      await cluster.stop('a');
      await cluster.wait(GRACE_MS / 2);
      for (let outage = 0; outage < 5; outage++) {
        cluster.metadata.setAvailable(false);
        await cluster.wait(GRACE_MS);
        cluster.metadata.setAvailable(true);
        await cluster.wait(GRACE_MS / 16);
      }
      expect((await cluster.status()).repair).toMatchObject({ awaited: ['a'], copiedBytes: 0 });
    }));

  test('is not charged for the time that those who watch it were paused', () =>
    story(async (cluster) => {
      cluster.repair.graceMs = 1000;
      await cluster.startAll('a', 'b');
      await cluster.stop('a');
      await cluster.wait(100);
      cluster.node('b').process.pause();
      await cluster.wait(SESSION_MS * 0.6);
      cluster.node('b').process.resume();
      await cluster.wait(100);
      expect((await cluster.status()).repair.awaited).toEqual(['a']);
    }));
});

describe('a wiped bookie', () => {
  test.each([1, 2, 3])('is repaired with no grace, after which any two others can stop (seed %i)', (seed) =>
    story(async (cluster) => {
      cluster.repair.graceMs = 1e9;
      await cluster.startAll('a', 'b', 'c', 'd');
      const ledgerIds = await cluster.writeMany(8);
      cluster.wipe('a');
      await cluster.start('a');
      await cluster.expectRepaired();
      await cluster.stop('b');
      await cluster.stop('c');
      for (const ledgerId of ledgerIds) expect(await cluster.read(ledgerId)).toBe(20);
    }, seed),
  );

  test('is its own successor when there is no other', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c');
      const ledgerId = await cluster.write();
      cluster.wipe('a');
      await cluster.start('a');
      await cluster.expectRepaired();
      expect((await cluster.ledger(ledgerId)).fragments[0].ensemble).toContainEqual({
        name: 'a',
        incarnation: 2,
      });
      await cluster.expectNoLeaks();
    }));

  test('of a striped ledger gets its own stripes, and no others', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c', 'd', 'e');
      await cluster.write(50, '5/2/2');
      cluster.wipe('c');
      await cluster.start('c');
      await cluster.expectRepaired();
      expect((await cluster.status()).repair.copiedBytes).toBe(20 * 138);
    }));
});

describe('damage', () => {
  async function damaged(cluster: Cluster, scrubIntervalMs: number) {
    await cluster.start('a', { tuning: { journalFileBytes: 64 * KiB, scrubIntervalMs } });
    await cluster.startAll('b', 'c');
    const [ledgerId = 0] = await cluster.writeMany(1);
    await cluster.stop('a');
    damage(cluster, 'a', 'entries', ledgerId, 7);
    await cluster.start('a');
    return ledgerId;
  }

  test('that the scrub finds is mended', () =>
    story(async (cluster) => {
      await damaged(cluster, 10_000);
      await cluster.wait(30_000);
      expect(await cluster.missingCopies()).toEqual([]);
      expect((await cluster.status()).repair.copiedBytes).toBe(138);
    }));

  test('that a read meets is mended', () =>
    story(async (cluster) => {
      const ledgerId = await damaged(cluster, 1e12);
      expect(await cluster.missingCopies()).toEqual([`${ledgerId}:7@a`]);
      await cluster.expectRepaired();
    }));

  test('to the journal has every ledger that it may have touched examined', () =>
    story(async (cluster) => {
      await cluster.start('a', { tuning: { journalFileBytes: 256 * KiB, checkpointIntervalMs: 1e9 } });
      await cluster.startAll('b', 'c');
      const [ledgerId = 0] = await cluster.writeMany(2, '3/3/3');
      cluster.kill('a');
      damage(cluster, 'a', 'journal', ledgerId, 7);
      await cluster.start('a');
      await cluster.expectRepaired();
      expect((await cluster.status()).repair.copiedBytes).toBeGreaterThan(0);
    }));
});

describe('zones', () => {
  test('get their copies back when they return, at no cost if they kept them', () =>
    story(async (cluster) => {
      for (const name of ['x1', 'y1', 'z1']) await cluster.start(name, { zone: name[0] });
      const [before = 0] = await cluster.writeMany(1);
      await cluster.start('x2', { zone: 'x' });
      await cluster.stop('z1');
      const [during = 0] = await cluster.writeMany(1);
      expect(await cluster.named(before)).toEqual(['x1', 'x2', 'y1']);

      await cluster.start('z1');
      await cluster.expectRepaired();
      for (const ledgerId of [before, during])
        expect((await cluster.named(ledgerId)).slice(1)).toEqual(['y1', 'z1']);
      expect((await cluster.status()).repair.copiedBytes).toBe(2 * 20 * 138);
      await cluster.expectNoLeaks();
    }));

  test('get a copy of a ledger whose writer passed them over, though no bookie left or joined', () =>
    story(async (cluster) => {
      for (const name of ['x1', 'x2', 'y1', 'z1']) await cluster.start(name, { zone: name[0] });
      await cluster.settle();
      cluster.simulation.network.partition('client', 'z1');
      cluster.directory.health.failed(cluster.bookie('z1').id);
      const writer = await cluster.client.create();
      await cluster.append(writer, 20);
      expect(await cluster.named(writer.ledgerId)).toEqual(['x1', 'x2', 'y1']);

      await writer.close();
      cluster.simulation.network.heal();
      await cluster.expectRepaired();
      expect((await cluster.named(writer.ledgerId)).slice(1)).toEqual(['y1', 'z1']);
    }));

  test('get their copies though the other bookies cannot reach them at first', () =>
    story(async (cluster) => {
      const others = ['x1', 'x2', 'y1'];
      for (const name of others) await cluster.start(name, { zone: name[0] });
      const ledgerIds = await cluster.writeMany(8);
      for (const name of others) cluster.simulation.network.partition(name, 'z1');
      await cluster.start('z1', { zone: 'z' });
      await cluster.wait(60_000);

      cluster.simulation.network.heal();
      await cluster.expectRepaired();
      for (const ledgerId of ledgerIds)
        expect((await cluster.named(ledgerId)).slice(1)).toEqual(['y1', 'z1']);
    }));
});

describe('the control service', () => {
  test('lists ledgers and entries, and takes a request for repair', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b', 'c');
      const ledgerIds = await cluster.writeMany(3);
      const control = cluster.rpc.connect({ host: 'a', port: 3182 }, BOOKIE_CONTROL);
      expect(await control.call('ListLedgers', { firstLedgerId: 2, limit: 5 }, 1000)).toEqual({
        ledgerIds: ledgerIds.slice(1),
      });
      const range = { bookie: cluster.bookie('a').id, ledgerId: 1, firstEntryId: 5, lastEntryId: 99 };
      const clusterId = await clusterIdOf(cluster.records, cluster.process.random);
      expect(await control.call('ListEntries', { ...range, clusterId }, 1000)).toEqual({
        collected: false,
        runs: [{ first: 5, last: 19 }],
        through: 99,
      });
      await expect(control.call('ListEntries', { ...range, clusterId: 'other' }, 1000)).rejects.toThrow(
        'for another',
      );
      await expect(control.call('Repair', { ledgerId: 99 }, 1000)).rejects.toThrow(
        'ledger 99 does not exist',
      );

      await cluster.stop('c');
      await control.call('Repair', { ledgerId: 1 }, 1000);
      expect((await cluster.status()).repair.waitingLedgers).toBe(1);
    }));

  test('shows in status what each bookie is doing, though one is frozen', () =>
    story(async (cluster) => {
      await cluster.start('a', { zone: 'x' });
      await cluster.start('b', { zone: 'y' });
      cluster.node('b').process.pause();
      const { bookies, repair } = await cluster.status();
      expect(bookies).toMatchObject([
        { name: 'a', incarnation: 1, zone: 'x', state: 'writable', usedBytes: expect.any(Number) },
        { name: 'b', zone: 'y', address: { host: 'b', port: 3181 }, state: 'down', usedBytes: undefined },
      ]);
      expect(repair).toMatchObject({ idle: false, awaited: ['b'] });
    }));
});

test('a bookie stops while metadata is away, in the middle of repair', () =>
  story(async (cluster) => {
    await cluster.startAll('a', 'b', 'c');
    await cluster.stop('c');
    await cluster.write();
    cluster.metadata.setAvailable(false);
    await cluster.wait(5000);
    const closing = Promise.all(['a', 'b'].map((name) => cluster.node(name).running?.close()));
    expect(await within(cluster.simulation.clock, 1000, closing)).toHaveLength(2);
  }));
