import { expect, test } from 'vitest';
import { repairRequestFolders, requestRepair } from '../../src/registry/repair-requests.ts';
import { LONGEST_HOLD_MS, SURGE_REQUESTS } from '../../src/repair/surge.ts';
import { type Cluster, SESSION_MS, story } from './cluster.ts';

/** Their ledgers do not exist, so each is met as soon as it is looked at. */
function requester(cluster: Cluster) {
  let ledgerId = 1000;
  return (count: number) =>
    Promise.all(Array.from({ length: count }, () => requestRepair(cluster.records, ledgerId++, 'a test')));
}

async function pending({ records }: Cluster) {
  await records.sync();
  return (await Promise.all(repairRequestFolders().map((folder) => records.children(folder)))).flat().length;
}

test('a few requests are served at once, and a surge of them when it has passed', () =>
  story(async (cluster) => {
    await cluster.start('a');
    const request = requester(cluster);
    await request(SURGE_REQUESTS / 10);
    await cluster.wait(1000);
    expect(await pending(cluster)).toBe(0);

    await cluster.wait(5000);
    for (let second = 0; second < 5; second++)
      await Promise.all([request(SURGE_REQUESTS), cluster.wait(1000)]);
    expect(await pending(cluster)).toBeGreaterThan(4 * SURGE_REQUESTS);
    await cluster.until('the surge to be served', async () => (await pending(cluster)) === 0, 20_000);
  }));

test('a surge that does not end holds repair back only so long', () =>
  story(async (cluster) => {
    await cluster.start('a');
    const request = requester(cluster);
    const seconds = LONGEST_HOLD_MS / 1000 + 20;
    for (let second = 0; second < seconds; second++)
      await Promise.all([request(SURGE_REQUESTS), cluster.wait(1000)]);
    expect(await pending(cluster)).toBeLessThan(2 * SURGE_REQUESTS);
  }));

test('surges that follow one another closely count as one', () =>
  story(async (cluster) => {
    await cluster.start('a');
    const request = requester(cluster);
    const bursts = 40;
    for (let burst = 0; burst < bursts; burst++)
      await Promise.all([request(2 * SURGE_REQUESTS), cluster.wait(4020)]);
    expect(await pending(cluster)).toBeLessThan(2 * SURGE_REQUESTS);
  }));

test('a sweep is not held back, though it is over before its requests are listed', () =>
  story(async (cluster) => {
    await cluster.startAll('a', 'b');
    await cluster.writeMany(5 * SURGE_REQUESTS, '2/2/2');
    await cluster.wait(10_000);
    cluster.wipe('b');
    await cluster.wait(2 * SESSION_MS);
    await cluster.start('b', { whenWiped: 'rejoin' });
    await cluster.until('the sweep', async () => (await pending(cluster)) > SURGE_REQUESTS, 1000, 20);
    await cluster.settle(2500);
    expect(await cluster.missingCopies()).toEqual([]);
  }));
