import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAdmin } from '@varve/client';
import { temporaryDirectory } from '@varve/testing';
import { expect, test } from 'vitest';
import { clusterForTest } from '../../support/cluster.ts';
import { range } from '../../support/range.ts';
import { expectOneLine } from '../../support/run-to-end.ts';
import { varve } from '../../support/varve.ts';
import { backUp, jsonFrom, SMALL_SEGMENTS, standaloneForTest, succeed, zooKeeper } from './setting.ts';
import { Witness } from './witness.ts';

const FREE_PORTS = ['--pulsar-port', '0', '--kafka-port', '0', '--http-port', '0'];

test('a standalone directory becomes a bookie, and a broker serves the same messages, ids and cursors', async () => {
  // Where the cluster's bookie of that name has its data.
  const directory = temporaryDirectory();
  const dataDirectory = join(directory, 'standalone');
  const server = await standaloneForTest({ dataDirectory, args: SMALL_SEGMENTS });
  const witness = new Witness(server.pulsarUrl);
  await createAdmin(server.httpUrl).topics.create('wide', { partitions: 2 });
  await witness.publish('orders', 30);
  await witness.publish('wide-partition-1', 3);
  await witness.acknowledge('orders', [...range(0, 10), 20]);
  const source = ['--data-dir', dataDirectory];
  expectOneLine(await varve('backup', ...source, '--to', `${directory}/early`), 'in use', /./);
  await server.stop();
  const file = await backUp(...source);
  // It need not be the last word, nor the server have stopped cleanly since.
  await server.restart();
  await witness.publish('orders', 10);
  await server.kill();

  const cluster = await clusterForTest({ zooKeeper: [zooKeeper], brokers: 0, bookies: 0, directory });
  const [report, first] = await Promise.all([
    jsonFrom('restore', file, '--metadata', cluster.metadataUrl, '--trust-retention'),
    cluster.add('bookie', { name: 'standalone' }),
  ]);
  expect(report).toMatchObject({ bookies: { present: ['standalone'] }, lost: [], unclaimedLedgers: [] });
  const broker = await cluster.add('broker');
  witness.serviceUrl = broker.pulsarUrl;
  await witness.publish('orders', 5);

  for (const topic of ['orders', 'wide-partition-1'])
    expect(await witness.read(topic)).toEqual(witness.receiptsOf(topic));
  const unacknowledged = witness.receiptsOf('orders').filter((_, offset) => offset >= 10 && offset !== 20);
  expect(await witness.backlog('orders')).toEqual(unacknowledged);
  expect(await createAdmin(broker.httpUrl).topics.get('wide')).toMatchObject({ partitions: 2 });

  await cluster.add('bookie');
  const drained = await varve('bookie', 'decommission', 'standalone', '--metadata', cluster.metadataUrl);
  expect(drained).toMatchObject({ code: 0 });
  await Promise.all([first.stop(), broker.stop()]);
  await broker.start();
  expect(await witness.read('orders')).toEqual(witness.receiptsOf('orders'));
  expect([...cluster.crashes, ...cluster.alarms]).toEqual([]);

  // Its embedded metadata no longer says what is on its disk.
  expectOneLine(await varve('standalone', ...source, ...FREE_PORTS), 'out of date', 'varve bookie');
});

test("a directory keeps the cluster's newest backups, which are private, and all that is not its own", async () => {
  const server = await standaloneForTest();
  await server.stop();
  const directory = temporaryDirectory();
  const foreign = 'varve-00000000-20200101T000000000Z.backup';
  writeFileSync(join(directory, foreign), '');
  const written = [];
  for (let run = 0; run < 3; run++) {
    const printed = await succeed(
      'backup',
      '--data-dir',
      server.dataDirectory,
      '--to',
      directory,
      '--keep',
      '2',
    );
    written.push(/varve-[\w-]+\.backup$/m.exec(printed)[0]);
  }
  expect(readdirSync(directory).sort()).toEqual([foreign, ...written.slice(1)]);
  expect(statSync(join(directory, written[2])).mode & 0o777).toBe(0o600);
});
