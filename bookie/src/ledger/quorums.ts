import { z } from 'zod';
import { LedgerError } from './ledger-error.ts';

/** A writer keeps each entry's replies in one bit mask. */
export const MAX_ENSEMBLE = 30;

export const quorumsSchema = z.object({
  /** How many bookies the ledger is striped over (E). */
  ensemble: z.int().min(1).max(MAX_ENSEMBLE),
  /** How many of them each entry is sent to (Qw). */
  write: z.int().min(1),
  /** How many of those must fsync it before it is confirmed (Qa). */
  ack: z.int().min(1),
});
export type Quorums = z.infer<typeof quorumsSchema>;

export const DEFAULT_QUORUMS: Quorums = { ensemble: 3, write: 3, ack: 2 };

export function checkQuorums(quorums: Quorums): void {
  const { ensemble, write, ack } = quorums;
  if (quorumsSchema.safeParse(quorums).success && ensemble >= write && write >= ack) return;
  const rule = `${MAX_ENSEMBLE} ≥ ensemble ≥ write quorum ≥ ack quorum ≥ 1`;
  throw new LedgerError('INVALID_ARGUMENT', `quorums ${ensemble}/${write}/${ack} break the rule ${rule}`);
}

/** How many bookies of a write set must be out of play before the rest cannot confirm an entry. */
export function blockingCount(quorums: Quorums): number {
  return quorums.write - quorums.ack + 1;
}
