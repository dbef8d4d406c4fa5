import { GiB, KiB, MiB } from '@varve/runtime';
import { describe, expect, test } from 'vitest';
import type { z } from 'zod';
import { durationMs, onOff, sizeBytes, wholeNumber } from '../../src/catalog/quantities.ts';

const NOT_NUMBERS = [
  '',
  ' ',
  'ten',
  '1,000',
  '1.000',
  '0x10',
  '1e3',
  '--1',
  1.5,
  Number.NaN,
  2 ** 53,
  null,
  true,
  [1],
  {},
];

function complaintOf(schema: z.ZodType, given: unknown): string | undefined {
  return schema.safeParse(given).error?.issues[0]?.message;
}

describe('durations', () => {
  const duration = durationMs({ min: -1 });

  test.for<[unknown, number]>([
    [1500, 1500],
    ['1500', 1500],
    ['-1', -1],
    ['0s', 0],
    ['250ms', 250],
    ['1.1s', 1100],
    [' 30 s ', 30_000],
    ['5m', 300_000],
    ['1.5H', 5_400_000],
    ['7d', 604_800_000],
  ])('%j is %d ms', ([given, ms]) => {
    expect(duration.parse(given)).toBe(ms);
  });

  test.for(
    [...NOT_NUMBERS, '-2', '-1s', '-0.001s', '0.0001s', '6M', '1y', '1h30m', '5MiB', '1constructor'].map(
      (given) => [given],
    ),
  )('%j is refused with examples', ([given]) => {
    expect(complaintOf(duration, given)).toBe('use milliseconds or a time such as 30s or 7d, at least -1');
  });
});

describe('sizes', () => {
  const size = sizeBytes({ min: 1, max: 16 * GiB });

  test.for<[string, number]>([
    ['1', 1],
    ['512B', 512],
    ['2kB', 2000],
    ['2KiB', 2 * KiB],
    ['64 mib', 64 * MiB],
    ['64Mi', 64 * MiB],
    ['0.5GB', 5e8],
    ['16GiB', 16 * GiB],
  ])('%j is %d bytes', ([given, bytes]) => {
    expect(size.parse(given)).toBe(bytes);
  });

  test.for(['0', '0.5B', '17GiB', '64M', '30s'])('%j is refused with the range', (given) => {
    expect(complaintOf(size, given)).toBe(`use bytes or a size such as 64MiB, from 1 to ${16 * GiB}`);
  });
});

test('a whole number takes no unit, and both of its bounds', () => {
  const count = wholeNumber({ min: 0, max: 10 });
  expect(['0', '010', 10].map((given) => count.parse(given))).toEqual([0, 10, 10]);
  for (const given of [...NOT_NUMBERS, -1, '11', '1k']) {
    expect(complaintOf(count, given)).toBe('use a whole number, from 0 to 10');
  }
});

test('a switch takes the usual words', () => {
  for (const given of [true, 'true', 'TRUE', 'yes', 'on', '1']) expect(onOff.parse(given)).toBe(true);
  for (const given of [false, 'False', 'no', 'off', '0']) expect(onOff.parse(given)).toBe(false);
  for (const given of ['', 'maybe', null]) expect(complaintOf(onOff, given)).toBe('use true or false');
});
