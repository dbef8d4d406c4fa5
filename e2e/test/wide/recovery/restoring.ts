import { createAdmin } from '@varve/client';
import { expect, test } from 'vitest';
import type { LocalCluster } from '../../../src/cluster/local-cluster.ts';
import { Security } from '../../../src/cluster/security.ts';
import { SUPER_USER, TokenSigner } from '../../../src/token-signer.ts';
import { clusterForTest } from '../../support/cluster.ts';
import { range } from '../../support/range.ts';
import { expectOneLine } from '../../support/run-to-end.ts';
import { varve } from '../../support/varve.ts';
import {
  backUp,
  fullName,
  jsonFrom,
  patiently,
  recordsAt,
  restartOnceEnded,
  SMALL_SEGMENTS,
  succeed,
  wipeZooKeeper,
  zooKeeper,
} from './setting.ts';
import { Witness } from './witness.ts';

const SHORT_SESSION = ['--session-timeout', '4s'];

async function numbersIn({ metadataUrl }: LocalCluster) {
  const records = [...(await recordsAt(metadataUrl))];
  const ledgers = records.filter(([path]) => path.startsWith('/ledgers/'));
  const idOf = ([path]) => Number(path.split('/').at(-1));
  return {
    ledgerIds: ledgers.map(idOf),
    epochs: records.filter(([path]) => /\/bundles\/\d+$/.test(path)).map(([, { epoch }]) => epoch),
  };
}

test('ZooKeeper is wiped under a running cluster, and an old backup brings back all that came after it', async () => {
  const cluster = await clusterForTest({
    zooKeeper: [zooKeeper],
    brokers: 1,
    bookies: 3,
    broker: { args: [...SMALL_SEGMENTS, ...SHORT_SESSION] },
    bookie: { args: SHORT_SESSION },
  });
  const metadata = ['--metadata', cluster.metadataUrl];
  const admin = createAdmin(cluster.brokers[0].httpUrl);
  const witness = new Witness(cluster.serviceUrl);
  await witness.publish('old', 10);
  await witness.acknowledge('old', range(0, 5));
  const file = await backUp(...metadata);

  await witness.publish('old', 50);
  await witness.acknowledge('old', [...range(5, 30), 40]);
  await admin.tenants.create('shop');
  await admin.namespaces.create('shop/eu');
  await admin.topics.create('shop/eu/new', { settings: { 'retention.ms': '30d' } });
  await witness.publish('shop/eu/new', 20);
  const before = await numbersIn(cluster);

  await wipeZooKeeper();
  const isAware = ({ logs }) => logs.includes("the cluster's metadata is gone");
  await patiently(() => cluster.nodes.every(isAware), 'every node to notice');
  expect(await recordsAt(cluster.metadataUrl)).toEqual(new Map());
  const [report] = await Promise.all([
    jsonFrom('restore', file, ...metadata),
    restartOnceEnded(cluster.nodes),
  ]);

  expect(report).toMatchObject({ newTopics: ['persistent://shop/eu/new'], lost: [], awaited: [] });
  expect(report.recovered).toEqual([
    { topic: fullName('old'), firstOffset: expect.toSatisfy((offset) => offset <= 10), endOffset: 60 },
    { topic: 'persistent://shop/eu/new', firstOffset: 0, endOffset: 20 },
  ]);
  const unacknowledged = witness.receiptsOf('old').filter((_, offset) => offset >= 30 && offset !== 40);
  expect(await witness.backlog('old')).toEqual(unacknowledged);
  expect((await admin.topics.settings('shop/eu/new'))['retention.ms'].value).toBe(30 * 86_400_000);

  for (const topic of ['old', 'shop/eu/new', 'newest']) await witness.publish(topic, 10);
  const after = await numbersIn(cluster);
  const created = after.ledgerIds.filter((id) => !before.ledgerIds.includes(id));
  expect(created.length).toBeGreaterThanOrEqual(3);
  expect(Math.min(...created)).toBeGreaterThan(Math.max(...before.ledgerIds));
  expect(Math.min(...after.epochs)).toBeGreaterThan(Math.max(...before.epochs));

  // Once the bookies have been through every ledger, one of them alone still has it all.
  await patiently(async () => (await cluster.status()).repair.idle, 'repair to end');
  await cluster.brokers[0].stop();
  await Promise.all(cluster.bookies.slice(1).map((bookie) => bookie.kill()));
  witness.serviceUrl = (await cluster.add('broker', { args: ['--read-only'] })).pulsarUrl;
  for (const topic of ['old', 'shop/eu/new', 'newest'])
    expect(await witness.read(topic)).toEqual(witness.receiptsOf(topic));
  expect(cluster.alarms).toEqual([]);
});

test('a secured cluster loses ZooKeeper and a disk, and its restore says which offsets went with that', async () => {
  const [security, signer] = [await Security.create(), new TokenSigner()];
  security.token = signer.token(SUPER_USER);
  const oneCopy = ['--set', 'ledger.ensemble=1,ledger.write.quorum=1,ledger.ack.quorum=1'];
  const cluster = await clusterForTest({
    zooKeeper: [zooKeeper],
    security,
    brokers: 1,
    bookies: 2,
    broker: { args: [...SMALL_SEGMENTS, ...oneCopy, ...signer.serverArgs] },
  });
  const [broker] = cluster.brokers;
  const metadata = ['--metadata', cluster.metadataUrl];
  const tls = { ca: security.authority.root };
  const admin = createAdmin(broker.httpUrl, { tls, token: security.token });
  await admin.namespaces.grant('public/default', 'shop', ['produce', 'consume']);
  const witness = new Witness(cluster.serviceUrl, { tls, token: signer.token('shop') });
  await witness.publish('orders', 5);
  const file = await backUp(...metadata, ...security.toolArgs);
  expectOneLine(await varve('backup', ...metadata, '--to', `${file}.2`), 'denies access', 'auth-file');
  // So many segments that each bookie is sure to get some.
  await witness.publish('orders', 250);

  await Promise.all(cluster.nodes.map((node) => node.kill()));
  await wipeZooKeeper();
  const [kept, wiped] = cluster.bookies;
  wiped.wipe();
  const restore = ['restore', file, ...metadata, ...security.toolArgs];
  const impatient = await varve(...restore, '--wait', '0s');
  expect(impatient).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/needs the bookies bookie-1, bookie-2/),
  });
  const [printed] = await Promise.all([succeed(...restore), kept.start(), wiped.start(), broker.start()]);

  const losses = await (await cluster.call('GET', '/api/v1/losses')).json();
  const ranges = losses.filter(({ kind }) => kind === 'messages');
  expect(ranges.length).toBeGreaterThan(1);
  for (const { topic, firstOffset, endOffset, cause } of ranges) {
    expect({ topic, cause }).toEqual({ topic: fullName('orders'), cause: 'restore' });
    const what = endOffset ? `offsets ${firstOffset}-${endOffset - 1} ` : `any from offset ${firstOffset};`;
    expect(printed).toMatch(new RegExp(`^${topic} +${what}`, 'm'));
  }
  const isLost = (offset) =>
    ranges.some(({ firstOffset, endOffset = Infinity }) => firstOffset <= offset && offset < endOffset);
  const left = witness.receiptsOf('orders').filter((_, offset) => !isLost(offset));
  expect(left.length).toBeGreaterThan(5);
  await witness.publish('orders', 1);
  expect(await witness.read('orders')).toEqual([...left, witness.receiptsOf('orders').at(-1)]);

  await patiently(async () => (await cluster.status()).repair.idle, 'repair to end');
  expectOneLine(await varve('cluster', 'status', ...metadata), 'denies access', 'auth-file');
  await expect(
    new Witness(cluster.serviceUrl, { tls, token: signer.token('other') }).read('orders'),
  ).rejects.toThrow(/other/);
  expect([...cluster.crashes, ...cluster.alarms]).toEqual([]);
});
