import { VarveError } from '@varve/runtime';

/** For each code, what became of an append that it rejects. */
const OUTCOMES = {
  INVALID_ARGUMENT: 'not-written',
  METADATA_UNAVAILABLE: 'not-written',
  NOT_ENOUGH_BOOKIES: 'not-written',
  NO_SUCH_LEDGER: 'not-written',
  ENTRY_TOO_LARGE: 'not-written',
  QUEUE_FULL: 'not-written',
  WRITER_CLOSED: 'not-written',
  LEDGER_FENCED: 'unknown',
  BOOKIES_UNAVAILABLE: 'unknown',
  BOOKIES_FULL: 'unknown',
} as const;

export type LedgerErrorCode = keyof typeof OUTCOMES;
export const LEDGER_ERROR_CODES = Object.keys(OUTCOMES) as LedgerErrorCode[];

export class LedgerError extends VarveError<LedgerErrorCode> {
  /** `unknown` means that the entry may still be in the ledger once it is closed (C2). */
  get outcome(): 'not-written' | 'unknown' {
    return OUTCOMES[this.code];
  }
}
