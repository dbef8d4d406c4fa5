import { type Random, shuffled } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import type { RunningBookie } from './bookie-directory.ts';
import { LedgerError } from './ledger-error.ts';

/** Picks bookies at random, one zone after another, so that neighbours in the ensemble differ in zone. */
export function pickEnsemble(random: Random, running: readonly RunningBookie[], size: number): BookieId[] {
  if (running.length < size) {
    const shortage = `an ensemble of ${size} needs as many bookies, and ${running.length} are running`;
    throw new LedgerError('NOT_ENOUGH_BOOKIES', `${shortage}; start more, or lower the ensemble`);
  }
  const zones = new Map<string | undefined, BookieId[]>();
  for (const { id, zone } of shuffled(random, running)) zones.set(zone, [...(zones.get(zone) ?? []), id]);

  const ensemble: BookieId[] = [];
  while (ensemble.length < size) {
    for (const bookies of zones.values()) ensemble.push(...bookies.splice(0, 1));
  }
  return ensemble.slice(0, size);
}
