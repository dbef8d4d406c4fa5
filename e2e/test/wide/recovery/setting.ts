import { join } from 'node:path';
import { Records, walk } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { eventually, startZooKeeperEnsemble, temporaryDirectory } from '@varve/testing';
import { afterAll, expect, onTestFinished } from 'vitest';
import type { ClusterNode } from '../../../src/cluster/cluster-node.ts';
import { Standalone, type StandaloneOptions } from '../../../src/standalone.ts';
import { varve } from '../../support/varve.ts';

const PATIENCE_MS = 60_000;
export const SMALL_SEGMENTS = ['--set', 'segment.bytes=4KiB'];

export const [zooKeeper] = await startZooKeeperEnsemble(1);
afterAll(() => zooKeeper.stop());

export const fullName = (topic: string) => `persistent://public/default/${topic}`;

export function patiently<T>(condition: () => T | Promise<T>, what: string) {
  return eventually(condition, what, PATIENCE_MS);
}

/** It comes back at the same address, with none of its files. */
export async function wipeZooKeeper(): Promise<void> {
  await zooKeeper.stop();
  await zooKeeper.wipe();
  await zooKeeper.restart();
}

export async function standaloneForTest(options: StandaloneOptions = {}): Promise<Standalone> {
  const server = await Standalone.start(options);
  onTestFinished(() => server.kill());
  return server;
}

/** Resolves to what the command printed. */
export async function succeed(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await varve(...args);
  expect(code, `varve ${args.join(' ')} wrote: ${stderr}`).toBe(0);
  return stdout;
}

export async function jsonFrom(...args: string[]) {
  return JSON.parse(await succeed(...args, '--json'));
}

/** Resolves to the file. */
export async function backUp(...source: string[]): Promise<string> {
  const file = join(temporaryDirectory(), 'metadata.backup');
  await succeed('backup', ...source, '--to', file);
  return file;
}

/** As a supervisor would, for nodes that are expected to end when they meet restored metadata. */
export async function restartOnceEnded(nodes: readonly ClusterNode[]): Promise<void> {
  const restart = async (node: ClusterNode) => {
    await patiently(() => !node.running, `${node.name} to end`);
    expect(node.logs).toContain('the metadata has been restored from a backup');
    await node.start();
  };
  await Promise.all(nodes.map(restart));
}

/** By path: the data of every record. */
export async function recordsAt(metadataUrl: string): Promise<Map<string, { [field: string]: unknown }>> {
  const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });
  const records = new Records(runtime, openZooKeeperStore(runtime, metadataUrl));
  const found = new Map();
  try {
    await records.sync();
    for await (const { path, value } of walk(records))
      if (value.length > 0) found.set(path, JSON.parse(String(value)).data);
    return found;
  } finally {
    await records.store.close();
  }
}
