import { change } from '@varve/metadata';
import { invariant, SetupError } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import { readIdentity, writeIdentity } from '../../src/node/identity/identity-file.ts';
import { AGENDA_PATH, agendaRecord } from '../../src/registry/agenda.ts';
import {
  identityPath,
  identityRecord,
  listingPath,
  listingRecord,
} from '../../src/registry/bookie-records.ts';
import { type Cluster, SESSION_MS, story } from './cluster.ts';

/** Starts a second bookie `a`, on the machine `twin`. */
function startTwin(cluster: Cluster) {
  return cluster.start('twin', { name: 'a' });
}

/** Gives `twin` the identity files of `a`, by which a copy of the disks is judged. */
async function copyIdentity(cluster: Cluster) {
  const process = cluster.simulation.machine('twin').start();
  for (const [directory, role] of [
    ['/data', 'data'],
    ['/data/journal', 'journal'],
  ] as const) {
    const identity = await readIdentity(cluster.node('a').process.disk, directory, role);
    invariant(identity, 'a has started');
    const lock = await process.disk.lock(directory);
    await writeIdentity(process.disk, directory, identity);
    await lock.release();
  }
  process.kill();
}

async function expectTwinRefused(cluster: Cluster) {
  const { disk } = cluster.simulation.machine('twin');
  const snapshot = async () => [
    disk.files().map(({ path }) => [path, disk.contents(path).toString('hex')]),
    await cluster.records.getLatest(identityRecord, identityPath('a')),
    await cluster.records.getLatest(listingRecord, listingPath('a')),
    await cluster.records.getLatest(agendaRecord, AGENDA_PATH),
  ];
  await cluster.wait(1000);
  const before = await snapshot();
  const error = await startTwin(cluster).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(SetupError);
  expect(String(error)).toMatch(/^.*bookie a is already running.* a:3182; stop that one.*--name.*$/);
  expect(await snapshot()).toEqual(before);
}

describe('D7: the name of a running bookie', () => {
  test.each(['empty disks', 'a copy of its disks'])('is refused to %s', (disks) =>
    story(async (cluster) => {
      await cluster.start('a');
      const ledgerId = await cluster.write(20, '1/1/1');
      if (disks !== 'empty disks') await copyIdentity(cluster);
      await expectTwinRefused(cluster);
      expect(await cluster.read(ledgerId)).toBe(20);
    }),
  );

  test('is refused when it is decommissioned, and it runs on', () =>
    story(async (cluster) => {
      await cluster.startAll('a', 'b');
      await cluster.decommission('a');
      await expectTwinRefused(cluster);
      expect(cluster.alive).toContain('a');
    }));

  test('is not taken by empty disks while it is listed and silent', () =>
    story(async (cluster) => {
      await cluster.start('a');
      cluster.simulation.network.partition('a', 'twin');
      const starting = startTwin(cluster);
      await cluster.wait(30_000);
      expect((await cluster.records.getLatest(identityRecord, identityPath('a')))?.value.incarnation).toBe(1);
      await cluster.stop('a');
      await starting;
      expect(cluster.bookie('twin').id).toEqual({ name: 'a', incarnation: 2 });
    }));
});

describe('D7: the listing of a killed bookie', () => {
  test.each(['kill', 'wipe'] as const)('does not hold up a start at its address after a %s', (end) =>
    story(async (cluster) => {
      await cluster.start('a');
      cluster[end]('a');
      const killedAtMs = cluster.simulation.clock.monotonic();
      await cluster.start('a');
      expect(cluster.simulation.clock.monotonic() - killedAtMs).toBeLessThan(SESSION_MS / 2);
    }),
  );

  test('is not kept alive by another bookie at its address', () =>
    story(async (cluster) => {
      await cluster.start('a');
      cluster.kill('a');
      await cluster.start('a', { name: 'other', dataDirectory: '/other' });
      expect(await cluster.records.getLatest(listingRecord, listingPath('a'))).toBeDefined();
      await startTwin(cluster);
      expect(cluster.bookie('twin').id.incarnation).toBe(2);
    }));
});

describe('D7: a superseded bookie', () => {
  test('halts when it wakes, and its ledgers go on naming it', () =>
    story(async (cluster) => {
      await cluster.start('a');
      const ledgerId = await cluster.write(20, '1/1/1');
      const before = await cluster.ledger(ledgerId);
      const { process } = cluster.node('a');
      process.pause();
      await startTwin(cluster);
      process.resume();
      await cluster.wait(10_000);
      expect(process.haltCause?.message).toMatch(/incarnation 1 of bookie a.*become incarnation 2/);
      expect([await cluster.ledger(ledgerId), await cluster.holdups()]).toEqual([
        before,
        { 'lost-entries': 1 },
      ]);
    }));

  test('is given no ledgers while it is still listed', () =>
    story(async (cluster) => {
      await cluster.start('a');
      cluster.node('a').process.pause();
      const path = identityPath('a');
      const later = { incarnation: 2, diskId: 'other' };
      await cluster.records.commit([
        change.put(identityRecord, path, later, await cluster.records.latestVersion(path)),
      ]);
      expect(await cluster.directory.running({ fresh: true })).toEqual([]);
      expect(await cluster.records.getLatest(listingRecord, listingPath('a'))).toBeDefined();
    }));
});
