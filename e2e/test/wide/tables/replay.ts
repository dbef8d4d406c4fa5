import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createAdmin } from '@varve/client';
import { temporaryDirectory } from '@varve/testing';
import { expect, test } from 'vitest';
import { Standalone } from '../../../src/standalone.ts';
import { TokenSigner } from '../../../src/token-signer.ts';
import { VARVE } from '../../../src/varve-process.ts';
import { REPOSITORY } from '../../support/installed-package.ts';
import { runKcat } from '../../support/kcat.ts';
import { runToEnd } from '../../support/run-to-end.ts';
import { varve } from '../../support/varve.ts';
import { metadataOf, onFolder, soon, TABLE, tools, totalsOf } from './stage.ts';

const SCHEMA = { type: 'record', name: 'Note', fields: [{ name: 'text', type: 'string' }] };
const NOTES = ['a', 'b', 'a'].map((key, index) => ({
  key,
  headers: { n: `${index}` },
  timestamp: 1000 + index,
  value: { text: `é${index}` },
}));

test.concurrent('official clients of both protocols replay from Parquet just what they read before', async ({
  onTestFinished,
}) => {
  const server = await Standalone.start({ dataDirectory: join(temporaryDirectory(), 'my data é') });
  onTestFinished(() => server.kill());
  const { topics } = createAdmin(server.httpUrl);
  await topics.create('t');
  await tools.call('writers.pulsar_avro', {
    url: server.pulsarUrl,
    topic: 't',
    schema: SCHEMA,
    messages: NOTES,
  });
  for (const codec of ['gzip', 'snappy', 'lz4', 'zstd'])
    await runKcat(
      server.kafkaAddress,
      '-P',
      '-t',
      't',
      '-z',
      codec,
      '-k',
      codec,
      '-H',
      'h=1',
      '-H',
      'h=2',
      import.meta.filename,
    );
  const seen = async () => ({
    pulsar: await tools.call('writers.pulsar_read', { url: server.pulsarUrl, topic: 't' }),
    kafka: await runKcat(server.kafkaAddress, '-Ceq', '-t', 't', '-f', '%o %T %k %h %s\n'),
  });
  const before = await seen();
  expect(before.pulsar).toHaveLength(7);

  await topics.set('t', TABLE);
  const files = () =>
    readdirSync(server.dataDirectory, { recursive: true }).filter((path) =>
      /plain\/.*\.(seg|parquet)$/.test(path),
    );
  await soon(async () =>
    expect([
      (await totalsOf(server.httpUrl, 't')).records,
      (await topics.stats('t'))[0].storage.localBytes,
    ]).toEqual([7, 0]),
  );
  await soon(() => expect(files().filter((path) => path.endsWith('.seg'))).toEqual([]));
  await server.kill();
  await server.restart();
  expect(await seen()).toEqual(before);
  const rows = await tools.call('engines.pyiceberg', { url: server.httpUrl, table: 't' });
  expect(rows.map(({ text, undecoded }) => text ?? undecoded)).toEqual([
    'é0',
    'é1',
    'é2',
    ...Array(4).fill('no schema'),
  ]);
});

test.concurrent('compaction and retention reach what every engine reads, and an older snapshot stays readable', async () => {
  const { url, admin, server } = onFolder;
  await admin.topics.create('latest', { settings: TABLE });
  await tools.call('writers.pulsar_avro', {
    url: server.pulsarUrl,
    topic: 'latest',
    schema: SCHEMA,
    messages: NOTES,
  });
  const expectTexts = (texts) =>
    soon(async () => {
      expect((await totalsOf(url, 'latest')).records).toBe(texts.length);
      const { location } = await metadataOf(url, 'latest');
      const query = 'FROM varve."default".latest ORDER BY "offset"';
      for (const [engine, given] of Object.entries({
        pyiceberg: { url, table: 'latest' },
        sql: { url, query },
        delta: { location },
      }))
        expect(
          (await tools.call(`engines.${engine}`, given)).map(({ text }) => text),
          engine,
        ).toEqual(texts);
    });
  await expectTexts(['é0', 'é1', 'é2']);
  const snapshot = (await metadataOf(url, 'latest'))['current-snapshot-id'];
  await admin.topics.set('latest', { 'cleanup.policy': 'compact' });
  await expectTexts(['é1', 'é2']);
  await admin.topics.set('latest', { 'cleanup.policy': 'compact,delete', 'retention.ms': 1 });
  await expectTexts([]);
  expect(await tools.call('engines.pyiceberg', { url, table: 'latest', snapshot })).toHaveLength(3);
});

test.concurrent('the catalog takes tokens, shows what is granted, and changes nothing', async ({
  onTestFinished,
}) => {
  const signer = new TokenSigner();
  const server = await Standalone.start({ args: signer.serverArgs });
  onTestFinished(() => server.kill());
  const url = server.httpUrl;
  const admin = createAdmin(url, { token: signer.token('root') });
  await admin.tenants.create('shop');
  for (const namespace of ['shop/default', 'shop/hidden']) await admin.namespaces.create(namespace);
  for (const name of ['ours', 'theirs', 'plain'])
    await admin.topics.create(`shop/default/${name}`, { settings: name === 'plain' ? {} : TABLE });
  await admin.topics.grant('shop/default/ours', 'analyst', ['consume']);
  await admin.topics.grant('shop/default/theirs', 'analyst', ['produce']);
  const as = (role) => ({ url, warehouse: 'shop', token: signer.token(role) });

  expect(await tools.call('engines.listing', as('root'))).toEqual({
    default: ['ours', 'theirs'],
    hidden: [],
  });
  expect(await tools.call('engines.listing', as('analyst'))).toEqual({ default: ['ours'] });
  expect(await tools.call('engines.listing', as('stranger'))).toEqual({});
  expect(await tools.call('engines.pyiceberg', { ...as('analyst'), table: 'ours' })).toEqual([]);
  for (const [name, given, refusal] of [
    ['pyiceberg', { url, warehouse: 'shop', table: 'ours' }, 'UnauthorizedError'],
    ['pyiceberg', { ...as('analyst'), table: 'theirs' }, 'ForbiddenError'],
    ['pyiceberg', { ...as('analyst'), table: 'missing' }, 'ForbiddenError'],
    ['pyiceberg', { ...as('root'), table: 'plain' }, /NoSuchTableError.*table\.enable/],
    ['drop', { ...as('root'), table: 'ours' }, 'does not support endpoint'],
  ])
    await expect(tools.call(`engines.${name}`, given)).rejects.toThrow(refusal);
  const headers = { authorization: `Bearer ${signer.token('root')}` };
  const deletion = await fetch(`${url}/iceberg/v1/shop/namespaces/default/tables/ours`, {
    method: 'DELETE',
    headers,
  });
  expect(await deletion.json()).toMatchObject({
    error: { code: 403, message: expect.stringContaining('read-only') },
  });
});

test.concurrent("the README's message is found by its SQL", async () => {
  const { url, server } = onFolder;
  const [, section] = readFileSync(join(REPOSITORY, 'README.md'), 'utf8').split('## Query it');
  const blockOf = (language) => new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(section)[1];
  const [creation, publishing] = blockOf('sh').replace('\\\n', '').trim().split('\n');
  const argsOf = (line) => [...line.split('npx varve ')[1].split(/ +/), '--url', url];
  expect(await varve(...argsOf(creation))).toMatchObject({ code: 0 });
  const input = `${/echo '(.*)' \|/.exec(publishing)[1]}\n`;
  expect(await runToEnd([VARVE, ...argsOf(publishing)], { input })).toMatchObject({
    code: 0,
  });
  const [statements, query] = blockOf('sql')
    .replace('http://127.0.0.1:8080', server.httpUrl)
    .split(/(?=SELECT)/);
  await soon(async () =>
    expect(await tools.call('engines.script', { statements, query })).toEqual([{ offset: 0, page: '/home' }]),
  );
});
