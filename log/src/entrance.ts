import type { NewEntry } from './entry.ts';
import type { LogError } from './log-error.ts';
import type { Idempotence } from './producers/idempotent-producers.ts';
import type { Sequences } from './producers/producer-sequences.ts';
import type { AppendReceiver } from './writing/appender.ts';

/** The way into a partition under its present storage class. */
export interface Entrance {
  /** Why an entry would be refused now, if it would. */
  readonly refusal?: LogError | undefined;
  /** Missing where nothing is stored. */
  readonly sequences?: Sequences;
  readonly idempotence?: Idempotence;
  /**
   * Throws `INVALID_ENTRY` for an entry past the limits. The caller bounds how much it has in flight, and may reuse the
   * payload's memory once the receiver has heard.
   */
  append(entry: NewEntry, receiver: AppendReceiver): void;
}
