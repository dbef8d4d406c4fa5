import { expect, test } from 'vitest';
import { Repeats } from '../src/real/repeats.ts';

test('a line is withheld for ten seconds, and then says how often', () => {
  const repeats = new Repeats();
  const verdicts = [0, 1, 9999, 10_000, 10_001].map((nowMs) => repeats.pass('a', nowMs));
  expect(verdicts).toEqual([0, undefined, undefined, 2, undefined]);
  expect(repeats.pass('b', 10_001)).toBe(0);
});

test('the oldest line is forgotten after a thousand others', () => {
  const repeats = new Repeats();
  for (let line = 0; line <= 1000; line++) repeats.pass(String(line), 0);
  expect([repeats.pass('1', 0), repeats.pass('0', 0)]).toEqual([undefined, 0]);
});
