import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeName, encodeName, numberedPath } from '../src/index.ts';
import { isValidPath } from '../src/validation.ts';
import { HOSTILE_NAMES } from './support/hostile-names.ts';

function expectOneReversibleSegment(name: string): void {
  const segment = encodeName(name);
  expect(segment).toMatch(/^[^/]+$/);
  expect(isValidPath(`/${segment}`)).toBe(true);
  expect(decodeName(segment)).toBe(name);
}

test.each(HOSTILE_NAMES)('the name %j becomes one segment, reversibly', expectOneReversibleSegment);

test('so does any run of code units and hostile names', () => {
  const codeUnit = fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit));
  const anyName = fc.string({ unit: fc.oneof(codeUnit, fc.constantFrom(...HOSTILE_NAMES)) });
  fc.assert(fc.property(anyName, expectOneReversibleSegment), { numRuns: 1000 });
});

test('encoded names are a stored format', () => {
  const names = ['Orders-eu_1', 'a.b/c', '😀', '\ud83d', ''];
  expect(names.map(encodeName)).toEqual(['Orders-eu_1', 'a%2Eb%2Fc', '%F0%9F%98%80', '%uD83D', '%']);
});

test('numbered nodes fill folders of ten thousand', () => {
  expect(numberedPath('/l', 9999)).toBe('/l/0/0/9999');
  expect(numberedPath('/l', 10_000)).toBe('/l/0/1/10000');
  expect(numberedPath('/l', 123_456_789)).toBe('/l/1/2345/123456789');
});
