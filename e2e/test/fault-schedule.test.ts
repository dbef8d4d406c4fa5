import { expect, test } from 'vitest';
import { Dice } from '../src/dice.ts';
import { FAULTS } from '../src/faults/faults.ts';
import { roundsOf } from '../src/faults/schedule.ts';

test('a seed decides the faults, and each strikes before any strikes twice', () => {
  const deal = (seed) => {
    const names = [];
    for (const { blows } of roundsOf(new Dice(seed))) {
      expect(new Set(blows.map(({ fault }) => fault.tier)).size).toBe(blows.length);
      if (names.push(...blows.map(({ fault }) => fault.name)) >= FAULTS.length) return names;
    }
  };
  expect(deal(1)).toEqual(deal(1));
  expect(deal(1)).not.toEqual(deal(2));
  expect(deal(1).sort()).toEqual(FAULTS.map(({ name }) => name).sort());
});
