import { createAdmin } from '@varve/client';
import { startZooKeeper } from '@varve/testing';
import { beforeAll, describe, expect, test } from 'vitest';
import { LocalCluster } from '../../../src/cluster/local-cluster.ts';
import { button, field, link, messagesOf, open, region, rowsOf, soon, textOf } from './stage.ts';

describe('a cluster with no authentication', () => {
  let cluster: LocalCluster;
  beforeAll(async () => {
    const zooKeeper = await startZooKeeper();
    cluster = await LocalCluster.start({
      zooKeeper: [zooKeeper],
      brokers: 2,
      bookies: 3,
      zones: ['a', 'b', 'c'],
    });
    await cluster.add('broker', { args: ['--read-only'] });
    await createAdmin(cluster.httpUrl).subscriptions.create('far', 'waiting');
    return () => cluster.close().then(() => zooKeeper.stop());
  });
  const openAt = (broker, name, params) => open(name, params, { url: broker.httpUrl, token: null });

  test("a broker publishes to another's topic, and a read-only one shows it", async () => {
    const owner = await cluster.ownerOf('far');
    const [other, readOnly] = cluster.brokers.filter((broker) => broker !== owner);
    const page = await openAt(other, 'topic', { topic: 'far', tab: 'publish' });
    await field(page, 'Value').fill('from afar');
    await button(page, 'Publish').click();
    await link(page, 'See the message').click();
    await textOf(messagesOf(page)).toContain('from afar');

    const reading = await openAt(readOnly, 'topics');
    await link(reading, 'far').click();
    await soon(() =>
      reading.getByRole('img', { name: /^bookie-\d: 1 segment, offsets 0 to 0/ }).count(),
    ).toBe(3);
    await link(reading, 'Messages').click();
    await textOf(messagesOf(reading)).toContain('from afar');
    await link(reading, 'Subscriptions').click();
    await textOf(region(reading, 'Kafka groups')).toContain('No Kafka group reads this topic');
    await link(reading, 'waiting').click();
    await button(reading, 'Reset…').click();
    await button(reading, 'Reset').click();
    await textOf(reading.getByRole('dialog').getByRole('alert')).toContain('read-only broker');
  });

  test("it shows its nodes, bundles and rates, a bookie's death, and its own broker's", async () => {
    const owner = await cluster.ownerOf('far');
    const other = cluster.brokers.find((broker) => broker !== owner);
    const page = await openAt(other, 'cluster');
    await rowsOf(page, 'Brokers').toHaveLength(3);
    const publish = () =>
      cluster.call('POST', '/api/v1/topics/persistent/public/default/far/messages', '{"value":"x"}');
    const flowing = expect.stringMatching(/^(?!0 )[\d.]+ msg\/s$/);
    const brokers = page.getByRole('table', { name: 'Brokers' });
    const ownersCells = () =>
      brokers
        .getByRole('row', { name: `${owner.pulsarUrl} ` })
        .locator('td')
        .allTextContents();
    await soon(() => publish().then(ownersCells)).toEqual(expect.arrayContaining(['serving', flowing]));
    await page.getByRole('img', { name: `1 bundle on ${owner.pulsarUrl}` }).waitFor();
    await textOf(region(page, 'Repair')).toContain('nothing to do');

    await cluster.bookies[2].kill();
    await rowsOf(page, 'Bookies').toEqual([
      expect.arrayContaining(['bookie-1', 'writable', 'a', expect.stringMatching(/^\d+%$/)]),
      expect.arrayContaining(['bookie-2', 'writable', 'b']),
      expect.arrayContaining(['bookie-3', 'down']),
    ]);
    await textOf(region(page, 'Repair')).toContain('bookie-3 is down');

    await other.kill();
    await textOf(page.getByRole('alert')).toMatch(/The broker is not answering.*from the last answer/s);
    await rowsOf(page, 'Bookies').toHaveLength(3);
    await other.start();
    await soon(() => page.getByText('The broker is not answering').count()).toBe(0);
  });
});
