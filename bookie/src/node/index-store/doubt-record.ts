import type { KeyValueChange } from '@varve/runtime';
import { type IndexStore, put, unusableIndex } from './index-store.ts';
import { keyOf } from './keys.ts';

/** Which ledgers may have lost an entry or a fence here: those with ids below a horizon (D5). */
export interface Doubt {
  /** Raised when the journal's last group was cut. It was probably never acknowledged. */
  readonly cutHorizon: number;
  /** Raised when something acknowledged is known, or likely, to be gone. */
  readonly damageHorizon: number;
}

export const NO_DOUBT: Doubt = { cutHorizon: 0, damageHorizon: 0 };

const KEY = keyOf('doubt');

export function putDoubt(doubt: Doubt): KeyValueChange {
  return put(KEY, [doubt.cutHorizon, doubt.damageHorizon]);
}

export async function readDoubt(store: IndexStore): Promise<Doubt> {
  const fields = (await store.get(KEY))?.fields;
  if (!fields) throw unusableIndex('its record of journal damage');
  return { cutHorizon: fields.next(), damageHorizon: fields.next() };
}
