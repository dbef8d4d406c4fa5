import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type ClusterOptions, LocalCluster } from '../../src/cluster/local-cluster.ts';

const SHOWN_CHARACTERS = 2500;

/** Where the running test's servers write their whole logs, if `VARVE_TEST_LOGS` names a directory. */
export function logDirectory(): string | undefined {
  const parent = process.env.VARVE_TEST_LOGS;
  const title = expect.getState().currentTestName ?? 'test';
  return parent && join(parent, title.replace(/\W+/g, '-').slice(0, 80));
}

/** It ends with the test, and shows its logs if that has failed. */
export async function clusterForTest(options: ClusterOptions): Promise<LocalCluster> {
  const cluster = await LocalCluster.start({ logDirectory: logDirectory(), ...options });
  onTestFinished(async ({ task }) => {
    await cluster.close();
    if (task.result?.state === 'fail') showLogs(cluster);
  });
  return cluster;
}

export function showLogs({ nodes }: LocalCluster): void {
  for (const { name, logs } of nodes) console.error(`${name} wrote:\n${logs.slice(-SHOWN_CHARACTERS)}`);
}
