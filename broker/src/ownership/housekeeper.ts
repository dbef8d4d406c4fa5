import type { BundleStorage } from '@varve/log';
import { change, type Watch } from '@varve/metadata';
import { Refresher, type Timer } from '@varve/runtime';
import type { BrokerContext } from '../broker-context.ts';
import type { Inheritance } from '../catalog/catalog-watcher.ts';
import type { Following } from '../catalog/followed-records.ts';
import type { LoadedPartitions } from '../topics/loaded-partitions.ts';
import { partitionKey } from '../topics/partition-key.ts';
import type { BundleName } from './bundle-records.ts';
import { type Chore, choreRecord, choresPath } from './chore-records.ts';

const RETRY_MS = 5000;

/** Carries changes in the catalog to a bundle's stored partitions, whether or not they are loaded. */
export class Housekeeper {
  private readonly rounds = new Refresher(() => this.doRound());
  private readonly inheritance: Following<Inheritance>;
  private readonly watch: Watch;
  private retry: Timer | undefined;
  private stopped = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly name: BundleName,
    private readonly storage: BundleStorage,
    private readonly partitions: LoadedPartitions,
  ) {
    this.inheritance = context.catalog.watcher.followNamespace(name, () => this.wake());
    this.watch = context.records.store.watch(choresPath(name), () => this.wake());
  }

  /** Resolves when all that was committed before the call has been done. */
  catchUp(): Promise<void> {
    return this.rounds.run();
  }

  /** Resolves when it has left off. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.retry?.cancel();
    this.watch.cancel();
    this.inheritance.cancel();
    await this.rounds.run();
  }

  private wake(): void {
    if (this.rounds.isQueued) return;
    this.rounds.run().catch((err: unknown) => {
      if (this.stopped) return;
      const { logger, clock } = this.context.runtime;
      logger.warn({ err, bundle: this.name }, 'could not apply a change to a topic, and will try again');
      this.retry?.cancel();
      this.retry = clock.after(RETRY_MS, () => this.wake());
    });
  }

  private async doRound(): Promise<void> {
    if (this.stopped) return;
    const { records } = this.context;
    await records.sync();
    await this.inheritance.refresh();
    const stamp = this.inheritance.current?.upkeepStamp;
    if (stamp !== undefined && !this.stopped) await this.storage.deadlines.adoptSettings(stamp);
    for (const id of await records.children(choresPath(this.name))) {
      const path = `${choresPath(this.name)}/${id}`;
      const chore = await records.get(choreRecord, path);
      if (this.stopped) return;
      if (!chore) continue;
      await this.carryOut(chore.value);
      await this.storage.records.tryCommit(path, [change.delete(path, chore.version)]);
    }
  }

  private async carryOut({ task, topic, topicId, partitions }: Chore): Promise<void> {
    for (const partition of partitions) {
      const key = partitionKey(topicId, { topic, partition: partition ?? undefined });
      if (task === 'erase') {
        await this.partitions.evict(key);
        await this.storage.erase(key);
      } else {
        await this.partitions.refresh(key);
        await this.storage.deadlines.hasten(key);
      }
    }
  }
}
