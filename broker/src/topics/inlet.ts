import { hasNoBookies } from '@varve/bookie';
import type { LogError, NewEntry, Partition } from '@varve/log';
import type { Watch } from '@varve/metadata';
import { invariant } from '@varve/runtime';
import { BrokerError, type BrokerErrorCode } from '../broker-error.ts';
import { formatTopicName } from '../catalog/names.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import { followsTable, isDiskless, quorumsOf, takesGuests } from '../catalog/topic-settings.ts';
import { BacklogGuard } from '../limits/backlog-guard.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import type { PartitionScene } from './partition-scene.ts';
import type { Producer, ProducerOptions } from './producer.ts';
import { ProducerRoster, type ProducerStorage } from './producer-roster.ts';

/** The way into a partition, and all that can close it: full bookies, a quota or a cap, termination. */
export class Inlet {
  private readonly roster: ProducerRoster;
  private readonly backlog: BacklogGuard | undefined;
  private storageWatch: Watch | undefined;
  private terminating: Promise<void> | undefined;

  /** @param owned is missing where nothing is stored, and at a broker that does not own the partition */
  constructor(
    private readonly scene: PartitionScene,
    private readonly storage: ProducerStorage,
    private readonly owned: Partition | undefined,
  ) {
    this.roster = new ProducerRoster(scene, storage, () => this.checkOpen());
    this.backlog = owned && new BacklogGuard(scene.context.runtime, owned, this);
  }

  get info(): PartitionInfo {
    return this.scene.info;
  }

  get producers(): Producer[] {
    return this.roster.all;
  }

  /** False for a guest until it has seen the partition open in the commit log. */
  get hasEntrance(): boolean {
    return this.storage.route().entrance.refusal?.code !== 'NOT_DISKLESS';
  }

  get hasProducers(): boolean {
    return this.roster.size > 0;
  }

  async addProducer(options: ProducerOptions, closed: () => void): Promise<Producer> {
    const refusal = await this.quotaRefusal();
    if (refusal) throw refusal;
    const producer = await this.roster.join(options, closed);
    this.backlog?.watch();
    return producer;
  }

  /** Stores what the broker itself has made, whoever holds the partition and whatever its backlog. */
  async append(entries: readonly NewEntry[]): Promise<void> {
    const route = this.storage.route();
    while (route.switching) await route.switching;
    this.checkOpen();
    const stored = entries.map((entry) => {
      this.scene.published.count(entry.recordCount, entry.payload.length);
      return new Promise((appended, failed) => route.entrance.append(entry, { appended, failed }));
    });
    await Promise.all(stored);
  }

  /** What producers have sent so far is stored, and nothing ever is again. */
  terminate(): Promise<void> {
    const { owned } = this;
    invariant(owned, 'only a stored partition is terminated');
    this.terminating ??= this.dismissProducers().then(() => owned.terminate());
    return this.terminating;
  }

  /** Why the partition takes no producers now, if it takes none. */
  async refusal(): Promise<BrokerError | undefined> {
    return this.closure() ?? this.quotaRefusal();
  }

  reconfigure(): void {
    if (!this.owned && !this.info.name.nonPersistent && !takesGuests(this.info.settings))
      void this.dismissProducers();
    for (const producer of this.producers) producer.reconfigure();
    this.backlog?.watch();
  }

  /** @param destination is where they are to go, if that is known */
  dismissProducers(destination?: BrokerListing): Promise<void> {
    return this.roster.dismissAll(destination);
  }

  /** Resolves when every append has been answered, and any termination is over. */
  async close(destination: BrokerListing | undefined): Promise<void> {
    await Promise.all([this.dismissProducers(destination), this.terminating]);
  }

  disconnect(): void {
    this.storageWatch?.cancel();
    this.backlog?.stop();
    for (const producer of this.producers) producer.disconnect();
  }

  private async quotaRefusal(): Promise<BrokerError | undefined> {
    return (await this.backlog?.refusal()) ?? this.scene.context.caps.refusal(this.info);
  }

  private get needsBookies(): boolean {
    return this.owned !== undefined && !isDiskless(this.info.settings);
  }

  private get isStorageFull(): boolean {
    return this.needsBookies && this.scene.context.ledgers.isFull(quorumsOf(this.info.settings));
  }

  private checkOpen(): void {
    this.scene.checkServing();
    const closure = this.closure();
    if (closure) throw closure;
    this.storageWatch ??= this.scene.context.ledgers.watchBookies(() => {
      if (this.isStorageFull) void this.dismissProducers();
    });
  }

  private closure(): BrokerError | undefined {
    const title = formatTopicName(this.info.name);
    if (followsTable(this.info.settings))
      return new BrokerError(
        'NOT_ALLOWED',
        `${title} follows a table, and takes no messages; append to the table`,
      );
    if (this.storage.log.terminated) {
      return new BrokerError('TOPIC_TERMINATED', `${title} has been terminated, and takes no more messages`);
    }
    // It may yet fail, and clients give up for good when they hear that a topic is terminated.
    if (this.terminating) return new BrokerError('NOT_HERE', `${title} is being unloaded, to be terminated`);
    const { entrance, switching } = this.storage.route();
    const refusal = switching ? undefined : entrance.refusal;
    if (refusal) return refusalFor(title, refusal);
    if (this.needsBookies && hasNoBookies(this.scene.context.ledgers.bookies)) {
      const problem = `${title} is stored on bookies, and the cluster has none`;
      return new BrokerError('STORAGE_UNAVAILABLE', `${problem}; start some, or set storage.class=diskless`);
    }
    if (!this.isStorageFull) return undefined;
    const remedy = 'consume its backlog, shorten retention or add bookies';
    return new BrokerError('STORAGE_FULL', `the bookies are too full to take more of ${title}; ${remedy}`);
  }
}

const REFUSAL_CODES: { readonly [Code in LogError['code']]?: BrokerErrorCode } = {
  NOT_DISKLESS: 'NOT_HERE',
  RESERVED: 'PRODUCER_BUSY',
  NOT_STORED: 'STORAGE_UNAVAILABLE',
};

/** Any other failure of an append leaves it in doubt (C2). */
export function refusalFor(title: string, { code, message }: LogError): BrokerError {
  const refusal = REFUSAL_CODES[code];
  if (!refusal) return new BrokerError('OUTCOME_UNKNOWN', message);
  return new BrokerError(refusal, `${title} takes no messages here now: ${message}`);
}
