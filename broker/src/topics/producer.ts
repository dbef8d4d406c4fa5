import type { AppendReceiver, Entrance, Idempotence, LogError, NewEntry } from '@varve/log';
import type { Int64 } from '@varve/protocol/pulsar';
import { type Deferred, deferred, hasCode, invariant, type Timer } from '@varve/runtime';
import Denque from 'denque';
import { BrokerError } from '../broker-error.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import type { Client } from '../client.ts';
import type { Throttle } from '../limits/rate-limits.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import type { PartitionScene } from './partition-scene.ts';
import { Meter } from './traffic.ts';

export type AccessMode = 'shared' | 'exclusive' | 'waitForExclusive' | 'exclusiveWithFencing';

export interface ProducerClient extends Client {
  /** It is over a rate limit, and nothing more is to be read from it until the returned function is called. */
  holdBack(): () => void;
}

export interface ProducerOptions {
  readonly name: string;
  readonly client: ProducerClient;
  readonly accessMode: AccessMode;
  /** What it was given when it last had the partition to itself. */
  readonly epoch: number | undefined;
  readonly schemaVersion: number | undefined;
}

/** Exactly one of its functions is called for each entry, in the order in which they were published. */
export interface PublishReceiver extends AppendReceiver {
  /** It repeats an entry that is stored. */
  duplicate(): void;
}

/** Leads to a partition, through whatever changes of its storage class. */
export interface Route {
  readonly entrance: Entrance;
  /** While it is set, the entrance is not to be used. */
  readonly switching?: Promise<void> | undefined;
}

export interface ProducerHome {
  readonly scene: PartitionScene;
  readonly route: Route;
  closed(producer: Producer): void;
}

interface Postponed {
  send(): void;
  failed(error: LogError): void;
}

/** One client's right to append to a partition. */
export class Producer {
  readonly name: string;
  readonly client: ProducerClient;
  readonly published: Meter;
  readonly connectedAt: number;
  /** Set while it has the partition to itself. */
  epoch: number | undefined;
  private readonly admission = deferred();
  private isAdmitted = false;
  private appendsBegun = 0;
  private appendsEnded = 0;
  /** Each is answered once so many appends have ended, since what it repeats may be among them (C3). */
  private readonly duplicates = new Denque<{ readonly after: number; readonly receiver: PublishReceiver }>();
  /** What has come while the storage class was changing. */
  private postponed: Postponed[] = [];
  /** Of an entry that it is to send again, so that none which follows may be stored first (C3). */
  private failure: LogError | undefined;
  private throttle: Throttle;
  private holding: { readonly timer: Timer; readonly release: () => void } | undefined;
  private draining: Deferred<void> | undefined;
  private closed = false;

  constructor(
    private readonly home: ProducerHome,
    readonly options: ProducerOptions,
  ) {
    const { context, info, published } = home.scene;
    this.name = options.name;
    this.client = options.client;
    this.published = new Meter(context.runtime.clock, published);
    this.connectedAt = context.runtime.clock.now();
    this.throttle = context.rates.publishing(info);
    // Only a producer that has to wait is asked how its wait ended.
    this.admission.promise.catch(() => {});
  }

  get partition(): PartitionInfo {
    return this.home.scene.info;
  }

  get scene(): PartitionScene {
    return this.home.scene;
  }

  /** For its turn to have the partition to itself. */
  get isWaiting(): boolean {
    return !this.isAdmitted && !this.closed;
  }

  /** Rejects if it is closed while it waits. */
  get admitted(): Promise<void> {
    return this.admission.promise;
  }

  /** That of its name's last stored message, if the topic deduplicates. */
  get lastSequence(): Int64 | undefined {
    return this.home.route.entrance.sequences?.lastStored(this.name);
  }

  get idempotence(): Idempotence | undefined {
    return this.home.route.entrance.idempotence;
  }

  /** Once it has been true and turned false it stays so, which keeps a later batch from overtaking a refused one (C3). */
  get accepting(): boolean {
    return this.isAdmitted && !this.draining && !this.closed;
  }

  admit(epoch: number | undefined): void {
    this.epoch = epoch;
    this.isAdmitted = true;
    this.admission.resolve();
    this.hold(this.throttle.charge(0, 0));
  }

  publish(entry: NewEntry, receiver: PublishReceiver): void {
    invariant(this.accepting, 'only a producer that is accepting publishes');
    if (this.mustWait)
      this.postpone({
        send: () => this.publishNow(entry, receiver),
        failed: (error) => receiver.failed(error),
      });
    else this.publishNow(entry, receiver);
  }

  /**
   * For one of Kafka's batches. Resolves to its first offset, or to that of the batch which it repeats. Rejects with
   * `STALE_EPOCH` or `OUT_OF_SEQUENCE` for one that is out of its producer's sequence.
   */
  store(entry: NewEntry): Promise<number> {
    invariant(this.accepting, 'only a producer that is accepting publishes');
    if (!this.mustWait) return this.storeNow(entry);
    return new Promise((resolve, failed) =>
      this.postpone({ send: () => resolve(this.storeNow(entry)), failed }),
    );
  }

  reconfigure(): void {
    this.throttle = this.home.scene.context.rates.publishing(this.partition);
    this.endHold();
  }

  /** Takes no more, and resolves once all that it took has been answered. */
  drain(): Promise<void> {
    this.draining ??= deferred();
    if (this.isDrained) this.draining.resolve();
    return this.draining.promise;
  }

  /** Frees its name. What it has published still lands. */
  close(reason = new BrokerError('NOT_HERE', 'the topic is being unloaded, or the producer closed')): void {
    if (this.closed) return;
    this.closed = true;
    this.admission.reject(reason);
    this.endHold();
    this.home.closed(this);
  }

  /** Closes it from the broker's side. One that is waiting hears of it by the end of its wait. */
  disconnect(): void {
    if (this.closed) return;
    this.close();
    if (this.isAdmitted) this.client.disconnected();
  }

  /** What it has sent is stored and answered before it is let go, so that none of it is stored twice. */
  async dismiss(destination: BrokerListing | undefined): Promise<void> {
    await this.drain();
    if (destination && this.isAdmitted && !this.closed) void this.client.redirect(destination);
    this.disconnect();
  }

  private get mustWait(): boolean {
    return this.home.route.switching !== undefined || this.postponed.length > 0;
  }

  private get isDrained(): boolean {
    return this.appendsEnded === this.appendsBegun && this.postponed.length === 0;
  }

  private postpone(entry: Postponed): void {
    if (this.postponed.push(entry) === 1) void this.sendPostponed();
  }

  private async sendPostponed(): Promise<void> {
    const { route } = this.home;
    do await route.switching;
    while (route.switching);
    for (const { send, failed } of this.postponed) {
      if (this.failure) failed(this.failure);
      else send();
    }
    this.postponed = [];
    if (this.isDrained) this.draining?.resolve();
  }

  private publishNow(entry: NewEntry, receiver: PublishReceiver): void {
    if (this.home.route.entrance.sequences?.admit(entry) !== false)
      this.append(entry, receiver, () => receiver.duplicate());
    else if (this.appendsEnded === this.appendsBegun) receiver.duplicate();
    else this.duplicates.push({ after: this.appendsBegun, receiver });
  }

  private storeNow(entry: NewEntry): Promise<number> {
    return new Promise((appended, failed) => {
      const original = this.idempotence?.admit(entry);
      if (original) appended(original);
      else this.append(entry, { appended, failed }, (offset) => appended(offset as number));
    });
  }

  private append(
    entry: NewEntry,
    receiver: AppendReceiver,
    repeated: (offset: number | undefined) => void,
  ): void {
    const { runtime, observer, caps } = this.home.scene.context;
    const storedBytes = entry.payload.length;
    const arrivedMs = runtime.clock.monotonic();
    this.appendsBegun++;
    this.home.route.entrance.append(entry, {
      appended: (offset) => {
        observer?.published(runtime.clock.monotonic() - arrivedMs);
        caps.published(this.partition, storedBytes);
        receiver.appended(offset);
        this.appendEnded((duplicate) => duplicate.duplicate());
      },
      repeated: (offset) => {
        repeated(offset);
        this.appendEnded((duplicate) => duplicate.duplicate());
      },
      failed: (error) => {
        if (!hasCode(error, 'STALE_EPOCH', 'OUT_OF_SEQUENCE')) {
          this.failure ??= error;
          void this.dismiss(undefined);
        }
        receiver.failed(error);
        this.appendEnded((duplicate) => duplicate.failed(error));
      },
    });
    this.count(entry);
  }

  private count({ recordCount, payload }: NewEntry): void {
    this.home.scene.traffic.countEntry(payload.length);
    this.published.count(recordCount, payload.length);
    this.hold(this.throttle.charge(recordCount, payload.length));
  }

  private hold(waitMs: number): void {
    if (waitMs <= 0 || this.closed) return;
    this.endHold();
    const timer = this.home.scene.context.runtime.clock.after(waitMs, () => this.endHold());
    this.holding = { timer, release: this.client.holdBack() };
  }

  private endHold(): void {
    this.holding?.timer.cancel();
    this.holding?.release();
    this.holding = undefined;
  }

  private appendEnded(answer: (duplicate: PublishReceiver) => void): void {
    this.appendsEnded++;
    for (let next = this.duplicates.peekFront(); next?.after === this.appendsEnded; ) {
      this.duplicates.shift();
      answer(next.receiver);
      next = this.duplicates.peekFront();
    }
    if (this.isDrained) this.draining?.resolve();
  }
}
