import { randomBytes } from 'node:crypto';
import { KEY_HASH_COUNT, type KeySharedMeta } from '@varve/protocol/pulsar';
import type { ConsumeOptions, Consumer, ConsumerOptions, Handler, Topics } from '../api/consumer.ts';
import type { Abortable, Message, Position } from '../api/message.ts';
import { delay, integer, oneOf, text } from '../checks.ts';
import type { Cluster } from '../connection/cluster.ts';
import { asClientError, type ClientError, invalid } from '../errors.ts';
import { partitionIndex, withoutPartition } from '../topic-name.ts';
import { abortable } from '../waiting.ts';
import { Failures } from './failures.ts';
import type { Feed, SubscribeFields } from './feed.ts';
import { KeyedWorkers } from './keyed-workers.ts';
import { ReceivedMessage } from './received-message.ts';
import { type Selection, selectionOf } from './selection.ts';
import { Source } from './source.ts';
import { StartingPoint } from './starting-point.ts';
import { SubscriptionFeed } from './subscription-feed.ts';

export class TopicConsumer<Value> extends Source<Value, SubscriptionFeed> implements Consumer<Value> {
  readonly subscription: string;
  private readonly selection: Selection;
  private readonly fields: SubscribeFields;
  private readonly failures: Failures;
  /** Nacked messages on their way to the dead-letter topic. */
  private readonly moving = new Set<Promise<void>>();
  private isConsuming = false;

  constructor(
    cluster: Cluster,
    topics: Topics,
    private readonly options: ConsumerOptions<Value>,
  ) {
    super('consumer', cluster, { ...options, name: options.name ?? randomBytes(5).toString('hex') });
    this.selection = selectionOf(topics);
    this.fields = subscribeFieldsOf(options);
    this.subscription = this.fields.subscription;
    this.failures = new Failures(cluster, this.context.decoders, options, this.selection.names);
  }

  override get isExhausted(): boolean {
    return !this.isPattern && super.isExhausted;
  }

  async consume(handler: Handler<Value>, options: ConsumeOptions<Value> = {}): Promise<void> {
    if (typeof handler !== 'function') throw invalid('consume takes a function');
    if (this.isConsuming)
      throw invalid('consume is running already, and a second could not keep keys in order');
    if (options.signal?.aborted) return;
    const place = {
      inbox: this.inbox,
      failures: this.failures,
      isExhausted: () => this.isExhausted,
      ack: (message: ReceivedMessage) => this.feedOf(message).ack(message),
      warn: this.cluster.warn,
    };
    this.isConsuming = true;
    try {
      await this.lifetime.during(options.signal, (signal) =>
        new KeyedWorkers(place, handler, options, signal).run(),
      );
    } finally {
      this.isConsuming = false;
    }
    if (this.lifetime.reason?.code !== 'CLOSED') this.lifetime.check();
  }

  ack(messages: Message<Value> | readonly Message<Value>[]): void {
    if (Array.isArray(messages)) for (const message of messages) this.feedOf(message).ack(message);
    else this.feedOf(messages).ack(messages as ReceivedMessage);
  }

  ackThrough(message: Message<Value>): void {
    const feed = this.feedOf(message);
    if (feed.isShared) throw invalid('ackThrough needs an exclusive or failover subscription');
    feed.ackThrough(message as ReceivedMessage);
  }

  nack(given: Message<Value>, options: { readonly delayMs?: number } = {}): void {
    const feed = this.feedOf(given);
    const message = given as ReceivedMessage;
    const delayMs = delay('delayMs', options.delayMs ?? this.failures.delayAfter(message.redeliveryCount));
    if (message.isDeclined || message.isStale || !message.entry.progress.isHeld(message.index)) return;
    message.isDeclined = true;
    if (!this.failures.isSpent(message, message.redeliveryCount)) {
      feed.nack(message, delayMs);
      return;
    }
    const move = this.failures
      .deadLetter(message)
      .then(() => feed.ack(message))
      .catch((error) => {
        this.cluster.warn(asClientError(error, 'UNAVAILABLE'));
        feed.nack(message, delayMs);
      })
      .finally(() => this.moving.delete(move));
    this.moving.add(move);
  }

  async retryLater(
    given: Message<Value>,
    options: { readonly delayMs?: number } & Abortable = {},
  ): Promise<void> {
    const feed = this.feedOf(given);
    const message = given as ReceivedMessage;
    await this.lifetime.during(options.signal, (signal) => {
      const move = this.failures.retryLater(message, options.delayMs).then(() => feed.ack(message));
      return abortable(move, signal);
    });
  }

  async flush({ signal }: Abortable = {}): Promise<void> {
    await abortable(Promise.all(this.moving), signal);
    await this.onEachFeed(signal, (feed, signal) => feed.flush(signal));
  }

  async seek(position: Position, { signal }: Abortable = {}): Promise<void> {
    const point = new StartingPoint(position);
    const { id } = point;
    await this.rediscover(signal);
    const feeds = [...this.feeds.values()].filter(({ topic }) => {
      if (withoutPartition(topic) === this.failures.retryTopic) return false;
      return !id || partitionIndex(topic) === id.partition;
    });
    if (id && feeds.length !== 1)
      throw invalid(`the id ${id} fits ${feeds.length} of this consumer's partitions`);
    await this.lifetime.during(signal, (signal) =>
      Promise.all(feeds.map((feed) => feed.seek(point, signal))),
    );
  }

  async unsubscribe({ signal }: Abortable = {}): Promise<void> {
    // Discovery is held off, since it would subscribe again to the partitions that are done.
    await this.rearrange(signal, async (signal) => {
      await this.onEachFeed(signal, async (feed, signal) => {
        await feed.unsubscribe(signal);
        await this.closeFeeds([feed], signal);
      });
    });
    await this.close({ signal });
  }

  protected async discover(isFirst: boolean, signal: AbortSignal): Promise<void> {
    const { retryTopic } = this.failures;
    const selected = await this.selection.partitions(this.cluster, signal);
    const retries = retryTopic ? await this.cluster.partitionsOf(retryTopic, signal) : [];
    const wanted = this.isPattern
      ? selected.filter((name) => !this.failures.isDeadLetterTopic(name))
      : selected;
    const feeds = [...new Set([...wanted, ...retries])]
      .filter((name) => !this.feeds.has(name))
      .map((name) => {
        const isRetry = retries.includes(name);
        const fields: SubscribeFields = {
          ...this.fields,
          initialPosition: isFirst && !isRetry ? this.fields.initialPosition : 'earliest',
          forceTopicCreation: isRetry || !this.isPattern,
        };
        return new SubscriptionFeed(this.context, name, fields, this.options.onActiveChange);
      });
    // Once the consumer is running, one topic that refuses it must not keep it from the others.
    if (isFirst) await this.addFeeds(feeds, signal);
    else
      await Promise.all(
        feeds.map((feed) => this.addFeeds([feed], signal).catch((error) => this.warnUnlessEnded(error))),
      );
  }

  protected override feedFailed(feed: Feed, error: ClientError): void {
    if (this.isPattern && error.code === 'NOT_FOUND') void this.closeFeeds([feed], undefined);
    else super.feedFailed(feed, error);
  }

  protected override async release(signal: AbortSignal | undefined): Promise<void> {
    await abortable(Promise.all(this.moving), signal).catch(() => undefined);
    await Promise.all([this.failures.close(signal), super.release(signal)]);
  }

  private get isPattern(): boolean {
    return this.selection.names.length === 0;
  }

  private feedOf(message: unknown): SubscriptionFeed {
    const feed = message instanceof ReceivedMessage ? message.entry.feed : undefined;
    if (feed instanceof SubscriptionFeed && feed.context === this.context) return feed;
    throw invalid('the message is not one that this consumer received');
  }
}

function subscribeFieldsOf(options: ConsumerOptions<unknown>): SubscribeFields {
  const subType = oneOf('type', options.type ?? 'exclusive', [
    'exclusive',
    'failover',
    'shared',
    'keyShared',
  ]);
  if (options.keyRanges && subType !== 'keyShared') throw invalid("keyRanges needs type: 'keyShared'");
  if (options.retryTopic && subType !== 'shared' && subType !== 'keyShared') {
    throw invalid("retryTopic needs type: 'shared' or 'keyShared', since only those delay delivery");
  }
  return {
    subscription: text('subscription', options.subscription),
    subType,
    initialPosition: oneOf('start', options.start ?? 'latest', ['earliest', 'latest']),
    priorityLevel: integer('priority', options.priority ?? 0, 0, 2 ** 31 - 1),
    keySharedMeta: subType === 'keyShared' ? keySharedMetaOf(options.keyRanges) : undefined,
  };
}

function keySharedMetaOf(ranges: ConsumerOptions['keyRanges']): KeySharedMeta {
  if (ranges?.length === 0) throw invalid('keyRanges must have at least one range');
  const hashRanges = (ranges ?? []).map(([first, last]) => ({
    start: integer("a key range's start", first, 0, KEY_HASH_COUNT - 1),
    end: integer("a key range's end", last, first, KEY_HASH_COUNT - 1),
  }));
  return { keySharedMode: ranges ? 'sticky' : 'autoSplit', hashRanges, allowOutOfOrderDelivery: false };
}
