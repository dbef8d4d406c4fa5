import { expect, test } from 'vitest';
import { CompactionChecker } from '../src/simulation/checker/compaction-checker.ts';

const WRITTEN = [
  { key: 'a', value: '1' },
  { key: 'b', value: '1' },
  { key: 'a', value: '2' },
  { key: 'b', value: null },
];
const rowsAt = (...offsets) => offsets.map((offset) => ({ ...WRITTEN[offset], offset }));

function checkerOf(reports) {
  const checker = new CompactionChecker((rule, story) => reports.push(`${rule}: ${story}`));
  checker.receipted(0, WRITTEN);
  return checker;
}

test.each([
  ['nothing in a sound scan', rowsAt(1, 2), []],
  ['a missing value', rowsAt(0, 3), [expect.stringContaining('lacks offset 2')]],
  ['a changed value', [{ key: 'a', value: '1', offset: 2 }], [expect.stringContaining('2 has changed')]],
  ['a wrong order', rowsAt(2, 0), [expect.stringContaining('0 came out of order')]],
])('the compaction checker finds %s', (_, rows, expected) => {
  const reports = [];
  checkerOf(reports).judge({ rows, endOffset: 4 });
  expect(reports).toEqual(expected);
});

test('the compaction checker finds a deleted value that is left, and a batch that was stored twice', () => {
  const reports = [];
  const checker = checkerOf(reports);
  expect([rowsAt(1, 2), rowsAt(2)].map((rows) => checker.findSurplus({ rows, endOffset: 4 }))).toEqual([
    1,
    undefined,
  ]);
  checker.receipted(8, WRITTEN);
  expect(reports).toEqual([expect.stringContaining('C3')]);
});
