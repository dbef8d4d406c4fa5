import { createAdmin } from '@varve/client';
import { eventually, startZooKeeperEnsemble } from '@varve/testing';
import { expect, test } from 'vitest';
import { LocalCluster } from '../../../src/cluster/local-cluster.ts';
import { fileWith } from '../../support/file-with.ts';
import { runKcat } from '../../support/kcat.ts';
import { varve } from '../../support/varve.ts';
import { metadataOf, s3, soon, TABLE, tools, totalsOf } from './stage.ts';

const ROUNDS = 3;
const KAFKA_COUNT = 20_000;
const PULSAR_COUNT = 200;

const idsFrom = (first, count) => Array.from({ length: count }, (_, index) => first + index);

test.concurrent('with its owner killed in each conversion, a table has once each record of both protocols', async ({
  onTestFinished,
}) => {
  const zooKeeper = await startZooKeeperEnsemble(1);
  const broker = {
    args: ['--object-store', `s3://${s3.bucket}/crashes`, '--set', 'storage.class=diskless'],
    env: s3.environment(),
  };
  const cluster = await LocalCluster.start({ zooKeeper, brokers: 2, bookies: 0, broker });
  onTestFinished(() => cluster.close().then(() => zooKeeper[0].stop()));
  await createAdmin(cluster.httpUrl).topics.create('t', {
    settings: { ...TABLE, 'storage.class': 'diskless' },
  });

  const written = [];
  for (let round = 0; round < ROUNDS; round++) {
    const viaPulsar = idsFrom(written.length, PULSAR_COUNT).map((id) => ({ id, via: 'pulsar' }));
    await tools.call('writers.pulsar_json', { url: cluster.serviceUrl, topic: 't', values: viaPulsar });
    const viaKafka = idsFrom(written.length + PULSAR_COUNT, KAFKA_COUNT).map((id) => ({ id, via: 'kafka' }));
    const lines = fileWith(viaKafka.map((value) => `${JSON.stringify(value)}\n`).join(''));
    const owner = await cluster.ownerOf('t');
    await runKcat(
      cluster.kafkaServers,
      '-P',
      '-t',
      't',
      '-z',
      'zstd',
      '-X',
      'enable.idempotence=true',
      '-l',
      lines,
    );
    written.push(...viaPulsar, ...viaKafka);
    const isConverting = async () =>
      /^varve_table_conversions [1-9]/m.test(await (await fetch(`${owner.httpUrl}/metrics`)).text());
    await eventually(isConverting, 'a conversion', 60_000);
    await owner.kill();
    await owner.start();
  }

  const url = cluster.httpUrl;
  await soon(async () => expect((await totalsOf(url, 't')).records).toBe(written.length));
  const expected = written.map(({ id, via }, offset) => `${offset} ${id} ${via} null`).join();
  const linesOf = (rows) =>
    rows.map(({ offset, id, via, value }) => `${offset} ${id} ${via} ${value}`).join();
  const columns = ['offset', 'id', 'via', 'value'];
  const { location } = await metadataOf(url, 't');
  expect(linesOf(await tools.call('engines.pyiceberg', { url, table: 't', columns }))).toBe(expected);
  const query = 'SELECT "offset", id, via, value FROM varve."default".t ORDER BY 1';
  expect(linesOf(await tools.call('engines.sql', { url, query }))).toBe(expected);
  await soon(async () =>
    expect(linesOf(await tools.call('engines.delta', { location, columns }))).toBe(expected),
  );

  const consumed = await runKcat(cluster.kafkaServers, '-Ceq', '-t', 't', '-D', ',');
  expect(JSON.parse(`[${consumed.slice(0, -1)}]`)).toEqual(written);
  expect(await varve('storage', 'audit', '--verify', '--url', url)).toMatchObject({ code: 0 });
  expect(cluster.crashes).toEqual([]);
});
