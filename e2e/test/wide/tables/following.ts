import { connect, createAdmin } from '@varve/client';
import { temporaryDirectory } from '@varve/testing';
import { describe, expect, test, vi } from 'vitest';
import { Standalone } from '../../../src/standalone.ts';
import { runKcat } from '../../support/kcat.ts';
import { range } from '../../support/range.ts';
import { onFolder, s3, soon, TABLE, tools, totalsOf } from './stage.ts';

const CODECS = ['uncompressed', 'snappy', 'gzip', 'zstd', 'lz4'];
const EVERY_TYPE = [
  '{"flag":true,"small":-2147483648,"large":9223372036854775807,"single":0.1,"double":"NaN","price":"-0.05",' +
    '"total":"-1234567890123456789012345678901234.0001","day":"1969-12-31","clock":"23:59:59.999999",' +
    '"local":"1969-12-31T23:59:59.000001","instant":"2026-03-01T12:00:00.123456+00:00","words":"né \\"\\n",' +
    '"id":"f79c3e09-677c-4bbd-a479-3f349cb785e7","blob":"AP8=",' +
    '"items":[{"sku":"a","sizes":[1,null]},null,{"sku":null,"sizes":[]}],"labels":{"__proto__":[1],"b":null},' +
    '"ranks":[{"key":1,"value":"x"},{"key":2,"value":null}],"item":{"sizes":[7,8]}}',
  '{"flag":false,"small":0,"large":-9007199254740993,"single":"-Infinity","double":-0.0,"price":"12.50",' +
    '"total":"0.0000","day":"2026-03-01","clock":"00:00:00.000000","local":"9999-01-01T00:00:00.000000",' +
    '"instant":null,"words":"","id":null,"blob":"","items":[],"labels":{},"ranks":[],"item":{"sizes":null}}',
];
const ALL_NULL = JSON.stringify(
  Object.fromEntries(Object.keys(JSON.parse(EVERY_TYPE[0])).map((name) => [name, null])),
);

const following = (source) => ({ settings: { 'table.source': source, 'table.source.poll.ms': 100 } });
const shortly = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

/** A server of the test's own, which it may kill. */
async function serverAllowing(prefixes, onTestFinished) {
  const server = await Standalone.start({
    env: s3.environment(),
    args: ['--table-sources', prefixes.join()],
  });
  onTestFinished(() => server.kill());
  const { topics } = createAdmin(server.httpUrl);
  const statsOf = async (topic) => (await topics.stats(topic))[0];
  const reaches = (topic, endOffset) =>
    shortly(async () => expect(await statsOf(topic)).toMatchObject({ endOffset }));
  const consume = async (topic, ...options) =>
    (await runKcat(server.kafkaAddress, '-Ceq', '-t', topic, ...options)).trimEnd().split('\n');
  return { server, topics, statsOf, reaches, consume };
}

describe('a topic that follows a table', () => {
  test.concurrent.for([
    { store: 'a folder', name: 'local', version: 1, lake: `file://${temporaryDirectory()}` },
    { store: 'S3', name: 'remote', version: 2, lake: `s3://${s3.bucket}/lake` },
  ])(
    "gives pyiceberg's rows in $store to Kafka and a Shared subscription, once each and in order",
    async ({ name, version, lake }, { onTestFinished }) => {
      const python = (action, given) => tools.call(`appending.${action}`, { name, ...given });
      const [{ server, topics, statsOf, reaches, consume }] = await Promise.all([
        serverAllowing([lake], onTestFinished),
        python('create', { location: `${lake}/${name}`, version }),
      ]);
      const shared = (count) => tools.call('appending.shared', { url: server.pulsarUrl, topic: name, count });
      await python('append', { first: 0, end: 10 });
      await python('append', { first: 10, end: 20 });
      await topics.create(name, following(`${lake}/${name}`));
      await reaches(name, 20);
      await python('append', { first: 20, end: 1000 });
      expect(await shared(1000)).toEqual(range(0, 1000));

      await python('append', { first: 1000, end: 1100 });
      await server.kill();
      await python('append', { first: 1100, end: 1200 });
      await server.restart();
      await reaches(name, 1200);

      await python('overwrite', { first: 1200, end: 1210 });
      await shortly(async () =>
        expect((await statsOf(name)).storage.failure).toContain('its operation is delete'),
      );
      expect(await statsOf(name)).toMatchObject({ endOffset: 1200 });
      await topics.set(name, { 'table.source.changes': 'skip' });
      expect(await shared(210)).toEqual(range(1000, 1210));
      const rows = range(0, 1210).map((n) => `${n} {"n":${n},"region":"north/é 1"}`);
      expect(await consume(name, '-f', '%o %s\n')).toEqual(rows);

      const files = await python('sizes');
      expect(Object.keys(files)).toHaveLength(6);
      await topics.set(name, { 'retention.ms': 0 });
      await shortly(async () => expect(await statsOf(name)).toMatchObject({ startOffset: 1210 }));
      await topics.delete(name, { force: true });
      expect(await python('sizes')).toEqual(files);
      expect(await python('scanned')).toEqual(range(1200, 1210));
    },
  );

  test.concurrent('has exact JSON for every type and codec, and refuses what it cannot do', async ({
    onTestFinished,
  }) => {
    const lake = `file://${temporaryDirectory()}`;
    const [{ server, topics, reaches, consume }] = await Promise.all([
      serverAllowing([lake], onTestFinished),
      tools.call('appending.every_type', { name: 'types', location: `${lake}/types`, codecs: CODECS }),
    ]);
    const wanted = following(`${lake}/types`);
    await topics.create('types', wanted);
    await reaches('types', 18);
    // pyiceberg itself writes a null list of structs as an empty one. The added file is pyarrow's.
    const appended = CODECS.flatMap(() => [...EVERY_TYPE, ALL_NULL.replace('"items":null', '"items":[]')]);
    expect(await consume('types')).toEqual([...appended, ...EVERY_TYPE, ALL_NULL]);

    await expect(topics.create('other', following(`${lake}-2/types`))).rejects.toThrow('--table-sources');
    await expect(onFolder.admin.topics.create('other', wanted)).rejects.toThrow('--table-sources');
    await expect(topics.create('other', { ...wanted, partitions: 2 })).rejects.toThrow('has one partition');
    await expect(topics.set('types', { 'table.enable': true })).rejects.toThrow('stay in the table');
    await expect(topics.set('types', { 'table.source': null })).rejects.toThrow('when a topic is created');
    const client = await connect(server.pulsarUrl, { onWarning: () => {} });
    await expect(client.producer('types')).rejects.toThrow('follows a table');
    await client.close();
    const produced = runKcat(server.kafkaAddress, '-P', '-t', 'types', import.meta.filename);
    await expect(produced).rejects.toThrow('Policy violation');
  });

  test.concurrent('finds it through a REST catalog', async ({ onTestFinished }) => {
    const { server, url, admin, client } = onFolder;
    await admin.topics.create('origin', { settings: TABLE });
    const producer = await client.producer('origin');
    for (const text of ['a', 'b', 'c']) await producer.send(text);
    const prefixes = [`${url}/iceberg/v1/public`, `file://${server.dataDirectory}/objects`];
    const { topics, reaches, consume } = await serverAllowing(prefixes, onTestFinished);
    await soon(async () => expect(await totalsOf(url, 'origin')).toMatchObject({ records: 3 }));
    await topics.create('mirror', following(`${url}/iceberg/v1/public/namespaces/default/tables/origin`));
    await reaches('mirror', 3);
    expect((await consume('mirror')).map((row) => JSON.parse(row).offset)).toEqual([0, 1, 2]);
  });
});
