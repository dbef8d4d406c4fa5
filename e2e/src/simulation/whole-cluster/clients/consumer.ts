import type { Frame, OutgoingCommand, SubscriptionType } from '@varve/protocol/pulsar';
import { deferred } from '@varve/runtime';
import type { SubscriptionChecker } from '../../checker/subscription-checker.ts';
import type { BrokerConnection } from './broker-connection.ts';
import { Handle } from './handle.ts';
import type { PulsarClient } from './pulsar-client.ts';
import type { Delivery, Topic } from './topic.ts';

export interface Subscription {
  readonly name: string;
  readonly type: SubscriptionType;
  readonly checker: SubscriptionChecker;
}

const WORK_INTERVAL_MS = { least: 5, most: 400 };

/** Works through what it is sent in no order, and acknowledges each entry by itself, with a receipt. */
export class Consumer extends Handle {
  /** Resolves once the subscription is known to exist. */
  readonly subscribed = deferred();
  private readonly permits = this.world.dice.pick([4, 32, 1000]);
  /** Delivered on the present attachment, and not dealt with yet. */
  private held: Delivery[] = [];
  private readonly seen = new Set<number>();
  private checkDelivery: (offset: number) => void = () => {};
  private isWorkDue = false;

  constructor(
    client: PulsarClient,
    private readonly topic: Topic,
    private readonly subscription: Subscription,
  ) {
    super(client, topic.name);
  }

  /** What keeps its subscription from being drained, by the clients' account and then by the broker's. */
  async findBacklog(): Promise<string | undefined> {
    const { id: consumerId, topic, subscription } = this;
    const title = `${subscription.name} of ${topic.name}`;
    const offset = subscription.checker.firstUnacknowledged;
    if (offset < topic.checker.endOffset) return `${title} has not been sent offset ${offset}`;
    const reply = await this.connection?.request((requestId) => ({
      type: 'getLastMessageId',
      consumerId,
      requestId,
    }));
    if (reply?.type !== 'getLastMessageIdResponse') return `a consumer of ${title} is not attached`;
    const mark = reply.consumerMarkDeletePosition?.entryId;
    return mark === reply.lastMessageId.entryId ? undefined : `the mark of ${title} stays at ${mark}`;
  }

  protected opening(requestId: number): OutgoingCommand {
    const { name: subscription, type: subType, checker } = this.subscription;
    this.held = [];
    this.checkDelivery = checker.subscribing();
    const ids = { consumerId: this.id, requestId };
    return {
      type: 'subscribe',
      topic: this.topic.name,
      subscription,
      subType,
      initialPosition: 'earliest',
      ...ids,
    };
  }

  protected closing(requestId: number): OutgoingCommand {
    return { type: 'closeConsumer', consumerId: this.id, requestId };
  }

  protected attached(connection: BrokerConnection): void {
    this.subscribed.resolve();
    connection.send({ type: 'flow', consumerId: this.id, messagePermits: this.permits });
  }

  protected receive(frame: Frame): void {
    const delivery = this.topic.delivered(frame);
    this.checkDelivery(delivery.offset);
    if (this.seen.has(delivery.offset)) this.world.coverage.count('message redelivered');
    this.seen.add(delivery.offset);
    this.held.push(delivery);
    this.workSoon();
  }

  private workSoon(): void {
    if (this.isWorkDue || this.held.length === 0) return;
    this.isWorkDue = true;
    const delayMs = this.world.dice.spread(WORK_INTERVAL_MS.least, WORK_INTERVAL_MS.most);
    this.client.process.clock.after(delayMs, () => {
      this.isWorkDue = false;
      if (!this.connection) return;
      this.work(this.connection);
      this.workSoon();
    });
  }

  /** Some are left for later, so that the cursor has holes. */
  private work(connection: BrokerConnection): void {
    const { dice } = this.world;
    const done = this.held.filter(() => dice.chance(0.8));
    if (done.length === 0) return;
    this.held = this.held.filter((delivery) => !done.includes(delivery));
    const consumerId = this.id;
    if (this.subscription.type === 'shared' && dice.chance(0.05)) {
      const messageIds = done.map(({ messageId }) => messageId);
      connection.send({ type: 'redeliverUnacknowledgedMessages', consumerId, messageIds });
    } else {
      void this.acknowledge(connection, done);
    }
    const messagePermits = done.reduce((sum, { count }) => sum + count, 0);
    connection.send({ type: 'flow', consumerId, messagePermits });
  }

  private async acknowledge(connection: BrokerConnection, deliveries: readonly Delivery[]): Promise<void> {
    const { checker } = this.subscription;
    for (const { offset } of deliveries) checker.acknowledging(offset);
    const reply = await connection.request((requestId) => ({
      type: 'ack',
      consumerId: this.id,
      ackType: 'individual',
      messageIds: deliveries.map(({ messageId }) => messageId),
      requestId,
    }));
    if (reply?.type !== 'ackResponse' || reply.error !== undefined) return;
    this.world.coverage.count('ack receipted');
    for (const { offset } of deliveries) checker.receipted(offset);
  }
}
