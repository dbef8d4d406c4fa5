import type { Records } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import type { Bookies } from './bookies.ts';

/** What writers, readers and recovery all work with. */
export interface LedgerContext {
  readonly runtime: Runtime;
  readonly records: Records;
  readonly bookies: Bookies;
}
