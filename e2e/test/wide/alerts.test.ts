import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createAdmin } from '@varve/client';
import { KiB } from '@varve/runtime';
import { startPrometheus, startZooKeeperEnsemble, temporaryDirectory } from '@varve/testing';
import { afterAll, expect, test } from 'vitest';
import { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { hastenedRules, shippedAlerts } from '../support/alert-rules.ts';
import { varve } from '../support/varve.ts';

// One cluster goes through every fault, and each test leaves it healthy for the next.

/** A minute of the rules is a second here. */
const HASTE = 60;
const POLLING = { timeout: 120_000, interval: 250 };

const [zooKeeper] = await startZooKeeperEnsemble(1);
const cluster = await LocalCluster.start({
  zooKeeper: [zooKeeper],
  brokers: 2,
  bookies: 3,
  zones: ['a', 'b', 'c'],
  // So no subscription has a series of its own.
  broker: { args: ['--metrics-topics', '0'] },
  bookie: { args: ['--max-disk-bytes', '32MiB', '--session-timeout', '3s'] },
});
const rulesFile = join(temporaryDirectory(), 'rules.yaml');
writeFileSync(rulesFile, JSON.stringify(hastenedRules(HASTE)));
const targets = cluster.nodes.map(({ httpUrl }) => new URL(httpUrl).host);
const prometheus = await startPrometheus({
  global: { scrape_interval: '1s', evaluation_interval: '500ms' },
  rule_files: [rulesFile],
  scrape_configs: [{ job_name: 'varve', static_configs: [{ targets }] }],
});
const [{ httpUrl }] = cluster.brokers;
const admin = createAdmin(httpUrl);
const client = await connect(cluster.serviceUrl, { onWarning: () => {} });

afterAll(async () => {
  await client.close();
  await Promise.all([prometheus.stop(), cluster.close(), zooKeeper.stop()]);
  expect([...cluster.crashes, ...cluster.alarms]).toEqual([]);
});

async function query(expression: string) {
  const response = await fetch(
    `${prometheus.url}/api/v1/query?${new URLSearchParams({ query: expression })}`,
  );
  return (await response.json()).data.result.map(({ metric }) => metric);
}

const firing = () => query('ALERTS{alertstate="firing"}');
const firingNames = async () => [...new Set((await firing()).map(({ alertname }) => alertname))].sort();

async function doctor(...args: string[]) {
  const { code, stdout, stderr } = await varve('doctor', '--url', httpUrl, '--json', ...args);
  expect(stderr).toBe('');
  const { findings } = JSON.parse(stdout);
  return { exitStatus: code, ...Object.fromEntries(findings.map((finding) => [finding.code, finding])) };
}

/** The alert fires, and the doctor has a finding that leads to the same entry of the runbook. */
async function expectBoth(alertName: string, code: string, ...args: string[]) {
  await expect.poll(firingNames, POLLING).toContain(alertName);
  const found = await doctor(...args);
  const { annotations } = shippedAlerts().find(({ alert }) => alert === alertName);
  expect(found).toHaveProperty([code, 'runbook'], annotations.runbook_url);
  return found;
}

/** No alert is even pending. */
async function expectAllClear() {
  await expect.poll(() => query('ALERTS'), POLLING).toEqual([]);
  const worries = async () => {
    const { findings } = await (await cluster.call('GET', '/api/v1/doctor')).json();
    return findings.filter(({ severity }) => severity !== 'note').map((finding) => JSON.stringify(finding));
  };
  await expect.poll(worries, POLLING).toEqual([]);
}

/** Repeats the step until the result is disposed of. */
function repeatedly(step: () => Promise<unknown>): AsyncDisposable {
  let isWanted = true;
  const done = (async () => {
    while (isWanted) await step();
  })();
  return {
    [Symbol.asyncDispose]() {
      isWanted = false;
      return done;
    },
  };
}

const small = (count: number) => Array.from({ length: count }, () => ({ value: 'm' }));

test('a healthy cluster under traffic fires nothing, and gets an all-clear', async () => {
  await using consumer = await client.consumer('steady', { subscription: 's' });
  await using producer = await client.producer('steady');
  await using _ = repeatedly(async () => {
    await producer.send('m');
    consumer.ack(await consumer.receive());
    await sleep(20);
  });
  const scrapedThrice = () => query('count_over_time(varve_event_loop_delay_seconds_count[1h]) >= 3');
  await expect.poll(scrapedThrice, POLLING).toHaveLength(targets.length);

  await expectAllClear();
  expect(await query('count_over_time(ALERTS{alertstate="firing"}[1h])')).toEqual([]);
  expect(await varve('doctor', '--url', httpUrl)).toEqual({
    code: 0,
    stdout: 'The cluster is healthy, with 2 brokers and 3 bookies.\n',
    stderr: '',
  });
});

test('a growing backlog, and meanwhile a dead bookie', async () => {
  await admin.subscriptions.create('orders', 'billing');
  {
    await using producer = await client.producer('orders');
    await producer.sendAll(small(2000));
    await using _ = repeatedly(() => producer.sendAll(small(10)).then(() => sleep(100)));

    const [, bookie] = cluster.bookies;
    await bookie.kill();
    const whileDead = await expectBoth('VarveBookieDown', 'bookie-down');
    expect(await firing()).toContainEqual(expect.objectContaining({ bookie: bookie.name }));
    expect(whileDead['bookie-down'].details).toEqual([
      expect.stringContaining(`${bookie.name}, in the zone b`),
    ]);
    await expect.poll(firingNames, POLLING).toContain('VarveZoneLost');
    expect(whileDead['zone-lost'].problem).toContain('the zone b');
    expect(whileDead).not.toHaveProperty('too-few-bookies');
    await bookie.start();

    const owner = await cluster.ownerOf('orders');
    const other = cluster.brokers.find((broker) => broker !== owner);
    const found = await expectBoth('VarveBacklogGrowing', 'backlog-growing', '--url', other.httpUrl);
    expect(found['backlog-growing'].details).toEqual([
      expect.stringMatching(/"billing" of .*orders is .* no consumer/),
    ]);
  }
  await admin.subscriptions.delete('orders', 'billing');
  await expectAllClear();
});

test('ZooKeeper down', async () => {
  await zooKeeper.stop();
  const found = await expectBoth('VarveZooKeeperUnreachable', 'zookeeper-unreachable');
  // The nodes are alive, and are not blamed.
  expect(Object.keys(found)).toEqual(['exitStatus', 'zookeeper-unreachable']);
  expect(found.exitStatus).toBe(7);

  const latecomer = await cluster.create('broker');
  const started = latecomer.start();
  await expect.poll(async () => (await fetch(`${latecomer.httpUrl}/live`)).ok, POLLING).toBe(true);
  expect(await doctor('--url', latecomer.httpUrl)).toHaveProperty('zookeeper-unreachable');

  await zooKeeper.restart();
  await started;
  await latecomer.stop();
  await expectAllClear();
});

test('full disks', async () => {
  {
    // A bookie can find some room again, so this goes on through refusals.
    const hoard = async () => {
      await using producer = await client.producer('hoard');
      for (let count = 0; count < 8; count++) await producer.send(randomBytes(512 * KiB));
    };
    await using _ = repeatedly(() => hoard().catch(() => sleep(100)));
    await expect.poll(firingNames, POLLING).toContain('VarveTooFewBookies');
    const found = await expectBoth('VarveDiskFull', 'disk-full', 'hoard');
    expect(found['disk-full'].details[0]).toMatch(/^persistent:\/\/public\/default\/hoard stores \d+.* MiB/);
    expect(found).toMatchObject({ 'too-few-bookies': {}, 'topic-refuses': {} });
  }

  await admin.topics.delete('hoard', { force: true });
  await expectAllClear();
});

test('a paused repair and dead brokers, seen with no broker to ask', async () => {
  const viaZooKeeper = ['--metadata', cluster.metadataUrl];
  const paused = await varve('repair', 'pause', '--for', '2h', '--url', httpUrl);
  expect(paused.stdout).toMatch(/^Repair is paused, from \S+ until \S+Z\.\n$/);
  await expect.poll(() => query('varve_repair_paused == 1'), POLLING).toHaveLength(3);
  await Promise.all(cluster.brokers.map((broker) => broker.kill()));

  expect(await doctor(...viaZooKeeper)).toMatchObject({
    exitStatus: 7,
    'no-broker': {},
    'repair-paused': {},
  });
  expect((await varve('cluster', 'status', ...viaZooKeeper)).stdout).toContain(paused.stdout);
  expect((await varve('repair', 'resume', ...viaZooKeeper)).stdout).toBe('Repair is resumed.\n');
  await expect.poll(() => query('varve_repair_paused == 0'), POLLING).toHaveLength(3);
});
