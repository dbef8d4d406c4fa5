import { join } from 'node:path';
import { LocalCluster } from '../../../src/cluster/local-cluster.ts';
import { Standalone } from '../../../src/standalone.ts';
import type { LaunchOptions } from '../../../src/varve-process.ts';
import type { System } from '../../system.ts';

/** With every setting at its default, so ledgers are 3/3/2. */
export async function startVarveCluster(
  system: System,
  brokers: number,
  launch: LaunchOptions,
): Promise<LocalCluster> {
  const cluster = await LocalCluster.start({
    zooKeeper: [await system.startZooKeeper()],
    brokers,
    bookies: 3,
    directory: system.directory,
    broker: launch,
    bookie: launch,
  });
  system.processes.push(...[...cluster.bookies, ...cluster.brokers].map((node) => node.process.child));
  return cluster;
}

export async function startVarveStandalone(system: System, launch: LaunchOptions): Promise<Standalone> {
  const server = await Standalone.start({ ...launch, dataDirectory: join(system.directory, 'data') });
  system.processes.push(server.process.child);
  return server;
}
