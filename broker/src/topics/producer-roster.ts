import type { Log } from '@varve/log';
import { SerialQueue } from '@varve/runtime';
import { BrokerError, type BrokerErrorCode } from '../broker-error.ts';
import { formatTopicName, quote } from '../catalog/names.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import type { PartitionScene } from './partition-scene.ts';
import { Producer, type ProducerOptions, type Route } from './producer.ts';

/** What producers need of the partition that they write to. */
export interface ProducerStorage {
  readonly log: Log;
  /** For a producer to keep. */
  route(): Route;
  readonly producerEpoch: number | undefined;
  raiseProducerEpoch(): Promise<number>;
  /** Keeps other brokers' producers out, or lets them in again. */
  reserve?(isReserved: boolean): Promise<void>;
}

/** A partition's producers: who may join them, and who has the partition to itself. */
export class ProducerRoster {
  /** By name, in the order they came, whether admitted or waiting. */
  private readonly members = new Map<string, Producer>();
  /** How many of them are not `shared`. */
  private claimants = 0;
  /** By name: producers that have closed with appends in flight. */
  private readonly departing = new Map<string, Promise<unknown>>();
  /** Admissions take turns, since raising the epoch takes a commit. */
  private readonly turns = new SerialQueue();

  /** @param checkOpen throws unless the partition takes producers now */
  constructor(
    private readonly scene: PartitionScene,
    private readonly storage: ProducerStorage,
    private readonly checkOpen: () => void,
  ) {}

  get size(): number {
    return this.members.size;
  }

  get all(): Producer[] {
    return [...this.members.values()];
  }

  /** The producer may still be waiting. `closed` is called when it closes, but need not be if this rejects. */
  async join(options: ProducerOptions, closed: () => void): Promise<Producer> {
    // One whose connection has silently died must not keep its successor out.
    const rivals =
      options.accessMode === 'exclusiveWithFencing' ? [] : [this.members.get(options.name), this.holder];
    await Promise.all(rivals.map((rival) => rival?.client.probe()));
    for (;;) {
      // Its sequence numbers follow on from its namesake's, so all of those must be settled first (C3).
      await this.departing.get(options.name);
      const producer = await this.turns.run(() => this.enrol(options, closed));
      if (producer) return producer;
    }
  }

  async dismissAll(destination: BrokerListing | undefined): Promise<void> {
    await Promise.all([
      ...this.all.map((producer) => producer.dismiss(destination)),
      ...this.departing.values(),
    ]);
  }

  /** Nothing if its namesake has yet to finish. */
  private async enrol(options: ProducerOptions, closed: () => void): Promise<Producer | undefined> {
    this.checkOpen();
    this.checkClaim(options);
    if (options.accessMode === 'exclusiveWithFencing') await this.evictAll();
    if (this.departing.has(options.name)) return undefined;
    this.checkOpen();

    const left = (producer: Producer): void => {
      this.remove(producer);
      closed();
    };
    const producer = new Producer({ scene: this.scene, route: this.storage.route(), closed: left }, options);
    this.members.set(options.name, producer);
    if (options.accessMode !== 'shared') this.claimants++;
    if (options.accessMode === 'shared') producer.admit(undefined);
    else if (this.members.size === 1) await this.giveSoleAccess(producer);
    if (!producer.isWaiting) await producer.admitted;
    return producer;
  }

  private get holder(): Producer | undefined {
    const [first] = this.members.values();
    return first?.epoch === undefined ? undefined : first;
  }

  private checkClaim({ name, accessMode, epoch }: ProducerOptions): void {
    const refuse = (code: BrokerErrorCode, problem: string): BrokerError =>
      new BrokerError(code, `${formatTopicName(this.scene.info.name)} ${problem}`);
    if (accessMode !== 'shared' && this.isStale(epoch)) throw this.fenced();
    if (accessMode === 'exclusiveWithFencing') return;
    if (this.members.has(name)) throw refuse('PRODUCER_BUSY', `already has a producer named ${quote(name)}`);
    if (accessMode === 'exclusive' && this.members.size > 0) {
      throw refuse('PRODUCER_FENCED', 'has other producers, so none can have it to itself');
    }
    if (accessMode === 'shared' && this.claimants > 0) {
      throw refuse('PRODUCER_BUSY', 'is held, or awaited, by an exclusive producer');
    }
  }

  private isStale(epoch: number | undefined): boolean {
    return epoch !== undefined && epoch < (this.storage.producerEpoch ?? 0);
  }

  private fenced(): BrokerError {
    const title = formatTopicName(this.scene.info.name);
    return new BrokerError('PRODUCER_FENCED', `another producer has taken ${title} for itself`);
  }

  private async evictAll(): Promise<void> {
    for (const producer of this.all) if (producer.isWaiting) producer.close(this.fenced());
    await this.dismissAll(undefined);
  }

  /** One that comes back with the current epoch has not been replaced, and keeps it. */
  private async giveSoleAccess(producer: Producer): Promise<void> {
    const { epoch } = producer.options;
    if (this.isStale(epoch)) return producer.close(this.fenced());
    try {
      await this.storage.reserve?.(true);
      const isCurrent = epoch !== undefined && epoch === this.storage.producerEpoch;
      const granted = isCurrent ? epoch : await this.storage.raiseProducerEpoch();
      if (producer.isWaiting) producer.admit(granted);
    } catch {
      // The partition has reported the failure, and is being dropped.
      producer.close();
    }
  }

  private remove(producer: Producer): void {
    const { name } = producer;
    this.members.delete(name);
    if (producer.options.accessMode !== 'shared') this.claimants--;
    this.departing.set(
      name,
      producer.drain().then(() => this.departing.delete(name)),
    );
    void this.turns.run(async () => {
      const [next] = this.members.values();
      if (next?.isWaiting) await this.giveSoleAccess(next);
      // The partition reports its own failure.
      else if (producer.options.accessMode !== 'shared' && this.claimants === 0)
        await this.storage.reserve?.(false).catch(() => {});
    });
  }
}
