import type { Frame, MessageId, OutgoingCommand } from '@varve/protocol/pulsar';
import { ReaderChecker } from '../../checker/reader-checker.ts';
import type { BrokerConnection } from './broker-connection.ts';
import { Handle } from './handle.ts';
import type { PulsarClient } from './pulsar-client.ts';
import type { Topic } from './topic.ts';

const EARLIEST = { ledgerId: -1, entryId: -1 };
const PERMITS = 64;

/** Reads from the earliest message on. After a reconnect it starts at the last that it had, and drops that. */
export class Reader extends Handle {
  private readonly checker: ReaderChecker;
  private last: MessageId | undefined;
  private isResuming = false;
  private usedPermits = 0;

  /** @param heard is called for each new message */
  constructor(
    client: PulsarClient,
    private readonly topic: Topic,
    private readonly heard: () => void = () => {},
  ) {
    super(client, topic.name);
    this.checker = new ReaderChecker(topic.report, topic.checker, () => topic.deletableOffset);
  }

  /** What it has yet to read, of all that must have been kept. */
  findBacklog(): string | undefined {
    const { topic, client } = this;
    const { nextOffset } = this.checker;
    if (Math.max(nextOffset, topic.deletableOffset) >= topic.checker.endOffset) return undefined;
    return `a reader of ${topic.name} on ${client.host} stays at ${nextOffset} of ${topic.checker.endOffset}`;
  }

  protected opening(requestId: number): OutgoingCommand {
    this.isResuming = true;
    this.usedPermits = 0;
    return {
      type: 'subscribe',
      topic: this.topic.name,
      subscription: `reader-${this.client.host}-${this.id}`,
      subType: 'exclusive',
      durable: false,
      startMessageId: this.last ?? EARLIEST,
      consumerId: this.id,
      requestId,
    };
  }

  protected closing(requestId: number): OutgoingCommand {
    return { type: 'closeConsumer', consumerId: this.id, requestId };
  }

  protected attached(connection: BrokerConnection): void {
    connection.send({ type: 'flow', consumerId: this.id, messagePermits: PERMITS });
  }

  protected receive(frame: Frame): void {
    const { messageId, offset, count } = this.topic.delivered(frame);
    this.returnPermits(count);
    const isRepeat = this.isResuming && offset === this.last?.entryId;
    this.isResuming = false;
    if (isRepeat) return;
    if (offset > this.checker.nextOffset) this.world.coverage.count('reader skipped deleted messages');
    this.checker.read(offset);
    this.last = messageId;
    this.heard();
  }

  private returnPermits(count: number): void {
    this.usedPermits += count;
    if (this.usedPermits < PERMITS / 2) return;
    this.connection?.send({ type: 'flow', consumerId: this.id, messagePermits: this.usedPermits });
    this.usedPermits = 0;
  }
}
