import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { type StoreStage, withStore } from '../cluster/store-stage.ts';
import type { Report, Scenario } from '../scenario.ts';
import { measureCommitRate } from './commit-rate.ts';
import { measureLatency } from './latency.ts';
import { withZones } from './stage.ts';
import { measureCost, measureThroughput } from './volume.ts';
import { measureWidth } from './width.ts';

function inZones(
  measure: (cluster: LocalCluster, stage: StoreStage, report: Report) => Promise<void>,
): Scenario {
  return (options, report) =>
    withStore(options, (stage) => withZones(stage, (cluster) => measure(cluster, stage, report)));
}

export const DISKLESS_SCENARIOS: Record<string, Scenario> = {
  'diskless-latency': inZones((cluster, { options }, report) =>
    measureLatency(cluster, options.scale, report),
  ),
  'diskless-width': inZones((cluster, _, report) => measureWidth(cluster, report)),
  'diskless-throughput': inZones((cluster, { options, s3 }, report) =>
    measureThroughput(cluster, s3, options.scale, report),
  ),
  'diskless-cost': inZones((cluster, { options }, report) => measureCost(cluster, options.scale, report)),
  'diskless-commits': inZones((cluster, stage, report) =>
    withZones(stage, (neighbour) => measureCommitRate(cluster, neighbour, report)),
  ),
};
