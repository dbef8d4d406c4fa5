import { expect, test } from 'vitest';
import { standaloneSchema } from '../src/config/broker-options.ts';
import { loadConfig } from '../src/config/load-config.ts';
import { objectStoreUrl } from '../src/config/object-store-options.ts';

test.each([
  ['s3://history', { kind: 's3', bucket: 'history', folder: '' }],
  [' s3://my.bucket/ ', { kind: 's3', bucket: 'my.bucket', folder: '' }],
  ['S3://history/prod/eu west//', { kind: 's3', bucket: 'history', folder: 'prod/eu west' }],
  ['file:///srv/my%20objects', { kind: 'folder', directory: '/srv/my objects' }],
  ['file:///srv/my objects', { kind: 'folder', directory: '/srv/my objects' }],
])('%s names a store', (url, address) => {
  expect(objectStoreUrl().parse(url)).toEqual(address);
});

test.each([
  'history',
  '/srv/objects',
  'file://objects',
  'file:objects',
  'file:///',
  'gs://history',
  'https://history.s3.amazonaws.com',
  's3://',
  's3://host:9000/history',
  's3://key:secret@history',
  's3://history/a/../b',
  's3://history/a//b',
  's3://history/a?region=eu',
  `s3://history/${'é'.repeat(251)}`,
])('%s is refused, with the forms that are taken', (url) => {
  expect(objectStoreUrl().safeParse(url).error?.issues[0].message).toContain(
    's3://BUCKET/PREFIX or file:///DIR',
  );
});

test('a refusal does not repeat a secret that was put in the URL', async () => {
  const flags = { 'object-store': 's3://key:se/cret@history' };
  await expect(loadConfig(standaloneSchema, flags, {})).rejects.toThrow(
    '--object-store cannot be "s3://…@history"',
  );
});
