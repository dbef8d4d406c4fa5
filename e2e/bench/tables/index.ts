import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { withCluster } from '../cluster/stage.ts';
import { type StoreStage, withStore } from '../cluster/store-stage.ts';
import type { Report, Scenario } from '../scenario.ts';
import { measureSize } from './size.ts';
import { measureSpeed } from './speed.ts';

/** One broker, three bookies and MinIO. */
function onCluster(
  measure: (cluster: LocalCluster, stage: StoreStage, report: Report) => Promise<void>,
): Scenario {
  return (options, report) =>
    withStore(options, (stage) =>
      withCluster(stage.options, { brokers: 1, bookies: 3, broker: stage.brokerWith(0) }, (cluster) =>
        measure(cluster, stage, report),
      ),
    );
}

export const TABLE_SCENARIOS: Record<string, Scenario> = {
  'table-size': onCluster(measureSize),
  'table-speed': onCluster(measureSpeed),
};
