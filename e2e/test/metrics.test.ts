import { readFileSync } from 'node:fs';
import { connect, createAdmin } from '@varve/client';
import { startZooKeeper } from '@varve/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { Standalone } from '../src/standalone.ts';
import { clusterForTest } from './support/cluster.ts';
import { numbered, take } from './support/messages.ts';

const fileText = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const namesIn = (text) => new Set(text.match(/\b(varve|process)_[a-z_]+/g));
const POLLING = { timeout: 30_000, interval: 200 };

const zooKeeper = await startZooKeeper();
afterAll(() => zooKeeper.stop());

/** By series, labels included. */
async function scrape({ httpUrl }) {
  const response = await fetch(`${httpUrl}/metrics`);
  expect(response.headers.get('content-type')).toMatch(/^text\/plain; version=0\.0\.4/);
  const samples = (await response.text()).split('\n').flatMap((line) => {
    const [, series, value] = /^([^#].*) (\S+)$/.exec(line) ?? [];
    return series ? [[series, Number(value)]] : [];
  });
  return Object.fromEntries(samples);
}

async function publish(client, topic, count) {
  await using producer = await client.producer(topic, { batching: false });
  await producer.sendAll(numbered(count).map((value) => ({ value })));
}

test('they count what clients did, and name only the subscriptions that are furthest behind', async () => {
  const server = await Standalone.start({ args: ['--metrics-topics', '2', '--memory', '256MiB'] });
  onTestFinished(() => server.kill());
  const admin = createAdmin(server.httpUrl);
  await using client = await connect(server.pulsarUrl);
  await admin.topics.create('t3', { partitions: 3 });
  for (const count of [1, 2, 3, 4]) {
    await admin.subscriptions.create(`t${count}`, 'a "b"\\');
    await publish(client, `t${count}`, 10 * count);
  }
  await using consumer = await client.consumer('t4', { subscription: 'a "b"\\' });
  consumer.ack((await take(consumer, 40)).slice(15));
  await consumer.flush();

  const metrics = await scrape(server);
  expect(metrics).toMatchObject({
    varve_published_messages_total: 100,
    varve_delivered_messages_total: 40,
    varve_publish_seconds_count: 100,
    varve_lag_messages: 75,
    varve_unnamed_lag_messages: 25,
    varve_partitions: 6,
    varve_consumers: 1,
    varve_bookie_full: 0,
  });
  const lagOf = (topic) =>
    `varve_subscription_lag_messages{topic="persistent://public/default/${topic}",subscription="a \\"b\\"\\\\"}`;
  const series = (prefix) => Object.entries(metrics).filter(([name]) => name.startsWith(prefix));
  expect(series('varve_subscription_lag')).toEqual([
    [lagOf('t3'), 30],
    [lagOf('t2'), 20],
  ]);
  expect(series('varve_topic_stored')).toHaveLength(2);
  for (const name of [
    'varve_bookie_fsync_seconds_sum',
    'varve_backlog_bytes',
    'varve_bookie_disk_free_bytes',
  ]) {
    expect(metrics[name], name).toBeGreaterThan(0);
  }

  await admin.topics.delete('t3');
  expect(await scrape(server)).not.toHaveProperty([lagOf('t3')]);

  const delay = async () => (await scrape(server)).varve_event_loop_delay_seconds_sum;
  const before = await delay();
  server.process.child.signal('SIGSTOP');
  await new Promise((resolve) => setTimeout(resolve, 1000));
  server.process.child.signal('SIGCONT');
  await expect.poll(delay, POLLING).toBeGreaterThan(before + 0.5);
});

test('a cluster shows a lost bookie and its ledgers, and has what the manual, the dashboard and the alerts name', async () => {
  const bookie = { args: ['--repair-grace', '200ms', '--session-timeout', '1s'] };
  const cluster = await clusterForTest({ zooKeeper: [zooKeeper], brokers: 1, bookies: 3, bookie });
  const [lost, ...others] = cluster.bookies;
  await using client = await connect(cluster.serviceUrl);
  await createAdmin(cluster.brokers[0].httpUrl).subscriptions.create('t', 's');
  await publish(client, 't', 10);
  await cluster.unload('t');
  await publish(client, 't', 1);

  // The help text names even a metric that has no series here.
  const pages = cluster.nodes.map(async ({ httpUrl }) => (await fetch(`${httpUrl}/metrics`)).text());
  const exported = namesIn((await Promise.all(pages)).join(' '));
  const used = namesIn(fileText('helm/files/dashboard.json') + fileText('helm/files/alerts.yaml'));
  expect([...used].filter((name) => !exported.has(name))).toEqual([]);
  const families = new Set([...exported].map((name) => name.replace(/_(bucket|sum|count)$/, '')));
  const documented = fileText('docs/metrics.md')
    .match(/^\| `.*/gm)
    .join(' ');
  expect([...namesIn(documented)].sort()).toEqual([...families].sort());

  await lost.kill();
  const total = async (series) =>
    (await Promise.all(others.map(scrape))).reduce((sum, each) => sum + each[series], 0);
  await expect.poll(() => total('varve_bookies{condition="overdue"}'), POLLING).toBe(2);
  await expect
    .poll(() => total('varve_under_replicated_ledgers{obstacle="no-spare"}'), POLLING)
    .toBeGreaterThan(0);
});
