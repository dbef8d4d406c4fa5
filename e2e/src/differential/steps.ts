import type { Dice } from '../dice.ts';

export type WeightedSteps = readonly (readonly [weight: number, step: () => Promise<unknown>])[];

export async function takeSteps(dice: Dice, count: number, steps: WeightedSteps): Promise<void> {
  const urn = steps.flatMap(([weight, step]) => Array.from({ length: weight }, () => step));
  for (let taken = 0; taken < count; taken++) await dice.pick(urn)();
}

/** At least one of the items, each at most once, in any order. */
export function someOf<T>(dice: Dice, items: readonly T[], most = items.length): T[] {
  const left = [...items];
  const count = dice.whole(1, Math.min(most, left.length));
  return Array.from({ length: count }).flatMap(() => left.splice(dice.below(left.length), 1));
}

/** Now and then, one of the odd values. */
export function mostly<T>(dice: Dice, usual: T, ...odd: T[]): T {
  return dice.chance(0.8) ? usual : dice.pick(odd);
}
