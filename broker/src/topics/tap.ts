import type { Log } from '@varve/log';
import { BrokerError } from '../broker-error.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import { compactsByPolicy, isDiskless } from '../catalog/topic-settings.ts';
import type { Throttle } from '../limits/rate-limits.ts';
import type { ServedPartition } from './served-partition.ts';

/** One client's right to read a partition at offsets of its own choosing. It holds nothing back from retention. */
export class Tap {
  isOpen = true;
  private readonly stopListening: () => void;
  private limited: { readonly info: PartitionInfo; readonly throttle: Throttle } | undefined;

  /** @param changed is called when the log has grown, and when the tap has closed */
  constructor(
    readonly partition: ServedPartition,
    private readonly changed: () => void,
    private readonly closed: () => void,
  ) {
    this.stopListening = partition.log.onAppended(changed);
  }

  get log(): Log {
    const { info, log, historyLog } = this.partition;
    return compactsByPolicy(info.settings) ? historyLog : log;
  }

  /** How long a rate limit keeps it from sending any more. */
  get restMs(): number {
    return this.throttle.charge(0, 0);
  }

  /** Counts what is being sent. */
  charge(messages: number, bytes: number): void {
    this.partition.traffic.countEntry(bytes);
    this.partition.delivered.count(messages, bytes);
    this.throttle.charge(messages, bytes);
  }

  /** Whether the log holds `offset`, or ends there. A follower or a deposed owner may only be behind, and throws (C5). */
  async reaches(offset: number): Promise<boolean> {
    if (offset <= this.log.endOffset) return true;
    const isSure = (await this.confirmEnd()) || (await this.log.catchUp(offset));
    if (isSure) return offset <= this.log.endOffset;
    throw new BrokerError('NOT_HERE', 'this broker has not seen that offset yet; try again');
  }

  /**
   * Throws if this broker should know where the log ends, and does not. True if it has caught up too, as the guest of
   * a diskless partition must: to its clients it is the leader, and they have nobody else to ask.
   */
  async confirmEnd(): Promise<boolean> {
    const { owned, followed, info } = this.partition;
    await owned?.confirmOwnership();
    if (!followed || !isDiskless(info.settings)) return false;
    if (await followed.learnEnd()) return true;
    throw new BrokerError('NOT_HERE', 'this broker cannot tell where the log ends yet; try again');
  }

  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.stopListening();
    this.closed();
    this.changed();
  }

  private get throttle(): Throttle {
    const { info, context } = this.partition;
    if (this.limited?.info !== info) this.limited = { info, throttle: context.rates.dispatching(info) };
    return this.limited.throttle;
  }
}
