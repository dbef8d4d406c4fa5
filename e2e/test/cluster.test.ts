import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { eventually, startZooKeeper, TetheredProcess, temporaryDirectory } from '@varve/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { pythonWithClient } from '../src/clients/python.ts';
import { launchVarve } from '../src/varve-process.ts';
import { clusterForTest } from './support/cluster.ts';
import { fingerprintOf } from './support/fingerprint.ts';
import { expectOneLine } from './support/run-to-end.ts';
import { varve } from './support/varve.ts';

const CLIENT = fileURLToPath(new URL('../python/cluster.py', import.meta.url));
const FREE_PORTS = ['--http-port', '0', '--grpc-port', '0'];

const [server, { python }] = await Promise.all([startZooKeeper(), pythonWithClient()]);
const zooKeeper = [server];
afterAll(() => server.stop());

function startClient(...args) {
  const client = new TetheredProcess(python, ['-u', CLIENT, ...args]);
  onTestFinished(() => client.kill());
  return client;
}

async function expectSuccess(client) {
  expect((await client.exited).code, client.output).toBe(0);
}

test('a cluster shows its status, moves a topic, and keeps its messages through the death of its owner', async () => {
  const cluster = await clusterForTest({ zooKeeper, brokers: 2, bookies: 3, zones: ['a', 'b', 'c'] });
  await cluster.call('PUT', '/admin/v2/persistent/public/default/orders');
  const first = await cluster.ownerOf('orders');
  const second = cluster.brokers.find((broker) => broker !== first);

  const unloaded = await varve(
    'cluster',
    'unload',
    'orders',
    '--url',
    first.httpUrl,
    '--to',
    second.pulsarUrl,
  );
  expect(unloaded).toEqual({ code: 0, stdout: 'Unloaded persistent://public/default/orders\n', stderr: '' });
  expect((await cluster.ownerOf('orders')).name).toBe(second.name);

  const { stdout } = await varve('cluster', 'status', '--url', first.httpUrl);
  expect(stdout).toMatch(new RegExp(`${first.pulsarUrl} +[ab] +serving +0 `));
  expect(stdout).toMatch(new RegExp(`${second.pulsarUrl} +[ab] +serving +1 `));
  expect(stdout).toMatch(/^bookie-3 +127\.0\.0\.1:\d+ +c +writable /m);

  const pid = String(second.process.child.pid);
  await expectSuccess(startClient('publish-through-kill', cluster.serviceUrl, 'orders', pid));
  expect((await cluster.ownerOf('orders')).name).toBe(first.name);
  expect(cluster.crashes).toEqual([expect.stringContaining(`${second.name} ended with SIGKILL`)]);

  const status = JSON.parse(
    (await varve('cluster', 'status', '--metadata', cluster.metadataUrl, '--json')).stdout,
  );
  const serving = status.brokers.filter(({ state }) => state === 'serving');
  expect(serving).toMatchObject([{ pulsarUrl: first.pulsarUrl, bundles: 1 }]);
  expect(status.bookies.map(({ state }) => state)).toEqual(['writable', 'writable', 'writable']);
});

test.each([
  { setting: 'ledger.ack.quorum=4', quorums: '3/3/4' },
  { setting: 'ledger.ensemble=2', quorums: '2/3/2' },
])('a broker refuses the impossible quorums $quorums', async ({ setting, quorums }) => {
  const flags = [
    '--metadata',
    server.url('quorums'),
    '--pulsar-port',
    '0',
    '--kafka-port',
    '0',
    ...FREE_PORTS,
  ];
  expectOneLine(
    await varve('broker', ...flags, '--set', setting),
    `quorums ${quorums} break the rule`,
    '--set',
  );
});

test('a producer is told that there are too few bookies, and goes on once there are enough', async () => {
  const cluster = await clusterForTest({ zooKeeper, brokers: 1, bookies: 2 });
  const client = startClient('round-trip', cluster.serviceUrl, 'orders');
  const reason = 'an ensemble of 3 needs as many bookies, and 2 are running; start more';
  await expect.poll(() => client.output, { timeout: 20_000 }).toContain(reason);
  expect(cluster.brokers[0].logs).toContain(reason);
  expect(cluster.brokers[0].logs).not.toContain('"stack"');

  await cluster.add('bookie');
  await expectSuccess(client);
});

test("a bookie refuses another cluster's metadata, and deletes nothing", async () => {
  const args = ['--set', 'ledger.ensemble=1,ledger.write.quorum=1,ledger.ack.quorum=1'];
  const ours = await clusterForTest({ zooKeeper, brokers: 1, bookies: 1, broker: { args } });
  const theirs = await clusterForTest({ zooKeeper, brokers: 0, bookies: 1 });
  await expectSuccess(startClient('round-trip', ours.serviceUrl, 'orders'));
  const [bookie] = ours.bookies;
  await ours.brokers[0].stop();
  await bookie.stop();
  const before = fingerprintOf(bookie.dataDirectory);
  expect(Object.keys(before)).toContainEqual(expect.stringMatching(/entries\/.*\.log$/));

  const flags = [
    '--data-dir',
    bookie.dataDirectory,
    '--bookie-port',
    '0',
    '--log-level',
    'warn',
    ...FREE_PORTS,
  ];
  expectOneLine(
    await varve('bookie', '--metadata', theirs.metadataUrl, ...flags),
    /belongs to cluster \S+, but the metadata is that of/,
    'point --metadata at the right',
  );
  // Empty metadata may be about to be restored.
  const waiting = launchVarve(['bookie', '--metadata', server.url('mistyped'), ...flags]);
  onTestFinished(() => waiting.kill());
  await eventually(() => waiting.output.includes('check the root in --metadata'), 'the warning', 30_000);
  await waiting.kill();
  expect(waiting.output).not.toContain('is ready');
  expect(fingerprintOf(bookie.dataDirectory)).toEqual(before);
  await bookie.start();
});

test("a copied configuration takes neither a running bookie's name nor the cluster's retention", async () => {
  const broker = { args: ['--set', 'retention.ms=-1'] };
  const cluster = await clusterForTest({ zooKeeper, brokers: 1, bookies: 1, broker });
  const common = ['--metadata', cluster.metadataUrl, '--log-level', 'warn', ...FREE_PORTS];
  const twin = ['--name', 'bookie-1', '--data-dir', temporaryDirectory(), '--bookie-port', '0'];
  expectOneLine(await varve('bookie', ...common, ...twin), 'bookie-1 is already running', '--name');
  expectOneLine(
    await varve('broker', ...common, '--pulsar-port', '0', '--kafka-port', '0', '--set', 'retention.ms=0'),
    'the cluster has retention.ms=-1, not 0',
    '--replace-settings',
  );
  expect((await cluster.status()).bookies).toMatchObject([{ incarnation: 1, state: 'writable' }]);
});

test("through one broker's proxy port, a client uses a topic of another, and follows it when that dies", async () => {
  const broker = { args: ['--proxy-port', '0'] };
  const cluster = await clusterForTest({ zooKeeper, brokers: 2, bookies: 3, broker });
  await cluster.call('PUT', '/admin/v2/persistent/public/default/orders');
  const owner = await cluster.ownerOf('orders');
  const proxy = new URL(cluster.brokers.find((each) => each !== owner).process.detail('Proxy'));
  let relayedBytes = 0;
  const door = createServer((client) => {
    const upstream = connect(Number(proxy.port), proxy.hostname);
    for (const socket of [client, upstream]) socket.on('error', () => {});
    client.on('data', ({ length }) => {
      relayedBytes += length;
    });
    client.pipe(upstream).pipe(client);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void door.close());
  await once(door, 'listening');

  const url = `pulsar://127.0.0.1:${door.address().port}`;
  await expectSuccess(startClient('publish-through-kill', url, 'orders', String(owner.process.child.pid)));
  // Each of its 2,000 sends has more than this, so none went round.
  expect(relayedBytes).toBeGreaterThan(2000 * 60);
});
