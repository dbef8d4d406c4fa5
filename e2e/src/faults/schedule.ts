import { shuffled } from '@varve/runtime';
import type { Dice } from '../dice.ts';
import { FAULTS, type Fault } from './faults.ts';

/** From too brief to be noticed, to longer than a take-over and a session. */
const HOLD_MS = { least: 200, most: 7000 };
const MOST_AT_ONCE = 3;

export interface Round {
  readonly blows: readonly { readonly fault: Fault; readonly afterMs: number }[];
  /** From the last blow to the healing. */
  readonly holdMs: number;
}

/** Deals faults as from a deck of cards, so that all have struck before any strikes twice. */
export function* roundsOf(dice: Dice): Generator<Round, never> {
  for (;;) {
    let deck = shuffled(dice, FAULTS);
    while (deck.length > 0) {
      const firstOfEachTier = deck.filter((fault) => fault === deck.find(({ tier }) => tier === fault.tier));
      const hand = firstOfEachTier.slice(0, dice.whole(1, MOST_AT_ONCE));
      deck = deck.filter((fault) => !hand.includes(fault));
      const blows = hand.map((fault) => ({ fault, afterMs: dice.spread(1, 1500) }));
      yield { blows, holdMs: dice.whole(HOLD_MS.least, HOLD_MS.most) };
    }
  }
}
