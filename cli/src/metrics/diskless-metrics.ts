import type { Broker } from '@varve/broker';
import type { Metrics } from './metrics.ts';

export function addDisklessMetrics(metrics: Metrics, broker: Broker): void {
  metrics.counter(
    'varve_diskless_commits_total',
    "The cluster's, as far as this broker has followed them.",
    () => broker.disklessReading?.commitCount ?? 0,
  );
  metrics.gauge(
    'varve_diskless_unfiled_bytes',
    "The cluster's, in shared objects and not in segments yet.",
    () => broker.disklessReading?.unfiledBytes ?? 0,
  );
  metrics.gauge('varve_diskless_refusing', '1 while it cannot store diskless writes.', () =>
    Number(broker.disklessReading?.isRefusing ?? false),
  );
}
