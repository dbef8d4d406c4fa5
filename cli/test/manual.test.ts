import { readFileSync } from 'node:fs';
import { overridesSchema } from '@varve/broker';
import { expect, test } from 'vitest';
import { bookieSchema } from '../src/config/bookie-options.ts';
import { brokerSchema, standaloneSchema } from '../src/config/options.ts';

const MANUAL = readFileSync(new URL('../../docs/standalone.md', import.meta.url), 'utf8');

test.each([
  ['Options', standaloneSchema],
  ['Topic settings', overridesSchema],
])('the manual\'s table of "%s" lists exactly what the code takes', (heading, schema) => {
  const section = MANUAL.split('\n## ').find((text) => text.startsWith(heading));
  const listed = [...section.matchAll(/^\| `([^`]+)` \|/gm)].map(([, key]) => key);
  expect(listed.sort()).toEqual(Object.keys(schema.shape).sort());
});

const CLUSTER_MANUAL = readFileSync(new URL('../../docs/cluster.md', import.meta.url), 'utf8');

test.each([
  ['Broker options', brokerSchema],
  ['Bookie options', bookieSchema],
])('the manual\'s "%s" name all that the code takes', (heading, schema) => {
  const section = CLUSTER_MANUAL.split('\n## ').find((text) => text.startsWith(heading));
  expect(Object.keys(schema.shape).filter((key) => !section.includes(`\`${key}\``))).toEqual([]);
});
