import { beforeEach, expect, test } from 'vitest';
import { forgetHistories, HISTORY_MS, withReading } from '../src/charts/history.ts';

beforeEach(forgetHistories);

test('a reading that is drawn twice counts once, and a late one not at all', () => {
  withReading('lag', 1000, 5);
  withReading('lag', 3000, 6);
  withReading('lag', 3000, 7);
  expect(withReading('lag', 2000, 9)).toEqual([
    [1000, 5],
    [3000, 7],
  ]);
});

test('old readings are dropped, and so are the series that were not added to for longest', () => {
  withReading('lag', 0, 1);
  expect(withReading('lag', HISTORY_MS + 1, 2)).toHaveLength(1);
  for (let index = 0; index < 200; index++) withReading(`other ${index}`, 0, 0);
  expect(withReading('lag', HISTORY_MS + 2000, 3)).toHaveLength(1);
  expect(withReading('other 199', 2000, 0)).toHaveLength(2);
});
