import type { LedgerClient } from '@varve/bookie';
import type { Records } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import type { Compactor } from './compaction/compactor.ts';
import type { Diskless } from './diskless/diskless.ts';
import type { Bucket } from './objects/bucket.ts';
import type { LogCache } from './reading/log-cache.ts';
import type { SourceTables } from './source-table/source-tables.ts';
import type { Tables } from './table/tables.ts';

/** An owner's `records` and `ledgers` check, on every commit, that it is still the owner. */
export interface LogContext {
  readonly runtime: Runtime;
  readonly records: Records;
  readonly ledgers: LedgerClient;
  readonly cache: LogCache;
  readonly compactor: Compactor;
  readonly bucket?: Bucket | undefined;
  /** There is one of each wherever there is a bucket. */
  readonly diskless?: Diskless | undefined;
  readonly tables?: Tables | undefined;
  /** Missing unless the process may read some tables of other engines. */
  readonly sources?: SourceTables | undefined;
}
