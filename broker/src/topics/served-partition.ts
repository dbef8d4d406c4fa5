import type { FollowedLog, Log, LogSettings, Partition, Views } from '@varve/log';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName } from '../catalog/names.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import { logSettingsOf } from '../catalog/topic-settings.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import type { Consumer } from '../subscriptions/consumer.ts';
import { LATEST } from '../subscriptions/position.ts';
import { type SubscribeOptions, SubscriptionTable } from '../subscriptions/subscription-table.ts';
import { Inlet } from './inlet.ts';
import type { PartitionScene } from './partition-scene.ts';
import type { ProducerStorage } from './producer-roster.ts';
import { Tap } from './tap.ts';
import { Meter, type Traffic } from './traffic.ts';

export interface PartitionSource {
  readonly views: Views;
  readonly writable: ProducerStorage;
  /** Only one that is stored, and owned here, has durable subscriptions. */
  readonly owned?: Partition;
  readonly followed?: FollowedLog;
  /** That of its bundle's ownership, if it is owned here. */
  readonly epoch?: number;
  unload(): Promise<void>;
}

/** A loaded partition with its producers and subscriptions. */
export class ServedPartition implements PartitionScene {
  readonly subscriptions: SubscriptionTable;
  readonly published: Meter;
  readonly delivered: Meter;
  readonly inlet: Inlet;
  private ownLogSettings: LogSettings | undefined;
  private readonly taps = new Set<Tap>();
  private readonly stopListening: () => void;
  private serving = true;

  constructor(
    readonly context: BrokerContext,
    public info: PartitionInfo,
    readonly traffic: Traffic,
    private readonly source: PartitionSource,
  ) {
    const { writable, owned } = source;
    this.published = new Meter(context.runtime.clock, context.totals.published);
    this.delivered = new Meter(context.runtime.clock, context.totals.delivered);
    this.subscriptions = new SubscriptionTable(this, owned);
    this.inlet = new Inlet(this, writable, owned);
    this.stopListening = info.name.nonPersistent ? () => {} : this.log.onAppended(() => this.announceEnd());
  }

  get log(): Log {
    return this.source.views.whole;
  }

  get historyLog(): Log {
    return this.source.views.history;
  }

  get compactedLog(): Log {
    return this.source.views.compacted;
  }

  get owned(): Partition | undefined {
    return this.source.owned;
  }

  get followed(): FollowedLog | undefined {
    return this.source.followed;
  }

  get epoch(): number | undefined {
    return this.source.epoch;
  }

  get logSettings(): LogSettings {
    this.ownLogSettings ??= logSettingsOf(this.info.settings);
    return this.ownLogSettings;
  }

  get producerCount(): number {
    return this.inlet.producers.length;
  }

  /** A non-persistent topic has no past to start in, and no subscription outlasts its consumers. */
  addConsumer(options: SubscribeOptions, closed: () => void): Promise<Consumer> {
    const fleeting = this.info.name.nonPersistent && { durable: false, start: () => LATEST };
    return this.subscriptions.addConsumer({ ...options, ...fleeting }, closed);
  }

  addTap(changed: () => void, closed: () => void): Tap {
    this.checkServing();
    const tap: Tap = new Tap(this, changed, () => {
      this.taps.delete(tap);
      closed();
    });
    this.taps.add(tap);
    return tap;
  }

  reconfigure(info: PartitionInfo): void {
    this.info = info;
    this.ownLogSettings = undefined;
    this.owned?.reconfigure(this.logSettings);
    this.inlet.reconfigure();
    for (const subscription of this.subscriptions.inUse) subscription.reconfigure();
  }

  /** Lets go of every client. */
  disconnect(): void {
    this.serving = false;
    this.stopListening();
    this.inlet.disconnect();
    for (const tap of this.taps) tap.close();
    for (const subscription of this.subscriptions.inUse) subscription.stop();
  }

  /** @param destination is where the clients are to go, if that is known */
  async unload(destination: BrokerListing | undefined): Promise<void> {
    this.serving = false;
    const redirects = destination ? this.subscriptions.inUse.map((each) => each.redirect(destination)) : [];
    await Promise.all([this.inlet.close(destination), ...redirects]);
    this.disconnect();
    await this.subscriptions.flush();
    await this.source.unload();
  }

  checkServing(): void {
    if (!this.serving)
      throw new BrokerError('NOT_HERE', `${formatTopicName(this.info.name)} is being unloaded`);
  }

  private announceEnd(): void {
    if (!this.log.terminated) return;
    for (const subscription of this.subscriptions.inUse) subscription.announceEnd();
  }
}
