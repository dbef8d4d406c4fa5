import { expect, test } from 'vitest';
import { Stretches } from '../src/layout.ts';

function toldOf(count, placesAt) {
  const stretches = new Stretches();
  for (let index = 0; index < count; index++) {
    const span = { firstOffset: 10 * index, endOffset: 10 * index + 10, bytes: 7, lastAppendTime: index };
    stretches.add({ ...span, segmentCount: 1, state: 'closed', places: placesAt(index), ledgerId: index });
  }
  return stretches.all;
}

test('the newest segments stay apart, and older ones are joined while they are in the same places', () => {
  const all = toldOf(1000, (index) => (index < 300 ? ['parquet'] : ['ledger', 'object']));
  expect(all.slice(0, 3)).toMatchObject([
    {
      firstOffset: 0,
      endOffset: 3000,
      segmentCount: 300,
      bytes: 2100,
      places: ['parquet'],
      ledgerId: undefined,
    },
    {
      firstOffset: 3000,
      endOffset: 8000,
      segmentCount: 500,
      places: ['ledger', 'object'],
      lastAppendTime: 799,
    },
    { firstOffset: 8000, endOffset: 8010, segmentCount: 1, ledgerId: 800 },
  ]);
  expect(all).toHaveLength(202);
});

test('however often the places change, the list is bounded and leaves nothing out', () => {
  const all = toldOf(5000, (index) => (index % 2 === 0 ? ['ledger'] : ['object']));
  expect(all).toHaveLength(250);
  expect(all.map(({ firstOffset }) => firstOffset)).toEqual([
    0,
    ...all.slice(0, -1).map(({ endOffset }) => endOffset),
  ]);
  expect(all[49]).toMatchObject({ segmentCount: 4751, places: ['ledger', 'object'] });
});
