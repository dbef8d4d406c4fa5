import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readInt64, writeInt64 } from '../src/index.ts';

const EDGES = [
  0,
  -1,
  2 ** 31,
  2 ** 32 - 1,
  2 ** 32,
  -(2 ** 32),
  Number.MAX_SAFE_INTEGER,
  Number.MIN_SAFE_INTEGER,
];

describe('64-bit integers', () => {
  it('are written as BigInt writes them, and read back', () => {
    const safeInteger = fc.oneof(fc.maxSafeInteger(), fc.integer(), fc.constantFrom(...EDGES));
    const property = fc.property(safeInteger, fc.nat(8), (value, position) => {
      const written = Buffer.alloc(16, 0xaa);
      const expected = Buffer.from(written);
      writeInt64(written, value, position);
      expected.writeBigInt64BE(BigInt(value), position);
      expect(written).toEqual(expected);
      expect(readInt64(written, position)).toBe(value);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
