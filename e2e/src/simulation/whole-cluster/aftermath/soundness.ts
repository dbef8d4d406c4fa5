import { parseNamespaceName } from '@varve/broker';
import { demand, demandFlawless } from '../../demands.ts';
import type { Applications } from '../clients/applications.ts';
import type { Deployment } from '../deployment.ts';
import type { ClusterNemesis } from '../faults/cluster-nemesis.ts';
import { demandFullCopies } from './copies.ts';
import { findLeak } from './leftovers.ts';
import { findObjectFlaw } from './objects.ts';
import { demandSettledOwnership } from './ownership.ts';
import { demandDrained, demandReceipts } from './traffic.ts';

export function demandServing(deployment: Deployment): Promise<void> {
  return demandFlawless(deployment.world, 'progress', () => {
    const laggard = deployment.nodes.find(({ role }) => !role);
    return laggard && `${laggard.name} is not serving`;
  });
}

/** Once the faults are healed, the cluster must put itself right. */
export async function demandSoundAftermath(
  deployment: Deployment,
  applications: Applications,
  nemesis: ClusterNemesis,
): Promise<void> {
  const { world, plan } = deployment;
  await demandReceipts(world, applications);
  await demandDrained(world, applications);
  await demand(world, 'the decommission', nemesis.operator.decommission ?? Promise.resolve());

  // The next owners have nothing in memory, so consumers and new readers get what was really stored.
  await moveEveryBundle(deployment);
  for (const topic of applications.topics) applications.addReaders(topic);
  await demandReceipts(world, applications);
  await demandDrained(world, applications);
  if (plan.hasObjectStore) await demandFlawless(world, 'tiering', () => findObjectFlaw(deployment));
  await Promise.all([
    demandSettledOwnership(deployment),
    demandFullCopies(deployment).then(() => demandFlawless(world, 'leak', () => findLeak(deployment))),
  ]);

  deployment.readLogs();
  for (const { checker } of applications.topics)
    world.coverage.count('send stored twice', checker.duplicates);
}

function moveEveryBundle({ world, brokers }: Deployment): Promise<void> {
  const namespace = parseNamespaceName('public/default');
  return demandFlawless(world, 'progress', () => {
    const { name, role: broker } = world.dice.pick(brokers);
    if (!broker) return `${name} is not serving`;
    return broker.unloader.unloadNamespace(namespace, undefined).then(
      () => undefined,
      (error: unknown) => `unloading fails with ${error}`,
    );
  });
}
