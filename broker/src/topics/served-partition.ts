import { type Log, type Partition, TransientCursor } from '@varve/log';
import { SerialQueue } from '@varve/runtime';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import type { PartitionInfo } from '../catalog/catalog.ts';
import { formatTopicName, quote } from '../catalog/names.ts';
import type { Client } from '../client.ts';
import type { Consumer, ConsumerOptions } from '../subscriptions/consumer.ts';
import { offsetOf, type Position } from '../subscriptions/position.ts';
import { Subscription } from '../subscriptions/subscription.ts';
import { Producer } from './producer.ts';

export const MAX_SUBSCRIPTIONS = 10_000;

export interface SubscribeOptions extends ConsumerOptions {
  readonly subscription: string;
  /** A subscription that is not durable ends with its last consumer, and holds no data back. */
  readonly durable: boolean;
  /** Where it starts if it is new. It is given the topic's id, on which message ids depend. */
  start(topicId: number): Position;
}

/** A loaded partition with its producers and subscriptions. */
export class ServedPartition {
  private readonly producers = new Map<string, Producer>();
  private readonly subscriptions = new Map<string, Subscription>();
  /** Joins and deletions take turns, so that a name is never both coming and going. */
  private readonly membership = new SerialQueue();
  private serving = true;

  constructor(
    private readonly context: BrokerContext,
    readonly info: PartitionInfo,
    private readonly stored: Partition,
  ) {}

  get log(): Log {
    return this.stored.log;
  }

  async addProducer(name: string, client: Client, closed: () => void): Promise<Producer> {
    await this.producers.get(name)?.client.probe();
    this.checkServing();
    if (this.producers.has(name)) {
      throw new BrokerError(
        'PRODUCER_BUSY',
        `a producer named ${quote(name)} is already connected to ${this.title}`,
      );
    }
    const producer = new Producer(name, this.info, this.log, client, () => {
      this.producers.delete(name);
      closed();
    });
    this.producers.set(name, producer);
    return producer;
  }

  /** A new durable subscription exists for good by the time this resolves. */
  async addConsumer(options: SubscribeOptions, closed: () => void): Promise<Consumer> {
    await this.subscriptions.get(options.subscription)?.probeRival(options.type);
    const { subscription, consumer } = await this.membership.run(async () => {
      const subscription = await this.subscriptionFor(options);
      this.checkServing();
      return { subscription, consumer: subscription.add(options, closed) };
    });
    try {
      await subscription.flush();
      this.checkServing();
      return consumer;
    } catch (error) {
      consumer.close();
      throw error;
    }
  }

  /** Lets go of every client. */
  disconnect(): void {
    this.serving = false;
    for (const producer of this.producers.values()) producer.disconnect();
    for (const subscription of this.subscriptions.values()) subscription.stop();
  }

  /** What producers have sent is stored and answered before they are let go, so they need resend none of it. */
  async unload(): Promise<void> {
    this.serving = false;
    await Promise.all([...this.producers.values()].map((producer) => producer.drain()));
    this.disconnect();
    await this.membership.run(async () => {});
    await Promise.all([...this.subscriptions.values()].map((subscription) => subscription.flush()));
    await this.stored.unload();
  }

  private get title(): string {
    return formatTopicName(this.info.name);
  }

  private async subscriptionFor({
    subscription: name,
    durable,
    start,
  }: SubscribeOptions): Promise<Subscription> {
    const { cursors } = this.stored;
    const existing = this.subscriptions.get(name);
    const storedCursor = cursors.get(name);
    if ((existing || storedCursor) && durable !== Boolean(storedCursor)) {
      const kind = durable ? 'a reader' : 'a durable subscription';
      throw new BrokerError('NOT_ALLOWED', `the name ${quote(name)} is in use by ${kind} on ${this.title}`);
    }
    if (existing) return existing;
    if (!storedCursor && Math.max(cursors.size, this.subscriptions.size) >= MAX_SUBSCRIPTIONS) {
      throw new BrokerError(
        'NOT_ALLOWED',
        `${this.title} has reached its limit of ${MAX_SUBSCRIPTIONS} subscriptions`,
      );
    }

    let cursor = storedCursor;
    if (!cursor) {
      const offset = await offsetOf(this.log, start(this.info.topicId));
      this.checkServing();
      cursor = durable ? cursors.create(name, offset) : new TransientCursor(offset);
    }
    const subscription = new Subscription(this.context.runtime, this.info, this.log, cursor, {
      name,
      durable,
      end: () => this.membership.run(() => this.endSubscription(name, subscription)),
    });
    this.subscriptions.set(name, subscription);
    return subscription;
  }

  private async endSubscription(name: string, subscription: Subscription): Promise<void> {
    if (this.subscriptions.get(name) !== subscription) return;
    if (subscription.hasConsumers) {
      throw new BrokerError('CONSUMER_BUSY', `the subscription ${quote(name)} has other consumers`);
    }
    subscription.stop();
    this.subscriptions.delete(name);
    await this.stored.cursors.delete(name);
  }

  private checkServing(): void {
    if (!this.serving) throw new BrokerError('NOT_HERE', `${this.title} is being unloaded`);
  }
}
