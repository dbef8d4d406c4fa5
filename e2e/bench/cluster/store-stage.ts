import { join } from 'node:path';
import { S3Server } from '@varve/testing';
import type { ClusterOptions, LocalCluster } from '../../src/cluster/local-cluster.ts';
import { type BenchOptions, inScratchDirectory } from '../scenario.ts';

const SLOW_STORE = new URL('./slow-store.js', import.meta.url).href;

export interface StoreStage {
  /** Its directory is this run's own. */
  readonly options: BenchOptions;
  readonly s3: S3Server;
  /** How to start brokers that use the server, with this much added to each request. */
  brokerWith(delayMs: number): NonNullable<ClusterOptions['broker']>;
}

export function withStore(given: BenchOptions, use: (stage: StoreStage) => Promise<void>): Promise<void> {
  return inScratchDirectory(given, async (directory) => {
    const s3 = await S3Server.start(join(directory, 's3'));
    const brokerWith: StoreStage['brokerWith'] = (delayMs) => ({
      args: ['--object-store', `s3://${s3.bucket}`],
      env: { ...s3.environment(), SLOW_STORE_MS: String(delayMs) },
      nodeFlags: [...given.nodeFlags, ...(delayMs > 0 ? ['--import', SLOW_STORE] : [])],
    });
    try {
      await use({ options: { ...given, directory }, s3, brokerWith });
    } finally {
      await s3.stop();
    }
  });
}

/** The sum, over all brokers, of a metric's samples whose labels match. */
export async function metricOf(cluster: LocalCluster, name: string, labels = /./): Promise<number> {
  const running = cluster.brokers.filter((broker) => broker.running);
  const pages = await Promise.all(
    running.map(async ({ httpUrl }) => (await fetch(`${httpUrl}/metrics`)).text()),
  );
  const samples = pages.flatMap((page) => page.split('\n')).filter((line) => line.split(/[{ ]/)[0] === name);
  return samples
    .filter((line) => labels.test(line))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
