import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { decodeRecord } from '../../metadata/src/record-type.ts';
import { LAYERS } from '../layers.ts';

const DECLARATION = /^(?:export )?const (\w+): RecordType</gm;

const SAMPLES = readFileSync('e2e/test/data-sets/records.jsonl', 'utf8')
  .trimEnd()
  .split('\n')
  .map((line) => JSON.parse(line));

async function typesDeclaredIn(path) {
  const names = Array.from(readFileSync(path, 'utf8').matchAll(DECLARATION), ([, name]) => name);
  const exported = names.length > 0 && (await import(resolve(path)));
  return names.map((name) => exported[name] ?? expect.unreachable(`${path} must export ${name}`));
}

const sources = LAYERS.flatMap((layer) =>
  readdirSync(`${layer}/src`, { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .map((path) => `${layer}/src/${path}`),
);
const TYPES = (await Promise.all(sources.map(typesDeclaredIn))).flat();

test.each(TYPES)("the $name record has a sample in today's format", ({ name, format }) => {
  expect(SAMPLES).toContainEqual(expect.objectContaining({ name, format }));
});

test('every stored sample decodes, and loses nothing', () => {
  for (const { name, format, data } of SAMPLES) {
    const type = TYPES.find((each) => each.name === name) ?? expect.unreachable(`no type reads ${name}`);
    const bytes = Buffer.from(JSON.stringify({ format, stamp: '', data }));
    expect({ name, data: decodeRecord(type, '/sample', bytes) }).toMatchObject({ name, data });
  }
});
