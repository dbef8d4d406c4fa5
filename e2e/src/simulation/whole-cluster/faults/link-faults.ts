import type { Fault, FaultSchedule } from '../../faults/fault-schedule.ts';
import type { Deployment } from '../deployment.ts';
import type { Node } from '../nodes/node.ts';

/** Faults in the network, and between the nodes and the metadata service. */
export function linkFaults(
  deployment: Deployment,
  schedule: FaultSchedule,
  clientHosts: readonly string[],
): Fault[] {
  const { metadata, world } = deployment;
  const { dice } = world;
  const { network } = world.simulation;
  const namesOf = (nodes: readonly Node[]): string[] => nodes.map(({ name }) => name);
  const allHosts = (): string[] => [...namesOf(deployment.nodes), ...clientHosts];

  /** Each direction of each link is cut, or not, by itself. */
  function partition(host: string, others: readonly string[], share: number, forMs: number): void {
    deployment.note('network partitioned', { host, others, share, forMs });
    for (const other of others.filter((name) => name !== host)) {
      if (dice.chance(share)) network.partition(host, other);
      if (dice.chance(share)) network.partition(other, host);
    }
    schedule.cureLater(() => network.heal(), forMs);
  }

  function cutOffFromMetadata({ name, store }: Node, forMs: number): void {
    deployment.note('node cut off from metadata', { name, forMs });
    metadata.setReachable(store, false);
    schedule.cureLater(() => metadata.setReachable(store, true), forMs);
  }

  /** Its clients and its bookies still hear it, so it may go on as the owner of what it has lost. */
  function estrangeBroker(): void {
    const broker = dice.pick(deployment.brokers);
    const forMs = dice.between(2000, 10_000);
    const peers = deployment.brokers.filter((peer) => peer !== broker);
    // While it hears one peer it does not take itself for isolated.
    partition(
      broker.name,
      namesOf(dice.chance(0.5) ? peers : [dice.pick(peers)]),
      dice.pick([0.5, 1]),
      forMs,
    );
    if (dice.chance(0.6)) cutOffFromMetadata(broker, forMs);
  }

  function metadataOutage(): void {
    deployment.note('metadata outage');
    metadata.setAvailable(false);
    schedule.cureLater(() => metadata.setAvailable(true));
  }

  function expireSession(): void {
    const { name, store } = dice.pick(deployment.nodes);
    deployment.note('session expired', { name });
    metadata.expire(store);
  }

  function cutConnections(): void {
    const host = dice.pick(allHosts());
    deployment.note('connections cut', { host });
    network.cutConnections(host);
  }

  return [
    () => partition(dice.pick(allHosts()), allHosts(), dice.pick([0.3, 0.3, 1]), dice.spread(100, 8000)),
    () => cutOffFromMetadata(dice.pick(deployment.nodes), dice.spread(100, 20_000)),
    estrangeBroker,
    metadataOutage,
    expireSession,
    cutConnections,
  ];
}
