import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { temporaryDirectory } from '@varve/testing';
import { expect, onTestFinished, test } from 'vitest';
import { standaloneSchema } from '../src/config/broker-options.ts';
import { askCatalog } from '../src/source-tables/catalog-request.ts';
import { LocalFiles } from '../src/source-tables/local-files.ts';

const ALL = { start: 0, end: 100 };

test('local files are read by their literal names, and a link only if it stays within the allowed folders', async () => {
  const root = temporaryDirectory();
  mkdirSync(`${root}/open`);
  writeFileSync(`${root}/open/a%2Fb`, 'open');
  writeFileSync(`${root}/opened`, 'shut');
  symlinkSync(`${root}/open/a%2Fb`, `${root}/open/within`);
  symlinkSync(`${root}/opened`, `${root}/open/out`);
  const folder = `file://${root}/open`;
  const files = new LocalFiles([folder]);
  expect(String(await files.read(`${folder}/a%2Fb`, { start: 1, end: 100 }))).toBe('pen');
  expect(String(await files.read(`${folder}/within`, ALL))).toBe('open');
  await expect(files.read(`${folder}/out`, ALL)).rejects.toThrow('leads out of --table-sources');
  await expect(files.read(folder, ALL)).rejects.toThrow('is not a plain file');
  await expect(files.read(`${folder}/gone`, ALL)).rejects.toMatchObject({ code: 'OBJECT_MISSING' });
  expect(await files.namesIn(`${folder}/gone`)).toEqual([]);
});

test('a catalog gets the token, and may neither redirect nor answer without end', async () => {
  const asked = [];
  const server = createServer(({ url, headers }, response) => {
    asked.push(url);
    const status = { '/moved': 302, '/busy': 503 }[url] ?? 200;
    response.writeHead(status, { location: '/elsewhere', connection: 'close' }).end(headers.authorization);
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => server.close());
  const tokenFile = `${temporaryDirectory()}/token`;
  writeFileSync(tokenFile, 'made-up\n');
  const ask = (path, maxBytes = 100) =>
    askCatalog(`http://127.0.0.1:${server.address().port}${path}`, maxBytes, tokenFile);

  expect(String(await ask('/table'))).toBe('Bearer made-up');
  await expect(ask('/table', 5)).rejects.toThrow('gives over 5 bytes');
  await expect(ask('/moved')).rejects.toMatchObject({ code: 'OBJECT_STORE_REFUSED' });
  await expect(ask('/busy')).rejects.toMatchObject({ code: 'OBJECT_STORE_UNAVAILABLE' });
  expect(asked).not.toContain('/elsewhere');
});

test('--table-sources takes plain prefixes, and no table can be named for every topic', () => {
  const { 'table-sources': sources, set } = standaloneSchema.shape;
  expect(sources.parse('s3://lake/a/, file:///srv/lake')).toEqual(['s3://lake/a', 'file:///srv/lake']);
  for (const given of ['s3://', 'file:///', 'https://', 's3://lake/a/..', 's3://lake,'])
    expect(sources.safeParse(given).success, given).toBe(false);
  expect(set.safeParse({ 'table.source': 's3://lake/a' }).success).toBe(false);
});
