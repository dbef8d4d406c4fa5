import { type LedgerRecord, ledgerRecord } from '@varve/bookie';
import { Records } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { eventually, startZooKeeperEnsemble } from '@varve/testing';
import { afterAll, expect, onTestFinished } from 'vitest';
import type { ClusterNode } from '../../../src/cluster/cluster-node.ts';
import type { ClusterOptions, LocalCluster } from '../../../src/cluster/local-cluster.ts';
import { PATIENCE_MS } from '../../../src/traffic/actor.ts';
import { checkHistory } from '../../../src/traffic/checker.ts';
import { JavaClients } from '../../../src/traffic/java-clients.ts';
import type { Traffic } from '../../../src/traffic/traffic.ts';
import { clusterForTest } from '../../support/cluster.ts';

/** It has the first 10,000. */
const LEDGER_FOLDER = '/ledgers/0/0';

/** A test that stops ZooKeeper must leave it running. */
export const [clients, [zooKeeper]] = await Promise.all([JavaClients.start(), startZooKeeperEnsemble(1)]);
afterAll(() => Promise.all([clients.close(), zooKeeper.stop()]));

export const SMALL_SEGMENTS = { args: ['--set', 'segment.bytes=32KiB'] };

export function patiently<T>(condition: () => T | Promise<T>, what: string) {
  return eventually(condition, what, PATIENCE_MS);
}

export function bookiesOf({ fragments }: LedgerRecord): string[] {
  return fragments.flatMap(({ ensemble }) => ensemble.map(({ name }) => name));
}

/** A cluster and its clients, for one test. */
export class Stage {
  private constructor(
    readonly cluster: LocalCluster,
    readonly traffic: Traffic,
  ) {}

  static async start(options: Partial<ClusterOptions>): Promise<Stage> {
    const cluster = await clusterForTest({ zooKeeper: [zooKeeper], brokers: 1, bookies: 3, ...options });
    const traffic = await clients.traffic({ serviceUrl: () => cluster.serviceUrl });
    onTestFinished(() => traffic.close());
    return new Stage(cluster, traffic);
  }

  /** All that was sent gets its answer and arrives, and the history breaks no rule. */
  async expectSound(): Promise<void> {
    await this.traffic.settle();
    expect(checkHistory(this.traffic.history, { confirmed: 1, received: 1 })).toEqual([]);
    expect([...this.cluster.crashes, ...this.cluster.alarms]).toEqual([]);
  }

  /** Replaces the brokers with one that has nothing cached, and reads the topic with these bookies dead. */
  async expectReadableWithout(bookies: readonly ClusterNode[], topic: string): Promise<void> {
    const { cluster, traffic } = this;
    await traffic.stopAll();
    await Promise.all(cluster.brokers.filter(({ running }) => running).map((broker) => broker.stop()));
    await Promise.all(bookies.map((bookie) => bookie.kill()));
    const { pulsarUrl } = await cluster.add('broker', { args: ['--read-only'] });
    traffic.read(topic, pulsarUrl);
    await this.expectSound();
  }

  async repairIsDone(): Promise<void> {
    const repair = async () => (await this.cluster.status()).repair;
    await expect.poll(repair, { timeout: PATIENCE_MS, interval: 200 }).toSatisfy(({ idle }) => idle);
  }

  /** As ZooKeeper has them now. */
  async ledgers(): Promise<LedgerRecord[]> {
    const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });
    const records = new Records(runtime, openZooKeeperStore(runtime, this.cluster.metadataUrl));
    try {
      await records.sync();
      const ids = await records.children(LEDGER_FOLDER);
      const found = await Promise.all(ids.map((id) => records.get(ledgerRecord, `${LEDGER_FOLDER}/${id}`)));
      return found.flatMap((ledger) => ledger?.value ?? []);
    } finally {
      await records.store.close();
    }
  }
}
