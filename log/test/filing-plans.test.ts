import { KiB, MiB } from '@varve/runtime';
import { expect, test } from 'vitest';
import { absorbable } from '../src/diskless/absorbing.ts';
import { Opening } from '../src/diskless/opening.ts';
import { filingGroupsOf, isCheapestToFile } from '../src/index.ts';
import { KEEP_ALL } from './machine-rig.ts';

const NO_PRODUCERS = { kafka: { producers: [] }, pulsar: { sequences: [], chunks: [] } };

/** Each object has a slice of every opening. */
function openingsWith(openingCount, objectCount, sliceBytes) {
  const objects = Array.from({ length: objectCount }, (_, number) => ({ key: `o${number}`, uses: 0 }));
  return Array.from({ length: openingCount }, (_, id) => {
    const opening = new Opening(id, { bundle: 'b', endOffset: 0, producers: NO_PRODUCERS });
    for (const object of objects)
      opening.add({ object, startByte: id * sliceBytes, endByte: (id + 1) * sliceBytes });
    return opening;
  });
}

test('neighbours are filed together, with one read of each object, as far as they fit in memory', () => {
  const groups = filingGroupsOf(openingsWith(5, 2, 100), 600);
  expect(groups.map(({ ranges }) => [ranges.size, ranges.get('o1')])).toEqual([
    [2, { start: 0, end: 300 }],
    [2, { start: 300, end: 500 }],
  ]);
});

test.each([
  ['all fits in memory', 10, 100, 40 * KiB, false],
  ['a few partitions no longer do', 10, 600, 10 * KiB, true],
  ['so many do not that their segments would be tiny', 1000, 100, KiB, false],
  ['each read is large enough', 2, 100, 2 * MiB, false],
])('filing comes early or not when %s', (_, openingCount, objectCount, sliceBytes, isEarly) => {
  expect(isCheapestToFile(openingsWith(openingCount, objectCount, sliceBytes))).toBe(isEarly);
});

test.each([
  ['tiny ones at once', [4096, 100, 100], 100, 2],
  ['no small ones while they are few', [4096, 4096], 4096, 0],
  ['several small ones, and no large one', [40_000, ...Array(8).fill(1024)], 1024, 8],
  ['a few that make a large one', [15_000, 15_000], 15_000, 2],
])('a new segment takes in %s', (_, sizesKiB, newKiB, count) => {
  const recent = sizesKiB.map((size, at) => ({
    firstOffset: at,
    bytes: size * KiB,
    lastAppendTime: 0,
    copies: [],
  }));
  const head = { recent, endOffset: recent.length, tier: { localOffset: recent.length } };
  expect(absorbable(head, [{ startByte: 0, endByte: newKiB * KiB, appendTime: 0 }], KEEP_ALL)).toHaveLength(
    count,
  );
});
