import { randomUUID } from 'node:crypto';
import { MessageId } from '../message-id.ts';
import { wireId } from './acks.ts';
import { Feed, type FeedContext, type SubscribeFields } from './feed.ts';
import { Progress } from './progress.ts';
import type { ReceivedMessage } from './received-message.ts';
import type { StartingPoint } from './starting-point.ts';

/** A feed that keeps its own place. It holds on to what it has received, and asks a new connection for the rest. */
export class ReaderFeed extends Feed {
  readonly needsOwner = false;
  /** The last entry that was received, or that the start lies beyond. */
  private reached: MessageId | undefined;
  private subscription = newSubscriptionName();
  private isSeeking = false;
  private hasPassedStart = false;

  constructor(
    context: FeedContext,
    topic: string,
    private readonly point: StartingPoint,
  ) {
    super(context, topic);
  }

  /** Pins down "latest", which would mean something else after a reconnection. */
  override async open(signal: AbortSignal): Promise<void> {
    await super.open(signal);
    if (!this.isPersistent) return;
    const { timeMs: messagePublishTime, isLatest } = this.point;
    if (isLatest) this.reached = (await this.bounds(signal)).acknowledged;
    if (messagePublishTime === undefined) return;
    await this.attachment.ask((connection) => {
      this.isSeeking = true;
      return connection.request('seek', { consumerId: this.attachment.id, messagePublishTime });
    }, signal);
  }

  /** The last entry that the partition holds now, unless nothing is left to receive. */
  async unreadEnd(signal: AbortSignal): Promise<MessageId | undefined> {
    if (!this.isPersistent) return undefined;
    const { last, acknowledged } = await this.bounds(signal);
    const end = last && new MessageId(last.ledgerId, last.entryId);
    if (!end || this.hasReached(end)) return undefined;
    // A reader from the earliest also gets what compaction has kept from before the mark.
    const startsBeyond = !this.point.isEarliest && acknowledged && acknowledged.compare(end) >= 0;
    return startsBeyond ? undefined : end;
  }

  hasReached(entry: MessageId): boolean {
    return this.reached !== undefined && this.reached.compare(entry) >= 0;
  }

  /** The broker keeps a cursor across a seek. Any other may be stale, or still held by a dead connection. */
  detached(isDismissal: boolean): void {
    this.acks.startEra();
    if (!(this.isSeeking && isDismissal)) this.subscription = newSubscriptionName();
    this.isSeeking = false;
  }

  protected subscribeFields(): SubscribeFields {
    const { subscription, reached, point } = this;
    // With a batch index, every version of Pulsar includes the entry named.
    const startMessageId = reached ? wireId(reached) : { ...point.wireId, batchIndex: point.id && 0 };
    return { subscription, subType: 'exclusive', durable: false, startMessageId };
  }

  /** A reader acknowledges as it receives, so that its cursor does not hold the topic's data. */
  protected override admits(id: MessageId): boolean {
    if (!this.isPersistent) return true;
    if (this.hasReached(id)) return false;
    this.reached = id;
    this.acks.add({ id }, this.acks.era, true);
    return true;
  }

  protected progressOf(_id: MessageId, size: number): Progress {
    return new Progress(size);
  }

  protected isWanted(message: ReceivedMessage): boolean {
    this.hasPassedStart ||= !this.point.excludes(message);
    return this.hasPassedStart;
  }

  protected discard(): void {}
}

function newSubscriptionName(): string {
  return `reader-${randomUUID()}`;
}
