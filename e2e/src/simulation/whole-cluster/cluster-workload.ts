import type { World } from '../world.ts';
import { demandServing, demandSoundAftermath } from './aftermath/soundness.ts';
import { Applications } from './clients/applications.ts';
import { runBesideCompactedTopic } from './compacted-workload.ts';
import { Deployment } from './deployment.ts';
import { ClusterNemesis } from './faults/cluster-nemesis.ts';
import type { Plan } from './plan.ts';

export function runClusterWorkload(world: World, plan: Plan): Promise<void> {
  const deployment = new Deployment(world, plan);
  return runThroughFaults(deployment, new Applications(deployment));
}

/** Pulsar's and Kafka's clients use a whole cluster through the faults, and then it must be sound. */
export async function runThroughFaults(deployment: Deployment, applications: Applications): Promise<void> {
  if (deployment.plan.compactor) return runBesideCompactedTopic(deployment, applications);
  const nemesis = new ClusterNemesis(deployment, applications);
  await Promise.all([nemesis.run(), applications.publishWhile(() => nemesis.active)]);

  await demandServing(deployment);
  await demandSoundAftermath(deployment, applications, nemesis);
}
