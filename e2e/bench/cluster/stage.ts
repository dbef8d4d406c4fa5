import { startZooKeeper } from '@varve/testing';
import { type ClusterOptions, LocalCluster } from '../../src/cluster/local-cluster.ts';
import { type BenchOptions, inScratchDirectory } from '../scenario.ts';

export async function withCluster<T>(
  options: BenchOptions,
  shape: Omit<ClusterOptions, 'zooKeeper' | 'directory'>,
  use: (cluster: LocalCluster) => Promise<T>,
): Promise<T> {
  const zooKeeper = await startZooKeeper();
  const { nodeFlags } = options;
  const nodes = { broker: { nodeFlags, ...shape.broker }, bookie: { nodeFlags, ...shape.bookie } };
  try {
    return await inScratchDirectory(options, async (directory) => {
      const cluster = await LocalCluster.start({ ...shape, ...nodes, zooKeeper: [zooKeeper], directory });
      try {
        return await use(cluster);
      } finally {
        // A profile is written only by a clean stop.
        const profiled = nodeFlags.length > 0 ? cluster.nodes.filter(({ running }) => running) : [];
        for (const node of profiled) await node.stop();
        await cluster.close();
      }
    });
  } finally {
    await zooKeeper.stop();
  }
}
