import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { varve } from '../../support/varve.ts';
import { bookiesOf, patiently, SMALL_SEGMENTS, Stage } from './stage.ts';

/** Repair that was not paused would have begun to copy within this. */
const WATCH_MS = 2000;

/** Fills some twenty ledgers, so that they differ in their ensembles. */
const publishArchive = ({ traffic }) => traffic.publish('archive', 600, { bytes: 1000, perSecond: 400 });

/** Two bookies that share a segment with this one, which without them has the only copy. */
async function partnersOf(stage, { name }) {
  const segments = (await stage.ledgers()).filter(({ label }) => label.startsWith('partition'));
  const names = segments.map(bookiesOf).find((ensemble) => ensemble.includes(name));
  return stage.cluster.bookies
    .filter((other) => other.name !== name && names.includes(other.name))
    .slice(0, 2);
}

test('a wiped bookie rejoins under its old name, gets no copy while repair is paused, and after repair two others can go', async () => {
  const stage = await Stage.start({ bookies: 4, broker: SMALL_SEGMENTS });
  const { cluster } = stage;
  const [wiped] = cluster.bookies;
  const repair = async () => (await cluster.status()).repair;
  const order = async (verb) =>
    expect(await varve('repair', verb, '--url', cluster.httpUrl)).toMatchObject({ code: 0, stderr: '' });
  await order('pause');
  await publishArchive(stage);
  const partners = await partnersOf(stage, wiped);

  await wiped.kill();
  wiped.wipe();
  await wiped.start();
  expect(wiped.logs).toContain('rejoins as a new incarnation');
  await patiently(async () => {
    const { waitingLedgers, unexamined, copiedBytes } = await repair();
    return copiedBytes > 0 || (waitingLedgers > 0 && unexamined.length === 0);
  }, 'the loss to be noticed');
  await sleep(WATCH_MS);
  expect(await repair()).toMatchObject({ copiedBytes: 0, idle: false, holdups: [{ obstacle: 'paused' }] });

  await order('resume');
  await stage.repairIsDone();
  expect((await repair()).copiedBytes).toBeGreaterThan(0);
  const { bookies } = await cluster.status();
  expect(bookies).toContainEqual(
    expect.objectContaining({ name: wiped.name, incarnation: 2, state: 'writable' }),
  );
  await stage.expectReadableWithout(partners, 'archive');
});

test('decommission drains a bookie under load, and refuses when too few would be left', async () => {
  const stage = await Stage.start({ bookies: 4, broker: SMALL_SEGMENTS });
  const { cluster, traffic } = stage;
  const [leaver, second, third] = cluster.bookies;
  const decommission = ({ name }) => varve('bookie', 'decommission', name, '--metadata', cluster.metadataUrl);
  await publishArchive(stage);
  const producer = traffic.produce('archive', { perSecond: 50 });
  expect((await stage.ledgers()).flatMap(bookiesOf)).toContain(leaver.name);

  const drained = await decommission(leaver);
  expect(drained).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is decommissioned'),
    stderr: '',
  });
  expect((await stage.ledgers()).flatMap(bookiesOf)).not.toContain(leaver.name);
  await leaver.stop();

  const refused = await decommission(second);
  expect(refused.code).not.toBe(0);
  expect(refused.stderr).toMatch(
    /^varve: cannot decommission .*needs 3 writable bookies, and 2 would be left; add a/,
  );
  expect((await cluster.status()).bookies.map(({ state }) => state)).toEqual([
    'writable',
    'writable',
    'writable',
  ]);

  await producer.publishes(10);
  await producer.stop();
  await cluster.unload('archive');
  await stage.repairIsDone();
  await stage.expectReadableWithout([second, third], 'archive');
});

test('the scrub finds a flipped byte in an entry log, and repair mends it', async () => {
  const stage = await Stage.start({ bookie: { args: ['--scrub-interval', '1s'] } });
  const { cluster, traffic } = stage;
  const [damaged, ...others] = cluster.bookies;
  await traffic.publish('archive', 200, { bytes: 1000 });
  await cluster.unload('archive');
  await stage.repairIsDone();
  await damaged.stop();

  const folder = join(damaged.dataDirectory, 'entries');
  const logs = readdirSync(folder).map((name) => join(folder, name));
  const label = 'archive-producer-1 150 ';
  const path = logs.find((log) => readFileSync(log).includes(label));
  const bytes = readFileSync(path);
  bytes[bytes.indexOf(label) + 500] ^= 0xff;
  writeFileSync(path, bytes);

  await damaged.start();
  await patiently(() => damaged.logs.includes('damaged'), 'the scrub to find it');
  await stage.repairIsDone();
  await stage.expectReadableWithout(others, 'archive');
});
