import type { Dice } from '../dice.ts';
import type { Actor } from '../traffic/actor.ts';
import type { SubscriptionType } from '../traffic/history.ts';
import type { Traffic } from '../traffic/traffic.ts';

/** The consumers of each topic. Each also has a reader, a batching producer, one that does not batch, and Kafka's. */
const CONSUMERS: Record<string, SubscriptionType[]> = {
  orders: ['Shared', 'Shared', 'classic', 'classic'],
  payments: ['Key_Shared', 'Key_Shared', 'consumer', 'consumer'],
  audit: ['Exclusive'],
  clicks: ['Shared', 'Key_Shared'],
};
const PER_SECOND = 60;

export const TOPICS = Object.keys(CONSUMERS);
/** These start diskless. The first stays so, and the second changes class in every round. */
export const DISKLESS_TOPICS = ['clicks', 'payments'] as const;
export const GROUPS = ['orders-classic', 'payments-consumer'];

interface Seat {
  readonly topic: string;
  readonly type: SubscriptionType;
  consumer: Actor;
}

/** The clients of a fault run. */
export class Workload {
  private readonly producers: Actor[] = [];
  private readonly seats: Seat[] = [];

  constructor(private readonly traffic: Traffic) {
    for (const [topic, types] of Object.entries(CONSUMERS)) {
      for (const type of types) this.seats.push({ topic, type, consumer: traffic.consume(topic, { type }) });
      for (const batched of [true, false]) {
        this.producers.push(traffic.produce(topic, { batched, perSecond: PER_SECOND, bytes: 500 }));
      }
      this.producers.push(
        traffic.produce(topic, { protocol: 'kafka', batched: true, perSecond: PER_SECOND, bytes: 500 }),
      );
      traffic.read(topic);
    }
  }

  /** Resolves once every producer has receipts for messages that it has yet to send. */
  async flows(): Promise<void> {
    await Promise.all(this.producers.map((producer) => producer.publishes(10)));
  }

  /** Keys move to the newcomer, and it shows whether earlier acks have held. */
  async replaceAConsumer(dice: Dice): Promise<void> {
    const seat = dice.pick(this.seats);
    await seat.consumer.stop();
    seat.consumer = this.traffic.consume(seat.topic, { type: seat.type });
  }

  async stop(): Promise<void> {
    await Promise.all(this.producers.map((producer) => producer.stop()));
    await this.traffic.settle();
    await this.traffic.stopAll();
  }

  /** New readers go through everything, and new consumers through what is unacknowledged, up to a last message. */
  async audit(): Promise<void> {
    for (const [topic, types] of Object.entries(CONSUMERS)) {
      for (const type of new Set(types)) this.traffic.consume(topic, { type });
      this.traffic.read(topic);
    }
    await Promise.all(TOPICS.map((topic) => this.traffic.publish(topic, 1)));
    await this.traffic.settle();
  }
}
