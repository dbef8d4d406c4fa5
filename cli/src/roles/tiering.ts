import type { BrokerOptions } from '@varve/broker';
import { DEFAULT_BUCKET_TUNING, DEFAULT_DISKLESS_TUNING } from '@varve/log';
import type { Runtime, Teardown, Workers } from '@varve/runtime';
import type { StandaloneConfig } from '../config/broker-options.ts';
import type { objectStoreOptions, StoreAddress } from '../config/object-store-options.ts';
import { cacheShare } from '../memory-plan.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { observeObjectStore } from '../metrics/object-metrics.ts';
import { openObjectStore } from '../object-store.ts';
import { openWorker } from './workers.ts';

/** Room for a row group's cells to die young. */
const TABLE_YOUNG_MIB = 96;

/** What a broker needs for tiered and diskless topics. It has the metrics even with no store. */
export async function openTiering(
  runtime: Runtime,
  address: StoreAddress | undefined,
  config: Pick<StandaloneConfig, keyof typeof objectStoreOptions | 'memory'>,
  { metrics, teardown }: { metrics: Metrics; teardown: Teardown },
): Promise<BrokerOptions['objects']> {
  const observe = observeObjectStore(metrics);
  if (!address) return undefined;
  const { uploadBytes, backfillBytesPerSecond } = DEFAULT_BUCKET_TUNING;
  const { flushMs, flushBytes, cacheBytes } = DEFAULT_DISKLESS_TUNING;
  const openTableWorker = (): Workers =>
    openWorker(teardown, Math.floor(TABLE_YOUNG_MIB * cacheShare(config.memory)));
  return {
    store: await openObjectStore(runtime, address, teardown, observe),
    tuning: {
      uploadBytes: uploadBytes * cacheShare(config.memory),
      backfillBytesPerSecond: config['backfill-rate'] ?? backfillBytesPerSecond,
    },
    diskless: {
      ...DEFAULT_DISKLESS_TUNING,
      flushMs: config['diskless-flush-time'] ?? flushMs,
      flushBytes: config['diskless-flush-bytes'] ?? flushBytes,
      cacheBytes: Math.floor(cacheBytes * cacheShare(config.memory)),
    },
    tables: { workers: { converting: openTableWorker(), replaying: openTableWorker() } },
  };
}
