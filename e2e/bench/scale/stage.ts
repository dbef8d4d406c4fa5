import { type Client, connect } from '@varve/client';
import type { ClusterNode } from '../../src/cluster/cluster-node.ts';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { totalUsageOf, type Usage, usageOf } from '../../src/process-usage.ts';
import { startVarveCluster } from '../peers/servers/varve.ts';
import { type BenchOptions, type Figures, inScratchDirectory } from '../scenario.ts';
import { System } from '../system.ts';

const CLIENT_TIMEOUT_MS = 120_000;

/** Three bookies with every default, and a ZooKeeper that fsyncs. */
export function withDurableCluster<T>(
  options: BenchOptions,
  brokers: number,
  use: (cluster: LocalCluster, system: System) => Promise<T>,
): Promise<T> {
  return inScratchDirectory(options, async (directory) => {
    const system = new System(directory);
    let cluster: LocalCluster | undefined;
    try {
      cluster = await startVarveCluster(system, brokers, options);
      const result = await use(cluster, system);
      const trouble = [...cluster.crashes, ...cluster.alarms];
      if (trouble.length > 0) throw new Error(trouble.join('\n'));
      return result;
    } finally {
      // A profile is written only by a clean stop.
      const profiled = options.nodeFlags.length > 0 ? (cluster?.nodes ?? []) : [];
      for (const node of profiled.filter(({ running }) => running)) await node.stop();
      await cluster?.close();
      await system.kill();
    }
  });
}

export function connectTo(url: string): Promise<Client> {
  return connect(url, { timeoutMs: CLIENT_TIMEOUT_MS, discoveryMs: 3_600_000 });
}

export function usageOfNodes(nodes: readonly ClusterNode[]): Usage {
  return totalUsageOf(nodes.filter(({ running }) => running).map(({ process }) => process.child.pid));
}

/** The CPU seconds that each tier, and this process, has used since the meter was made. */
export class CpuMeter {
  private readonly atStart: number[];

  constructor(
    private readonly brokers: readonly ClusterNode[],
    private readonly bookies: readonly ClusterNode[],
    private readonly system: System,
  ) {
    this.atStart = this.totals();
  }

  read(): Figures {
    const used = this.totals().map((seconds, tier) => seconds - (this.atStart[tier] ?? 0));
    const [brokersCpu = 0, bookiesCpu = 0, zooKeeperCpu = 0, clientCpu = 0] = used;
    return { brokersCpu, bookiesCpu, zooKeeperCpu, clientCpu };
  }

  private totals(): number[] {
    const [zooKeeper] = this.system.processes;
    const tiers = [
      usageOfNodes(this.brokers),
      usageOfNodes(this.bookies),
      usageOf(zooKeeper?.pid),
      usageOf(process.pid),
    ];
    return tiers.map(({ cpuSeconds }) => cpuSeconds);
  }
}

/** Calls `task` with each number from `first` to before `end`, so many at a time. */
export async function forEachIndex(
  { first = 0, end, atOnce }: { first?: number; end: number; atOnce: number },
  task: (index: number) => Promise<unknown>,
): Promise<void> {
  let next = first;
  const work = async (): Promise<void> => {
    while (next < end) await task(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, work));
}

export async function secondsOf(task: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await task();
  return (performance.now() - startMs) / 1000;
}
