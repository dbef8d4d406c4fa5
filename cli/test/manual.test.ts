import { readFileSync } from 'node:fs';
import { overridesSchema } from '@varve/broker';
import { expect, test } from 'vitest';
import { standaloneSchema } from '../src/config/options.ts';

const MANUAL = readFileSync(new URL('../../docs/standalone.md', import.meta.url), 'utf8');

test.each([
  ['Options', standaloneSchema],
  ['Topic settings', overridesSchema],
])('the manual\'s table of "%s" lists exactly what the code takes', (heading, schema) => {
  const section = MANUAL.split('\n## ').find((text) => text.startsWith(heading));
  const listed = [...section.matchAll(/^\| `([^`]+)` \|/gm)].map(([, key]) => key);
  expect(listed.sort()).toEqual(Object.keys(schema.shape).sort());
});
