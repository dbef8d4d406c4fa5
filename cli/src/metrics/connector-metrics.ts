import type { Broker } from '@varve/broker';
import type { Metrics } from './metrics.ts';

export function addConnectorMetrics(metrics: Metrics, { connectors }: Broker): void {
  metrics.counter(
    'varve_connector_messages_total',
    'Moved by its tasks, either way.',
    () => connectors?.totals.moved ?? 0,
  );
  metrics.counter(
    'varve_connector_dead_letters_total',
    'That its tasks could not move.',
    () => connectors?.totals.deadLettered ?? 0,
  );
  metrics.gauge(
    'varve_connector_tasks_failing',
    'Its tasks whose last attempt failed.',
    () => connectors?.failures.length ?? 0,
  );
}
