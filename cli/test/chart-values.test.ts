import { readFileSync } from 'node:fs';
import { overridesSchema } from '@varve/broker';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { bookieSchema } from '../src/config/bookie-options.ts';
import { brokerSchema } from '../src/config/broker-options.ts';

const { properties, definitions } = JSON.parse(
  readFileSync(new URL('../../helm/values.schema.json', import.meta.url), 'utf8'),
);
const AMOUNTS = [-2, -1, 0, 1, 14, 15, 17, 30, 999, 1000, 1024, 9999, 10_001, 600_001, 5e6];
const UNITS = ['ms', 's', 'm', 'M', 'd', 'kB', 'KiB', 'Mi', 'MB', 'GiB'];
const CANDIDATES = [
  ...AMOUNTS.flatMap((amount) => [amount, String(amount), ...UNITS.map((unit) => `${amount}${unit}`)]),
  ...[
    true,
    '',
    'eu west',
    'eu-1',
    '--x',
    '0.1ms',
    '1.5 d',
    'hold',
    'full',
    'tiered',
    'compact,delete',
    'a,b=c',
    '$(HOME)',
    'stop',
    's3://lake/tables',
  ],
];

test.each([
  ['settings', properties.settings, overridesSchema],
  ['broker options', definitions.brokerOptions, brokerSchema],
  ['bookie options', definitions.bookieOptions, bookieSchema],
])('the chart lets through no %s that would stop a pod from starting', (_, section, schema) => {
  const isAllowed = new Ajv({ strict: false }).compile({ ...section, definitions });
  for (const key of Object.keys(section.properties)) {
    const allowed = CANDIDATES.filter((value) => isAllowed({ [key]: value }));
    expect(allowed, key).not.toEqual([]);
    expect(
      allowed.filter((value) => !schema.shape[key].safeParse(String(value)).success),
      key,
    ).toEqual([]);
  }
});

test('the chart takes every setting but the quorums, and those that are about one table', () => {
  const settings = Object.keys(overridesSchema.shape).filter(
    (key) => !/^(ledger\.|table\.source(\.after)?$)/.test(key),
  );
  expect(Object.keys(properties.settings.properties).sort()).toEqual(settings.sort());
});
