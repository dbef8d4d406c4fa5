import type { Codec } from '@varve/protocol/compression';
import { type Command, decodeMessage, type MessageId as WireMessageId } from '@varve/protocol/pulsar';
import { type Attached, Attachment } from '../connection/attachment.ts';
import type { Cluster } from '../connection/cluster.ts';
import type { Connection } from '../connection/connection.ts';
import type { RequestBody } from '../connection/requests.ts';
import type { ClientError } from '../errors.ts';
import { MessageId } from '../message-id.ts';
import { isPersistent, partitionIndex, withoutPartition } from '../topic-name.ts';
import { type Acked, Acks } from './acks.ts';
import { type Arrival, Arrivals } from './arrivals.ts';
import { Chunks } from './chunks.ts';
import type { Decode, Decoders } from './decoders.ts';
import type { Inbox } from './inbox.ts';
import { openPayload } from './open-payload.ts';
import { Permits } from './permits.ts';
import type { Progress } from './progress.ts';
import { type Entry, ReceivedMessage } from './received-message.ts';

/** What the feeds of one consumer or reader share. */
export interface FeedContext {
  readonly cluster: Cluster;
  readonly inbox: Inbox;
  readonly decoders: Decoders;
  readonly prefetch: number;
  readonly maxMessageBytes: number;
  readonly ackDelayMs: number;
  readonly subscribe: Pick<RequestBody<'subscribe'>, 'schema' | 'consumerName' | 'readCompacted'>;
  reachedEnd(): void;
  failed(feed: Feed, error: ClientError): void;
}

export type SubscribeFields = Omit<RequestBody<'subscribe'>, 'topic' | 'consumerId'>;

/** Brings one partition's messages to the inbox, no faster than they are taken from it. */
export abstract class Feed implements Attached {
  /** Rises when the broker takes back all that it has delivered. */
  generation = 0;
  abstract readonly needsOwner: boolean;
  readonly isPersistent: boolean;
  /** The name of the whole topic that this may be a partition of. */
  readonly wholeTopic: string;
  protected readonly attachment: Attachment;
  protected readonly acks: Acks;
  protected hasReachedEnd = false;
  private readonly index: number;
  private readonly chunks: Chunks;
  private readonly arrivals: Arrivals;
  private readonly permits: Permits;
  private isStarted = false;

  constructor(
    readonly context: FeedContext,
    readonly topic: string,
  ) {
    this.index = partitionIndex(topic);
    this.isPersistent = isPersistent(topic);
    this.wholeTopic = withoutPartition(topic);
    this.attachment = new Attachment(context.cluster, topic, this);
    this.acks = new Acks(this.attachment, context.ackDelayMs);
    this.chunks = new Chunks(context.maxMessageBytes, (id) => this.discard({ id }));
    this.permits = new Permits(context.prefetch);
    this.arrivals = new Arrivals(topic, context.decoders, {
      unpack: (arrival, codec, decode) => {
        this.unpack(arrival, codec, decode);
        this.grantPermits();
        context.inbox.changes.notify();
      },
      failed: (error) => this.failed(error),
    });
  }

  protected abstract subscribeFields(): SubscribeFields;
  protected abstract progressOf(id: MessageId, size: number): Progress;
  protected abstract isWanted(message: ReceivedMessage): boolean;
  /** Acknowledges what will never reach the application, so that it holds nothing back. */
  protected abstract discard(acked: Acked): void;
  abstract detached(isDismissal: boolean): void;

  get isExhausted(): boolean {
    return this.hasReachedEnd && this.permits.held === 0 && this.arrivals.isEmpty;
  }

  open(signal: AbortSignal): Promise<void> {
    return this.attachment.open(signal);
  }

  /** Nothing is delivered before this. */
  start(): void {
    this.isStarted = true;
    this.grantPermits();
  }

  close(reason: ClientError, signal: AbortSignal | undefined): Promise<void> {
    this.acks.send();
    this.acks.stop();
    const closing = this.attachment.close(reason, signal);
    this.forget();
    return closing;
  }

  taken(): void {
    this.permits.held--;
    this.grantPermits();
  }

  untaken(): void {
    this.permits.held++;
  }

  /** The last message's id, if there is one, and the entry up to which the subscription has acknowledged all. */
  async bounds(signal: AbortSignal): Promise<{ last?: MessageId; acknowledged?: MessageId }> {
    const { lastMessageId: last, consumerMarkDeletePosition: mark } = await this.attachment.ask(
      (connection) => connection.request('getLastMessageId', { consumerId: this.attachment.id }),
      signal,
    );
    return {
      last: last.entryId < 0 ? undefined : this.idOf(last, last.batchIndex),
      acknowledged: mark && this.idOf(mark),
    };
  }

  async register(connection: Connection): Promise<void> {
    const identity = { topic: this.topic, consumerId: this.attachment.id };
    await connection.request('subscribe', {
      ...identity,
      ...this.context.subscribe,
      ...this.subscribeFields(),
    });
  }

  deregister(connection: Connection): Promise<unknown> {
    return connection.request('closeConsumer', { consumerId: this.attachment.id });
  }

  attached(): void {
    this.arrivals.drain();
    this.permits.reset();
    this.hasReachedEnd = false;
    this.acks.attached();
    this.grantPermits();
  }

  failed(error: ClientError): void {
    this.context.failed(this, error);
  }

  received(command: Command, message: Buffer): void {
    // A wrong checksum throws, which ends the connection, and so has the message sent again.
    if (command.type === 'message') this.arrivals.push({ command, message: decodeMessage(message) });
    if (command.type !== 'reachedEndOfTopic') return;
    this.hasReachedEnd = true;
    this.context.reachedEnd();
  }

  /** Drops all that the broker will deliver again. */
  protected forget(): void {
    this.generation++;
    for (const { command, message } of this.arrivals.drain()) {
      this.permits.charge(message.metadata.numMessagesInBatch, command.ackSet);
    }
    this.chunks.clear();
    this.context.inbox.dropStale();
    this.permits.held = 0;
    this.grantPermits();
  }

  /** Says whether an entry is to be unpacked at all. */
  protected admits(_id: MessageId): boolean {
    return true;
  }

  private unpack({ command, message: { metadata, payload } }: Arrival, codec: Codec, decode: Decode): void {
    const { ackSet, redeliveryCount } = command;
    const entryId = this.idOf(command.messageId);
    this.permits.charge(metadata.numMessagesInBatch, ackSet);
    if (!this.admits(entryId)) return;
    this.chunks.expire(Number(metadata.publishTime));
    const isChunk = (metadata.numChunksFromMsg ?? 1) > 1;
    const whole = isChunk ? this.chunks.add(entryId, metadata, payload) : { ids: [], payload };
    if (!whole) return;

    const { parts, fault } = openPayload(metadata, whole.payload, codec, this.context.maxMessageBytes);
    const id = isChunk
      ? new MessageId(entryId.ledgerId, entryId.entryId, this.index, -1, whole.ids[0])
      : entryId;
    const progress = this.progressOf(id, parts.length);
    const { generation, acks } = this;
    const entry: Entry = {
      feed: this,
      generation,
      era: acks.era,
      id,
      chunks: whole.ids,
      metadata,
      progress,
      decode,
      fault,
    };
    let hasDropped = false;
    parts.forEach(({ metadata: own, payload: data }, index) => {
      if (!progress.deliver(index, fault ? [] : ackSet)) return;
      const message = new ReceivedMessage(entry, index, own, data, redeliveryCount);
      if (('compactedOut' in own && own.compactedOut) || !this.isWanted(message)) {
        hasDropped = progress.ack(index);
      } else {
        this.permits.held++;
        this.context.inbox.push(message);
      }
    });
    if (hasDropped || progress.isFinished) this.discard(entry);
  }

  private grantPermits(): void {
    const { connection, id: consumerId } = this.attachment;
    if (!connection || !this.isStarted) return;
    const messagePermits = this.permits.grant(this.context.inbox.length === 0);
    if (messagePermits > 0) connection.send({ type: 'flow', consumerId, messagePermits });
  }

  private idOf({ ledgerId, entryId }: WireMessageId, batchIndex = -1): MessageId {
    return new MessageId(Number(ledgerId), Number(entryId), this.index, batchIndex);
  }
}
