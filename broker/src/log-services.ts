import type { LedgerClient } from '@varve/bookie';
import { Bucket, Compactor, Diskless, LogCache, type LogContext, SourceTables, Tables } from '@varve/log';
import type { Records } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import type { BrokerOptions } from './broker-options.ts';

/** All that the partitions of one broker share for storing and reading records. None of it is started. */
export function logServicesOf(
  runtime: Runtime,
  records: Records,
  ledgers: LedgerClient,
  options: BrokerOptions,
): LogContext {
  const { objects, sources, cacheSizes, compactor = new Compactor() } = options;
  const bucket = objects && new Bucket(runtime, records, objects.store, objects.tuning);
  const diskless = bucket && new Diskless(runtime, records, bucket, objects?.diskless);
  const basics = { runtime, records, ledgers, cache: new LogCache(cacheSizes), compactor };
  return {
    ...basics,
    bucket,
    diskless,
    tables: bucket && new Tables({ ...basics, bucket }, objects?.tables),
    sources: sources && new SourceTables(runtime.clock, sources),
  };
}
