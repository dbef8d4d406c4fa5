import type { Broker } from '@varve/broker';
import type { Metrics } from './metrics.ts';

export function addTableMetrics(metrics: Metrics, broker: Broker): void {
  metrics.gauge(
    'varve_table_conversions',
    'Segments that are being written as Parquet, or waiting their turn.',
    () => broker.tables?.conversionCount ?? 0,
  );
  metrics.gauge(
    'varve_tables_failing',
    'Tables that this broker has tried to publish, and cannot.',
    () => broker.tables?.keeper.failingCount ?? 0,
  );
}
