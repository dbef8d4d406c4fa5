import { demand, demandFlawless, type World } from '../world.ts';
import { findDisklessFlaw } from './aftermath/diskless.ts';
import { demandDrained } from './aftermath/traffic.ts';
import { Applications } from './clients/applications.ts';
import { usePassingTopics } from './clients/kafka/passing-topics.ts';
import { demandServing, demandSoundAftermath } from './cluster-workload.ts';
import { CommitWitness } from './commit-witness.ts';
import { runBesideTable } from './compacted-workload.ts';
import { Deployment } from './deployment.ts';
import { ClusterNemesis } from './faults/cluster-nemesis.ts';
import type { Plan } from './plan.ts';

/** The cluster's workload or the compacted one, on topics that are mostly diskless, and are used through any broker. */
export async function runDisklessWorkload(world: World, plan: Plan): Promise<void> {
  const deployment = new Deployment(world, plan);
  const witness = new CommitWitness(deployment);
  const applications = new Applications(deployment);
  const passing = usePassingTopics(applications.newKafkaClient(), plan.durationMs);
  if (plan.compactor) {
    await runBesideTable(deployment, applications);
  } else {
    const nemesis = new ClusterNemesis(deployment, applications);
    await Promise.all([nemesis.run(), applications.publishWhile(() => nemesis.active)]);
    await demandServing(deployment);
    await demandSoundAftermath(deployment, applications, nemesis);
  }
  await demand(world, 'the deletion of a topic', passing);

  await applications.readAtEveryBroker();
  await demandDrained(world, applications);
  await demandFlawless(world, 'diskless', () => findDisklessFlaw(deployment, witness));
  for (const { name, process } of deployment.nodes) deployment.observer.readLog(name, process.logs);
}
