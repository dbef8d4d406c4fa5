import type { Report } from './violation.ts';

/** One SEND or Produce: a message, or a batch of them. Its producer may transmit it many times. */
export interface Send {
  readonly producer: string;
  /** Its place among that producer's sends, from 0. */
  readonly index: number;
  /** How many offsets it takes. */
  readonly count: number;
  /** Of each of its messages. It starts with its producer and its index, each followed by a space. */
  readonly value: Buffer;
  /** The whole of a Pulsar message. */
  readonly bytes?: Buffer;
  /** It is stored at most once, whether or not the topic deduplicates. */
  readonly isIdempotent?: boolean;
  transmissions: number;
  /** Its producer was told that it failed, so it may be stored or not. */
  abandoned: boolean;
}

/** Holds all that the clients of one partition are told against a single log. */
export class TopicChecker {
  /** Past the last send that anybody has seen. */
  endOffset = 0;
  private readonly sendsByProducer = new Map<string, Send[]>();
  private readonly stored = new Map<number, Send>();
  private readonly copies = new Map<Send, number>();
  private readonly receiptedOffsets = new Set<number>();
  /** Every offset below this has been seen, and its order checked. */
  private orderedOffset = 0;
  private readonly occurred = new Set<Send>();
  private readonly lastFirstOccurrence = new Map<string, number>();
  private readonly calledDuplicates = new Set<Send>();

  constructor(
    private readonly report: Report,
    private readonly deduplicates = false,
  ) {}

  get duplicates(): number {
    return this.stored.size - this.copies.size;
  }

  sent(send: Send): void {
    const sends = this.sendsByProducer.get(send.producer) ?? [];
    this.sendsByProducer.set(send.producer, sends);
    sends.push(send);
  }

  receipted(send: Send, offset: number): void {
    if (this.receiptedOffsets.has(offset)) this.report('fencing', `offset ${offset} was confirmed twice`);
    this.receiptedOffsets.add(offset);
    this.place(send, offset);
  }

  /** Its receipt has no offset, and promises that it is stored all the same. */
  calledDuplicate(send: Send): void {
    if (!this.deduplicates || send.transmissions < 2)
      this.report('C3', `${nameOf(send)} is called a duplicate`);
    this.calledDuplicates.add(send);
  }

  /** A send that was called a duplicate, and that nobody has seen. */
  findUnseen(): string | undefined {
    const unseen = [...this.calledDuplicates].find((send) => !this.copies.has(send));
    return unseen && `${nameOf(unseen)} was called a duplicate, and is not stored`;
  }

  /** By any broker to any client. The producer and the index are as the bytes give them. */
  delivered(offset: number, producer: string, index: number, bytes: Buffer): void {
    const send = this.sendsByProducer.get(producer)?.[index];
    if (send?.bytes?.equals(bytes)) this.place(send, offset);
    else this.report('C1', `offset ${offset} holds bytes that nobody sent`);
  }

  /** The same through another protocol than its producer's, or through Kafka's, where only the values are as sent. */
  deliveredValues(offset: number, values: readonly Buffer[]): void {
    const [producer = '', index] = (values[0] ?? '').toString().split(' ');
    const send = this.sendsByProducer.get(producer)?.[Number(index)];
    const isWhole = send?.count === values.length && values.every((value) => value.equals(send.value));
    if (isWhole) this.place(send, offset);
    else this.report('C1', `offset ${offset} holds values that nobody sent`);
  }

  knows(producer: string): boolean {
    return this.sendsByProducer.has(producer);
  }

  /** The offset that follows the send at this one, if anybody has seen that. */
  after(offset: number): number | undefined {
    const send = this.stored.get(offset);
    return send && offset + send.count;
  }

  /** The first entry from `offset` on that is unseen, or fails the test. It is `endOffset` if none is. */
  firstThatFails(test: (offset: number) => boolean, offset = 0): number {
    const next = this.after(offset);
    return next !== undefined && test(offset) ? this.firstThatFails(test, next) : offset;
  }

  private place(send: Send, offset: number): void {
    const known = this.stored.get(offset);
    if (known === send) return;
    if (known) this.report('C1', `offset ${offset} was ${nameOf(known)}, and is now ${nameOf(send)}`);
    if (offset < this.orderedOffset) this.report('C1', `${nameOf(send)} is within a batch, at ${offset}`);
    this.stored.set(offset, send);
    this.endOffset = Math.max(this.endOffset, offset + send.count);

    // A producer transmits again only what has had no receipt.
    const copies = (this.copies.get(send) ?? 0) + 1;
    this.copies.set(send, copies);
    if (copies > (this.deduplicates || send.isIdempotent ? 1 : send.transmissions)) {
      this.report('duplicate', `${nameOf(send)} was sent ${send.transmissions} times, and stored ${copies}`);
    }
    for (let next = this.stored.get(this.orderedOffset); next; next = this.stored.get(this.orderedOffset)) {
      this.checkOrder(next);
      this.orderedOffset += next.count;
    }
  }

  private checkOrder(send: Send): void {
    const { producer, index } = send;
    if (this.occurred.has(send)) return;
    this.occurred.add(send);
    const last = this.lastFirstOccurrence.get(producer) ?? -1;
    if (index < last) this.report('C3', `${nameOf(send)} first comes after send ${last}`);
    const skipped = this.sendsByProducer.get(producer)?.slice(last + 1, index);
    const overtaken = skipped?.find(({ abandoned }) => !abandoned);
    if (overtaken) this.report('C3', `${nameOf(send)} comes with no ${nameOf(overtaken)} before it`);
    this.lastFirstOccurrence.set(producer, index);
  }
}

function nameOf({ producer, index }: Send): string {
  return `send ${index} of ${producer}`;
}
