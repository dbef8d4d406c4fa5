import type { Partition } from '@varve/log';
import { ObjectError, type Runtime, type Timer } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName } from '../catalog/names.ts';
import type { PartitionInfo } from '../catalog/partition-info.ts';
import { type BacklogQuota, blockingQuotas } from '../catalog/topic-settings.ts';

const CHECK_INTERVAL_MS = 1000;

export interface GuardedProducers {
  readonly info: PartitionInfo;
  readonly hasProducers: boolean;
  dismissProducers(): Promise<void>;
}

/** Keeps producers out while a partition's backlog is over a quota. A quota that evicts is the log's to enforce. */
export class BacklogGuard {
  private timer: Timer | undefined;
  private readonly lastUsage = new Map<BacklogQuota, number>();
  private stopped = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly partition: Partition,
    private readonly guarded: GuardedProducers,
  ) {}

  /** Why producers may not publish now, if they may not. */
  async refusal(): Promise<BrokerError | undefined> {
    const { name, settings } = this.guarded.info;
    for (const quota of blockingQuotas(settings)) {
      const used = await this.usageOf(quota);
      if (used <= settings[quota]) continue;
      const size = quota === 'backlog.bytes' ? `${used} bytes` : `${Math.round(used)} ms old`;
      const problem = `the backlog of ${formatTopicName(name)} is ${size}, over ${quota}=${settings[quota]}`;
      const code = settings[`${quota}.policy`] === 'hold' ? 'BACKLOG_HOLD' : 'BACKLOG_REJECT';
      return new BrokerError(code, `${problem}; consume it, skip it or raise the quota`);
    }
    return undefined;
  }

  /** To be called when a producer has joined or the settings have changed. */
  watch(): void {
    const isNeeded = this.guarded.hasProducers && blockingQuotas(this.guarded.info.settings).length > 0;
    if (this.stopped || !isNeeded) return;
    this.timer ??= this.runtime.clock.after(CHECK_INTERVAL_MS, () => void this.check());
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
  }

  private async check(): Promise<void> {
    try {
      if (await this.refusal()) await this.guarded.dismissProducers();
    } catch (err) {
      if (!this.stopped) this.runtime.logger.warn({ err }, 'cannot measure a backlog, and will try again');
    }
    this.timer = undefined;
    this.watch();
  }

  /** Publishing does not depend on the object store, so while that fails the last measure stands. */
  private async usageOf(quota: BacklogQuota): Promise<number> {
    const { cursors, extent } = this.partition;
    try {
      this.lastUsage.set(quota, await extent.promptly(cursors.lowestMark, this.measure(quota)));
    } catch (error) {
      if (!(error instanceof ObjectError)) throw error;
    }
    return this.lastUsage.get(quota) ?? 0;
  }

  private async measure(quota: BacklogQuota): Promise<number> {
    const { cursors, extent, log } = this.partition;
    if (quota === 'backlog.bytes') return extent.bytesFrom(cursors.lowestMark);
    const [oldest] = await log.read(cursors.lowestMark);
    return oldest ? this.runtime.clock.now() - oldest.appendTime : 0;
  }
}
