import { demand, demandFlawless } from '../demands.ts';
import type { World } from '../world.ts';
import { findDisklessFlaw } from './aftermath/diskless.ts';
import { demandDrained } from './aftermath/traffic.ts';
import { Applications } from './clients/applications.ts';
import { usePassingTopics } from './clients/kafka/passing-topics.ts';
import { runThroughFaults } from './cluster-workload.ts';
import { CommitWitness } from './commit-witness.ts';
import { Deployment } from './deployment.ts';
import type { Plan } from './plan.ts';

/** The cluster's workload or the compacted one, on topics that are mostly diskless, and are used through any broker. */
export async function runDisklessWorkload(world: World, plan: Plan): Promise<void> {
  const deployment = new Deployment(world, plan);
  const witness = new CommitWitness(deployment);
  const applications = new Applications(deployment);
  const passing = usePassingTopics(applications.newKafkaClient(), plan.durationMs);
  await runThroughFaults(deployment, applications);
  await demand(world, 'the deletion of a topic', passing);

  await applications.readAtEveryBroker();
  await demandDrained(world, applications);
  await demandFlawless(world, 'diskless', () => findDisklessFlaw(deployment, witness));
  deployment.readLogs();
}
