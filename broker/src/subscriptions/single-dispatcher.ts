import type { Consumer } from './consumer.ts';
import { type DispatchContext, type Dispatcher, nextUnacknowledged } from './dispatcher.ts';
import { Pump } from './pump.ts';

/** Exclusive and Failover: one active consumer gets everything, in order. */
export class SingleDispatcher implements Dispatcher {
  /** In the order they joined. */
  private consumers: Consumer[] = [];
  private active: Consumer | undefined;
  private readOffset = 0;
  private readonly pump: Pump;

  constructor(
    private readonly context: DispatchContext,
    private readonly type: 'exclusive' | 'failover',
    private readonly partition: number | undefined,
  ) {
    this.pump = new Pump(context, () => this.step());
  }

  added(consumer: Consumer): void {
    this.consumers.push(consumer);
    if (!this.elect()) this.announce([consumer]);
  }

  removed(consumer: Consumer): void {
    this.consumers = this.consumers.filter((other) => other !== consumer);
    this.elect();
  }

  consumerReady(consumer: Consumer): void {
    if (consumer === this.active) this.pump.wake();
  }

  spanAt(): undefined {
    return undefined;
  }

  /** Nothing is tracked per entry: the cursor alone says what a rewind sends again. */
  completed(): void {}

  /** Order matters more here than which entries were asked for, so all that are unacknowledged come again. */
  redeliver(consumer: Consumer): void {
    if (consumer === this.active) this.rewind();
  }

  pauseUntil(event: Promise<void>): void {
    this.pump.pauseUntil(event);
  }

  stop(): void {
    this.pump.stop();
  }

  private step(): boolean {
    if (!this.active?.ready) return false;
    const offset = nextUnacknowledged(this.context, this.readOffset);
    const entry = offset === undefined ? undefined : this.pump.entryAt(offset);
    if (!entry) return false;
    this.readOffset = entry.endOffset;
    this.active.send(entry, this.context.cursor.acknowledged, 0);
    return true;
  }

  /** Returns whether the active consumer changed. */
  private elect(): boolean {
    const chosen =
      this.partition === undefined ? this.consumers[0] : spreadOver(this.consumers, this.partition);
    if (chosen === this.active) return false;
    this.active = chosen;
    this.announce(this.consumers);
    this.rewind();
    return true;
  }

  private announce(consumers: readonly Consumer[]): void {
    if (this.type !== 'failover') return;
    for (const consumer of consumers) consumer.client.activeChanged(consumer === this.active);
  }

  private rewind(): void {
    this.readOffset = 0;
    this.pump.wake();
  }
}

/** Every partition sorts the same consumers the same way, so each gets its share of the partitions. */
function spreadOver(consumers: readonly Consumer[], partition: number): Consumer | undefined {
  const highest = Math.min(...consumers.map(({ priority }) => priority));
  const candidates = consumers
    .filter(({ priority }) => priority === highest)
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
  return candidates[partition % candidates.length];
}
