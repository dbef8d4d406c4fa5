import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dateText, timestampText } from '../../src/source-table/rows/times.ts';

test('a time is written as Date writes it', () => {
  fc.assert(
    fc.property(fc.date({ noInvalidDate: true }), (date) => {
      expect(timestampText(BigInt(date.getTime()) * 1_000_000n)).toBe(date.toISOString().replace('Z', '000'));
    }),
  );
});

test('the ends of each type can be written, though Date has no such times', () => {
  expect([dateText(2 ** 31 - 1), dateText(-(2 ** 31))]).toEqual(['+5881580-07-11', '-5877641-06-23']);
  expect(timestampText((2n ** 63n - 1n) * 1000n)).toBe('+294247-01-10T04:00:54.775807');
});
