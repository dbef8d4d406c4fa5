import type { TopicChecker } from './topic-checker.ts';
import type { Report } from './violation.ts';

/** Holds a durable subscription that began at the earliest offset to its acks and their receipts. */
export class SubscriptionChecker {
  private readonly acknowledged = new Set<number>();
  /** By offset: how many receipts had come before its first. */
  private readonly receiptNumbers = new Map<number, number>();

  /** @param isOrdered whether one consumer gets everything, in order */
  constructor(
    private readonly report: Report,
    private readonly topic: TopicChecker,
    private readonly isOrdered: boolean,
  ) {}

  /** No consumer has sent an ack for the entry here, and some have for each before it. */
  get firstUnacknowledged(): number {
    return this.topic.firstThatFails((offset) => this.acknowledged.has(offset));
  }

  /** Call it as a SUBSCRIBE is sent, and the result for each delivery that follows. */
  subscribing(): (offset: number) => void {
    const earlierReceipts = this.receiptNumbers.size;
    const delivered = new Set<number>();
    let lastOffset = -1;
    return (offset) => {
      if ((this.receiptNumbers.get(offset) ?? earlierReceipts) < earlierReceipts) {
        this.report('C4', `offset ${offset} came again, after a receipt for its ack and a new subscribe`);
      }
      if (!this.isOrdered) return;
      const due = this.topic.firstThatFails((each) => delivered.has(each) || this.acknowledged.has(each));
      if (offset <= lastOffset) this.report('order', `offset ${offset} came after ${lastOffset}`);
      else if (due < offset) this.report('order', `offset ${offset} came, and ${due} had not`);
      delivered.add(offset);
      lastOffset = offset;
    };
  }

  acknowledging(offset: number): void {
    this.acknowledged.add(offset);
  }

  receipted(offset: number): void {
    if (!this.receiptNumbers.has(offset)) this.receiptNumbers.set(offset, this.receiptNumbers.size);
  }
}
