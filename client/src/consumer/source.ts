import { MAX_UNCOMPRESSED_BYTES } from '@varve/protocol/compression';
import { MiB, SerialQueue } from '@varve/runtime';
import type { Abortable, BatchOptions, Message, MessageSource, Position } from '../api/message.ts';
import type { ReaderOptions } from '../api/reader.ts';
import { delay, integer, text, usableSchema } from '../checks.ts';
import { Closing } from '../closing.ts';
import type { Cluster } from '../connection/cluster.ts';
import { asClientError, ClientError } from '../errors.ts';
import { closed, Lifetime } from '../lifetime.ts';
import type { MessageId } from '../message-id.ts';
import { bytes } from '../schema/plain.ts';
import { toWireSchema } from '../schema/wire.ts';
import { abortable } from '../waiting.ts';
import { Decoders } from './decoders.ts';
import type { Feed, FeedContext } from './feed.ts';
import { Inbox } from './inbox.ts';
import type { ReceivedMessage } from './received-message.ts';

const MAX_PREFETCH = 1_000_000;

type SourceOptions<Value> = Omit<ReaderOptions<Value>, 'start'> & { readonly ackDelayMs?: number };

/** The feeds of a consumer or a reader, and the ways to take their messages. */
export abstract class Source<Value, OwnFeed extends Feed> implements MessageSource<Value> {
  readonly lifetime = new Lifetime();
  readonly inbox = new Inbox();
  /** By partition name. */
  protected readonly feeds = new Map<string, OwnFeed>();
  protected readonly context: FeedContext;
  private readonly rearrangements = new SerialQueue();
  private readonly closing = new Closing((signal) => this.release(signal));
  /** How often a feed has reached its end, and how often that was when the last discovery began. */
  private ends = 0;
  private endsAtDiscovery = 0;

  constructor(
    private readonly kind: string,
    protected readonly cluster: Cluster,
    options: SourceOptions<Value>,
  ) {
    const { name, schema = bytes(), maxMessageBytes = 256 * MiB } = options;
    this.context = {
      cluster,
      inbox: this.inbox,
      decoders: new Decoders(cluster, usableSchema(schema), this.lifetime.signal),
      prefetch: integer('prefetch', options.prefetch ?? 1000, 1, MAX_PREFETCH),
      maxMessageBytes: integer('maxMessageBytes', maxMessageBytes, 1, MAX_UNCOMPRESSED_BYTES),
      ackDelayMs: delay('ackDelayMs', options.ackDelayMs ?? 100),
      subscribe: {
        schema: toWireSchema(schema.definition),
        consumerName: name === undefined ? undefined : text('name', name),
        readCompacted: options.readCompacted,
      },
      reachedEnd: () => void this.checkEnd(),
      failed: (feed, error) => this.feedFailed(feed, error),
    };
    this.lifetime.signal.addEventListener('abort', () => this.inbox.changes.notify());
  }

  abstract seek(position: Position, options?: Abortable): Promise<void>;
  /** Opens a feed for each partition that has none. One that appears later is read from its beginning. */
  protected abstract discover(isFirst: boolean, signal: AbortSignal): Promise<void>;

  get isExhausted(): boolean {
    if (this.endsAtDiscovery < this.ends) return false;
    for (const feed of this.feeds.values()) if (!feed.isExhausted) return false;
    return this.feeds.size > 0;
  }

  async open(signal: AbortSignal): Promise<void> {
    await this.rearrange(signal, (signal) => this.discover(true, signal));
    void this.lifetime.repeat(this.cluster.discoveryMs, () => this.rediscover(undefined), this.cluster.warn);
  }

  async receive({ signal }: Abortable = {}): Promise<Message<Value>> {
    for (;;) {
      const message = this.take(signal);
      if (message) return message;
      await this.arrival(signal);
    }
  }

  async receiveBatch({
    maxMessages = 1000,
    maxWaitMs,
    signal,
  }: BatchOptions = {}): Promise<Message<Value>[]> {
    integer('maxMessages', maxMessages, 1);
    const deadline = maxWaitMs === undefined ? undefined : performance.now() + delay('maxWaitMs', maxWaitMs);
    let batch: ReceivedMessage<Value>[] = [];
    try {
      for (;;) {
        for (let message = this.take(signal); message; message = this.take(signal)) {
          if (batch.push(message) === maxMessages) return batch;
        }
        const leftMs = deadline === undefined ? undefined : deadline - performance.now();
        if (batch.length > 0 && (leftMs === undefined || this.isExhausted)) return batch;
        if (leftMs !== undefined && leftMs <= 0 && !this.isExhausted) return batch;
        await this.arrival(signal, leftMs);
        batch = batch.filter((message) => !message.isStale);
      }
    } catch (error) {
      this.inbox.putBack(batch);
      throw error;
    }
  }

  async *messages({ signal }: Abortable = {}): AsyncIterableIterator<Message<Value>> {
    try {
      for (;;) {
        const message = this.take(signal);
        if (message) yield message;
        else await this.arrival(signal);
      }
    } catch (error) {
      if (!signal?.aborted && !isOrdinaryEnd(error)) throw error;
    }
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<Message<Value>> {
    return this.messages();
  }

  async lastMessageIds({ signal }: Abortable = {}): Promise<Map<string, MessageId>> {
    await this.rediscover(signal);
    const ids = await this.onEachFeed(signal, async (feed, signal) => {
      const { last } = await feed.bounds(signal);
      return last ? [[feed.topic, last] as const] : [];
    });
    return new Map(ids.flat());
  }

  close({ signal }: Abortable = {}): Promise<void> {
    this.lifetime.end(closed(this.kind));
    return this.closing.run(signal);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected async release(signal: AbortSignal | undefined): Promise<void> {
    await this.closeFeeds([...this.feeds.values()], signal);
  }

  protected feedFailed(_feed: Feed, error: ClientError): void {
    this.lifetime.end(error);
  }

  /** Whatever speaks for the whole topic does this first, since the topic may have grown. */
  protected rediscover(signal: AbortSignal | undefined, isNeeded = (): boolean => true): Promise<void> {
    return this.rearrange(signal, async (signal) => {
      if (!isNeeded()) return;
      const { ends } = this;
      await this.discover(false, signal);
      this.endsAtDiscovery = ends;
      this.inbox.changes.notify();
    });
  }

  /** Changes to the set of feeds run one at a time. */
  protected rearrange(
    signal: AbortSignal | undefined,
    change: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    return this.lifetime.during(signal, (signal) =>
      abortable(
        this.rearrangements.run(() => change(signal)),
        signal,
      ),
    );
  }

  /** All of them open, or none. Each takes the place of any that had its partition. */
  protected async addFeeds(feeds: readonly OwnFeed[], signal: AbortSignal): Promise<void> {
    try {
      await Promise.all(feeds.map((feed) => feed.open(signal)));
      signal.throwIfAborted();
    } catch (error) {
      await this.closeFeeds(feeds, signal);
      throw error;
    }
    for (const feed of feeds) {
      void this.feeds.get(feed.topic)?.close(closed(this.kind), undefined);
      this.feeds.set(feed.topic, feed);
      feed.start();
    }
    this.inbox.changes.notify();
  }

  protected async closeFeeds(feeds: readonly Feed[], signal: AbortSignal | undefined): Promise<void> {
    for (const feed of feeds) if (this.feeds.get(feed.topic) === feed) this.feeds.delete(feed.topic);
    await Promise.all(feeds.map((feed) => feed.close(closed(this.kind), signal)));
  }

  protected onEachFeed<T>(
    signal: AbortSignal | undefined,
    task: (feed: OwnFeed, signal: AbortSignal) => Promise<T>,
  ): Promise<T[]> {
    return this.lifetime.during(signal, (signal) =>
      Promise.all([...this.feeds.values()].map((feed) => task(feed, signal))),
    );
  }

  protected warnUnlessEnded(error: unknown): void {
    if (!this.lifetime.reason) this.cluster.warn(asClientError(error, 'UNAVAILABLE'));
  }

  /** A topic can have grown just before it was terminated, so its end counts only after one more discovery. */
  private async checkEnd(): Promise<void> {
    this.ends++;
    try {
      await this.rediscover(undefined, () => this.endsAtDiscovery < this.ends);
    } catch (error) {
      this.warnUnlessEnded(error);
    }
  }

  private take(signal: AbortSignal | undefined): ReceivedMessage<Value> | undefined {
    this.lifetime.check();
    signal?.throwIfAborted();
    return this.inbox.take() as ReceivedMessage<Value> | undefined;
  }

  private arrival(signal: AbortSignal | undefined, timeoutMs?: number): Promise<void> {
    if (this.isExhausted)
      throw new ClientError('END_OF_TOPIC', 'the topic is terminated, and has been read to its end');
    return this.inbox.changes.next(signal, timeoutMs);
  }
}

function isOrdinaryEnd(error: unknown): boolean {
  return error instanceof ClientError && (error.code === 'CLOSED' || error.code === 'END_OF_TOPIC');
}
