import { OFFSET_MARGIN } from '@varve/log';

/** How far a restore puts each kind of counter ahead of its backup. */
export interface Margins {
  readonly ledgerIds: number;
  readonly epochs: number;
  readonly schemaVersions: number;
  readonly schemaIds: number;
  readonly offsets: number;
}

/**
 * Each grows with the backup's age, faster than its counter could. So even a second restore of one backup
 * starts past all that was given out after the first.
 */
export function marginsAfter(ageMs: number): Margins {
  const seconds = Math.max(0, Math.ceil(ageMs / 1000));
  return {
    ledgerIds: 1_000_000 + 1000 * seconds,
    epochs: 1_000_000 + seconds,
    schemaVersions: 1000 + Math.ceil(seconds / 10),
    schemaIds: 100_000 + 5 * seconds,
    offsets: OFFSET_MARGIN + 2 ** 20 * seconds,
  };
}
