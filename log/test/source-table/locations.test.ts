import { expect, test } from 'vitest';
import { AllowedFiles } from '../../src/source-table/allowed-files.ts';
import { parseMetadata } from '../../src/source-table/iceberg/table-metadata.ts';

const allowed = new AllowedFiles(undefined, [
  's3://lake/open',
  'file:///srv/lake',
  'https://catalog.test/v1/open',
]);

test.each([
  ['s3://lake/open/', 's3://lake/open'],
  ['s3a://lake/open/a=b%2Fc/d e.parquet', 's3://lake/open/a=b%2Fc/d e.parquet'],
  ['file:/srv/lake/t', 'file:///srv/lake/t'],
  ['/srv/lake/t', 'file:///srv/lake/t'],
  [
    'https://CATALOG.test:443/v1/open/namespaces/a%1Fb/tables/t',
    'https://catalog.test/v1/open/namespaces/a%1Fb/tables/t',
  ],
])('%s is allowed, as %s', (given, plain) => {
  expect(allowed.check(given)).toBe(plain);
});

test.each([
  's3://lake/opened/t',
  's3://lake/open/../shut',
  's3://lake.other/open',
  'file://host/srv/lake/t',
  'file:///srv/lake/t\0',
  'file:///srv/lake\\..\\shut',
  'srv/lake/t',
  'gs://lake/open',
  'http://catalog.test/v1/open/t',
  'https://catalog.test:8443/v1/open/t',
  'https://catalog.test@other.test/v1/open/t',
  'https://catalog.test/v1/open/%2E%2E/shut',
  'https://catalog.test/v1/open/..%2Fshut',
  'https://catalog.test/v1/open/..;/shut',
  'https://catalog.test/v1/open/t?x=1',
])('%j is refused, with the remedy', (given) => {
  expect(() => allowed.check(given)).toThrow('--table-sources');
});

test.each([
  ['a secret', /^cannot read u: it is not JSON$/],
  ['null', /as Iceberg metadata/],
  ['{"format-version":3}', /only versions 1 and 2/],
  ['{"format-version":2,"snapshots":[{}]}', /snapshots.0.snapshot-id is invalid/],
])('the metadata %s is refused', (text, complaint) => {
  expect(() => parseMetadata('u', Buffer.from(text))).toThrow(complaint);
});
