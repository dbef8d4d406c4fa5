import { parseTopicName } from '@varve/broker';
import type { SubscriptionType } from '@varve/protocol/pulsar';
import { shuffled, sleep } from '@varve/runtime';
import { SubscriptionChecker } from '../../checker/subscription-checker.ts';
import { until } from '../../demands.ts';
import type { World } from '../../world.ts';
import type { Deployment } from '../deployment.ts';
import { Consumer } from './consumer.ts';
import { ClassicMember } from './kafka/classic-member.ts';
import { ConsumerMember } from './kafka/consumer-member.ts';
import { Group } from './kafka/group.ts';
import { KafkaClient } from './kafka/kafka-client.ts';
import { KafkaProducer } from './kafka/kafka-producer.ts';
import type { Member } from './kafka/member.ts';
import { Producer } from './producer.ts';
import { PulsarClient } from './pulsar-client.ts';
import { Reader } from './reader.ts';
import { Topic } from './topic.ts';

const TYPES: readonly SubscriptionType[] = ['exclusive', 'shared', 'keyShared'];

type AnyProducer = Producer | KafkaProducer;

/** The cluster's users. They begin before it is up, and create their topics by using them. */
export class Applications {
  readonly clients: PulsarClient[];
  readonly topics: Topic[];
  readonly producers: AnyProducer[] = [];
  readonly consumers: Consumer[] = [];
  readonly readers: Reader[] = [];
  readonly members: Member[] = [];
  /** Each with a client that is no member, to ask for its offsets. */
  readonly groups: { readonly group: Group; readonly auditor: KafkaClient }[] = [];
  private readonly world: World;
  private readonly readOnlyClient: PulsarClient | undefined;
  /** Producers that have not been started, since what they send would be deleted unread. */
  private readonly waiting = new Set<AnyProducer>();

  constructor(private readonly deployment: Deployment) {
    const { world, plan, brokers, readOnlyBroker } = deployment;
    this.world = world;
    const urls = (): string[] => brokers.map(({ url }) => url);
    this.clients = ['client-0', 'client-1'].map(
      (host) => new PulsarClient(world, host, urls, this.strayRate),
    );
    if (readOnlyBroker) this.readOnlyClient = new PulsarClient(world, 'client-2', () => [readOnlyBroker.url]);
    this.topics = Array.from(
      { length: plan.topicCount },
      (_, index) => new Topic(world, `topic-${index}-${world.dice.below(64)}`, plan),
    );
    for (const topic of this.topics) this.use(topic);
    // A group holds nothing back, so it would miss what subscriptions have acknowledged.
    if (!plan.hasKafka || plan.deletesOnAck || plan.truncates) return;
    this.addGroup('classic', ClassicMember);
    this.addGroup('consumer', ConsumerMember);
  }

  get hosts(): string[] {
    return [...this.clients, this.readOnlyClient].flatMap((client) => client?.host ?? []);
  }

  async publishWhile(goOn: () => boolean): Promise<void> {
    const { dice, simulation } = this.world;
    const { durationMs, burstCount } = this.deployment.plan;
    const meanGapMs = durationMs / burstCount;
    while (goOn()) {
      const producer = dice.pick(this.producers);
      for (let sends = dice.whole(1, 4); sends > 0; sends--) this.publish(producer);
      await sleep(simulation.clock, dice.between(0, 2 * meanGapMs));
    }
  }

  publish(producer: AnyProducer): void {
    if (!this.waiting.has(producer)) producer.publish();
  }

  /** One at the owner, and one at the read-only broker if there is one. */
  addReaders(topic: Topic): void {
    this.startReader(new Reader(this.world.dice.pick(this.clients), topic));
    if (this.readOnlyClient) void this.followReadOnly(this.readOnlyClient, topic);
  }

  /** Each diskless topic gets a reader that keeps to each broker. */
  async readAtEveryBroker(): Promise<void> {
    const { world, deployment } = this;
    const clients = deployment.brokers.map(
      ({ name, url }) => new PulsarClient(world, `client-of-${name}`, () => [url], 1),
    );
    for (const topic of this.topics) {
      const name = parseTopicName(topic.name);
      const info = await deployment.brokers[0]?.role?.catalog.partition(name, { create: false });
      if (info?.settings['storage.class'] !== 'diskless') continue;
      world.coverage.count('topic read at every broker');
      for (const client of clients) this.startReader(new Reader(client, topic));
    }
  }

  newKafkaClient(): KafkaClient {
    const hosts = (): string[] => this.deployment.brokers.map(({ name }) => name);
    return new KafkaClient(this.world, this.world.dice.pick(this.clients).process, hosts, this.strayRate);
  }

  private get strayRate(): number {
    return this.deployment.plan.diskless ? 0.6 : 0;
  }

  private use(topic: Topic): void {
    const { dice } = this.world;
    const types = shuffled(dice, TYPES).slice(0, dice.whole(1, 2));
    const consumers = types.flatMap((type) => this.subscribe(topic, type));
    const awaited = this.deployment.plan.deletesOnAck ? consumers : [];
    const subscriptions = awaited.map(({ subscribed }) => subscribed.promise);
    const before = this.producers.length;
    for (let left = dice.whole(1, 2); left > 0; left--)
      this.producers.push(new Producer(dice.pick(this.clients), topic, `producer-${this.producers.length}`));
    if (this.deployment.plan.hasKafka)
      this.producers.push(new KafkaProducer(this.newKafkaClient(), topic, `kafka-${this.producers.length}`));
    for (const producer of this.producers.slice(before)) {
      this.waiting.add(producer);
      void Promise.all(subscriptions).then(() => {
        this.waiting.delete(producer);
        return producer.stayAttached();
      });
    }
    if (dice.chance(0.7)) this.addReaders(topic);
  }

  private addGroup(protocol: string, Kind: typeof ClassicMember | typeof ConsumerMember): void {
    const { world } = this;
    const group = new Group(world, `${protocol}-group-${world.dice.below(64)}`, this.topics);
    this.groups.push({ group, auditor: this.newKafkaClient() });
    for (let left = world.dice.whole(2, 3); left > 0; left--) {
      const member = new Kind(this.newKafkaClient(), group, `member-${this.members.length}`);
      this.members.push(member);
      void member.run();
    }
  }

  private subscribe(topic: Topic, type: SubscriptionType): Consumer[] {
    const { dice } = this.world;
    const checker = new SubscriptionChecker(topic.report, topic.checker, type === 'exclusive');
    topic.subscriptions.push(checker);
    const consumers = Array.from(
      { length: type === 'exclusive' ? 1 : dice.whole(1, 2) },
      () => new Consumer(dice.pick(this.clients), topic, { name: type, type, checker }),
    );
    this.consumers.push(...consumers);
    for (const consumer of consumers) void consumer.stayAttached();
    return consumers;
  }

  private async followReadOnly(client: PulsarClient, topic: Topic): Promise<void> {
    const { observer } = this.deployment;
    let ownerChanges: number | undefined;
    const heard = (): void => {
      const crossed = observer.ownerChanges > (ownerChanges ?? observer.ownerChanges);
      if (crossed) this.world.coverage.count('read-only tail crossed an owner change');
      ownerChanges = observer.ownerChanges;
    };
    // A read-only broker creates no topics.
    if (topic.checker.endOffset === 0) await until(this.world, () => topic.checker.endOffset > 0);
    this.startReader(new Reader(client, topic, heard));
  }

  private startReader(reader: Reader): void {
    this.readers.push(reader);
    void reader.stayAttached();
  }
}
