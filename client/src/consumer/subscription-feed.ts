import type { Command } from '@varve/protocol/pulsar';
import type { MessageId } from '../message-id.ts';
import { type Acked, wireId } from './acks.ts';
import { Feed, type FeedContext, type SubscribeFields } from './feed.ts';
import { Progress } from './progress.ts';
import type { ReceivedMessage } from './received-message.ts';
import { Redeliveries } from './redeliveries.ts';
import type { StartingPoint } from './starting-point.ts';

/** A feed whose place the broker keeps, under a subscription's name. */
export class SubscriptionFeed extends Feed {
  readonly needsOwner = true;
  /** The last seek to an id, and the era that it was made in. Its entry may have messages to skip. */
  private sought: { readonly point: StartingPoint; readonly era: number } | undefined;
  private readonly redeliveries = new Redeliveries({
    repeat: (message) => this.repeat(message),
    askBroker: (ids) => this.askForRedelivery(ids),
  });

  constructor(
    context: FeedContext,
    topic: string,
    private readonly fields: SubscribeFields,
    private readonly onActiveChange: ((isActive: boolean, topic: string) => void) | undefined,
  ) {
    super(context, topic);
  }

  get isShared(): boolean {
    return this.fields.subType === 'shared' || this.fields.subType === 'keyShared';
  }

  ack({ entry, index }: ReceivedMessage): void {
    if (!entry.progress.ack(index) || !this.isPersistent) return;
    this.acks.add(entry, entry.era);
    if (this.context.inbox.length === 0) this.acks.hurry();
  }

  ackThrough({ entry, index }: ReceivedMessage): void {
    for (let earlier = index; earlier >= 0; earlier--) entry.progress.ack(earlier);
    if (this.isPersistent) this.acks.add(entry, entry.era, true);
  }

  nack(message: ReceivedMessage, delayMs: number): void {
    if (message.isStale) return;
    if (this.isShared && this.isPersistent) {
      this.redeliveries.giveBackAfter(delayMs, message);
    } else {
      this.untaken();
      this.redeliveries.repeatAfter(delayMs, message);
    }
  }

  flush(signal: AbortSignal): Promise<void> {
    const { timeoutMs } = this.context.cluster;
    return this.attachment.lifetime.during(signal, (signal) => this.acks.flush(signal, timeoutMs));
  }

  /** The broker dismisses the consumer before it answers, which is what clears the inbox. */
  async seek(point: StartingPoint, signal: AbortSignal): Promise<void> {
    const target =
      point.timeMs === undefined ? { messageId: point.wireId } : { messagePublishTime: point.timeMs };
    try {
      await this.attachment.ask((connection) => {
        this.sought = point.id && { point, era: this.acks.era };
        return connection.request('seek', { consumerId: this.attachment.id, ...target });
      }, signal);
    } catch (error) {
      this.sought = undefined;
      throw error;
    }
    this.acks.forgiveLoss();
  }

  async unsubscribe(signal: AbortSignal): Promise<void> {
    await this.attachment.ask(
      (connection) => connection.request('unsubscribe', { consumerId: this.attachment.id }),
      signal,
    );
  }

  override received(command: Command, message: Buffer): void {
    if (command.type === 'activeConsumerChange') {
      if (!command.isActive) this.forget();
      queueMicrotask(() => this.onActiveChange?.(command.isActive, this.topic));
    }
    super.received(command, message);
  }

  detached(isDismissal: boolean): void {
    // After a seek, even a terminated topic has more to give.
    this.hasReachedEnd = false;
    if (isDismissal) this.acks.startEra();
    if (this.isPersistent) this.forget();
  }

  protected override forget(): void {
    this.redeliveries.clear();
    super.forget();
  }

  protected subscribeFields(): SubscribeFields {
    return this.fields;
  }

  protected progressOf(id: MessageId, size: number): Progress {
    const earlier = this.redeliveries.progressOf(id);
    return earlier?.size === size ? earlier : new Progress(size);
  }

  protected isWanted(message: ReceivedMessage): boolean {
    const { sought } = this;
    if (!sought || this.acks.era === sought.era) return true;
    // Any later dismissal may be somebody else's seek.
    if (this.acks.era === sought.era + 1 && sought.point.excludes(message)) return false;
    this.sought = undefined;
    return true;
  }

  protected discard(acked: Acked): void {
    if (!this.isPersistent) return;
    this.acks.add(acked, this.acks.era);
    this.acks.hurry();
  }

  private repeat(message: ReceivedMessage): void {
    const { inbox } = this.context;
    if (message.entry.progress.isHeld(message.index)) inbox.push(message.again());
    else this.taken();
    inbox.changes.notify();
  }

  private askForRedelivery(ids: readonly MessageId[]): void {
    // The acks go first, so that a batch comes back without its finished messages.
    this.acks.send();
    const { connection, id: consumerId } = this.attachment;
    connection?.send({ type: 'redeliverUnacknowledgedMessages', consumerId, messageIds: ids.map(wireId) });
  }
}
