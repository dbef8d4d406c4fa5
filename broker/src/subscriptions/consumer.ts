import type { AcknowledgedOffsets, LogEntry } from '@varve/log';
import type { Client } from '../client.ts';
import type { Subscription } from './subscription.ts';

export type SubscriptionType = 'exclusive' | 'failover' | 'shared' | 'keyShared';

export interface Delivery {
  readonly entry: LogEntry;
  /** How many times a consumer has asked for it again. */
  readonly redeliveries: number;
  /** Present when some of the entry's records, by index, have been acknowledged already. */
  readonly isWanted: ((index: number) => boolean) | undefined;
}

export interface ConsumerClient extends Client {
  /** False while what was sent is piling up. Call `Consumer.wake` when it is true again. */
  readonly writable: boolean;
  deliver(delivery: Delivery): void;
  /** Only on a Failover subscription. */
  activeChanged(active: boolean): void;
}

export interface ConsumerOptions {
  readonly type: SubscriptionType;
  readonly name: string;
  /** Zero is the highest. */
  readonly priority: number;
  readonly client: ConsumerClient;
}

/** One client's place on a subscription. It gets nothing until it has been given permits. */
export class Consumer {
  readonly name: string;
  readonly priority: number;
  readonly client: ConsumerClient;
  /** In records. An entry goes whole while any are left, so the balance can be negative. */
  private permits = 0;
  private closed = false;

  constructor(
    readonly subscription: Subscription,
    options: ConsumerOptions,
    private readonly onClosed: () => void,
  ) {
    this.name = options.name;
    this.priority = options.priority;
    this.client = options.client;
  }

  get ready(): boolean {
    return this.permits > 0 && !this.closed && this.client.writable;
  }

  grant(permits: number): void {
    this.permits += permits;
    this.wake();
  }

  wake(): void {
    if (this.ready) this.subscription.consumerReady(this);
  }

  /** Sends an entry, and charges only for the records that are still wanted. */
  send(entry: LogEntry, acknowledged: AcknowledgedOffsets, redeliveries: number): void {
    const { firstOffset, endOffset, recordCount } = entry;
    this.subscription.traffic.countEntry(entry.payload.length);
    if (acknowledged.nextPresent(firstOffset, endOffset) === endOffset) {
      this.permits -= recordCount;
      this.client.deliver({ entry, redeliveries, isWanted: undefined });
      return;
    }
    const isWanted = (index: number): boolean => !acknowledged.has(firstOffset + index);
    for (let index = 0; index < recordCount; index++) if (isWanted(index)) this.permits--;
    this.client.deliver({ entry, redeliveries, isWanted });
  }

  /** What it has not acknowledged goes to the others. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.subscription.remove(this);
    this.onClosed();
  }

  /** Closes it from the broker's side. */
  disconnect(): void {
    if (this.closed) return;
    this.close();
    this.client.disconnected();
  }
}
