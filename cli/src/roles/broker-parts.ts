import type { BrokerOptions, FarSides } from '@varve/broker';
import { Compactor, DEFAULT_CACHE_SIZES, DEFAULT_COMPACTOR_TUNING } from '@varve/log';
import type { Teardown } from '@varve/runtime';
import type { BrokerConfig, StandaloneConfig } from '../config/broker-options.ts';
import { brokerCaches, cacheShare } from '../memory-plan.ts';
import { observeBroker } from '../metrics/broker-metrics.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { openSourceTables } from './source-tables.ts';
import { openWorker } from './workers.ts';

/** What a broker is given alike, in a cluster or standalone. */
export function openBrokerParts(
  config: BrokerConfig | StandaloneConfig,
  metrics: Metrics,
  teardown: Teardown,
): Pick<BrokerOptions, 'maxMessageBytes' | 'cacheSizes' | 'sources' | 'compactor' | 'observer' | 'farSides'> {
  return {
    maxMessageBytes: config['max-message-bytes'],
    cacheSizes: brokerCaches(DEFAULT_CACHE_SIZES, config.memory),
    sources: openSourceTables(config, teardown),
    compactor: openCompactor(config.memory, teardown),
    observer: observeBroker(metrics),
    farSides: loadFarSides,
  };
}

/** It starts no thread until a partition needs compacting. */
function openCompactor(memoryBytes: number | undefined, teardown: Teardown): Compactor {
  const tableBytes = Math.floor(DEFAULT_COMPACTOR_TUNING.tableBytes * cacheShare(memoryBytes));
  return new Compactor(openWorker(teardown), { ...DEFAULT_COMPACTOR_TUNING, tableBytes });
}

/** A broker with no connector never loads the libraries for NATS and Redis. */
async function loadFarSides(): Promise<FarSides> {
  return (await import('@varve/broker/far-sides')).FAR_SIDES;
}
