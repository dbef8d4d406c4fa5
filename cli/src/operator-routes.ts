import { pauseRepair, resumeRepair } from '@varve/bookie/cluster';
import type { Bookie } from '@varve/bookie/node';
import { type Broker, type ClusterOperator, unlessCutOff } from '@varve/broker';
import type { HttpApp } from '@varve/broker/http';
import type { Records } from '@varve/metadata';
import type { Rpc, Runtime } from '@varve/runtime';
import { CLUSTER_STATUS_ROUTE, clusterStatus } from './cluster-status.ts';
import type { Overviews } from './overviews.ts';

export interface OperatorParts {
  readonly broker: Broker;
  readonly records: Records;
  /** Only in a cluster. */
  readonly rpc?: Rpc;
  /** Only in a standalone server. */
  readonly bookie?: Bookie;
}

/** The routes that look past the broker, at the whole cluster. */
export function addOperatorRoutes(app: HttpApp, runtime: Runtime, parts: OperatorParts): void {
  const { broker, records, rpc } = parts;
  broker.examiner.operator = operatorOver(runtime, parts);
  if (!rpc) return;
  app.get(CLUSTER_STATUS_ROUTE, { config: { rule: 'monitor' } }, () =>
    unlessCutOff(records.store, () => clusterStatus(records, rpc)),
  );
}

function operatorOver({ clock }: Runtime, parts: OperatorParts): ClusterOperator {
  const { records, rpc } = parts;
  const repair: ClusterOperator['repair'] = {
    pause: (durationMs) => unlessCutOff(records.store, () => pauseRepair(records, clock.now(), durationMs)),
    resume: () => unlessCutOff(records.store, () => resumeRepair(records)),
  };
  let overviews: Promise<Overviews> | undefined;
  // These cost a starting broker nothing.
  return {
    examine: async (topic) => (await import('./doctor/index.ts')).examineFromBroker(clock, parts, topic),
    async overview() {
      overviews ??= import('./overviews.ts').then(({ Overviews }) => new Overviews(clock, parts));
      return (await overviews).latest();
    },
    plan: async (options) => (await import('./plan/for-api.ts')).planFor(options),
    repair: rpc && repair,
  };
}
