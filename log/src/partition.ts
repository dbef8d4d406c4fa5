import { toError } from '@varve/runtime';
import { type Cursors, StoredCursors } from './cursors/cursors.ts';
import type { Deadlines } from './deadlines.ts';
import type { LogContext } from './log-context.ts';
import { type LogError, stopped } from './log-error.ts';
import type { LogSettings } from './log-settings.ts';
import { type AppendableLog, PartitionLog } from './partition-log.ts';
import { SegmentIndex } from './segments/segment-index.ts';
import type { StateLog } from './state/state-log.ts';
import { Upkeep } from './upkeep.ts';

export interface PartitionOptions {
  /** Names the partition for ever, and no other, in the whole cluster. */
  readonly key: string;
  readonly settings: LogSettings;
  /** It has met a fence, a conflict or a dead end, and is useless. Load it afresh if it is still yours. */
  failed(error: LogError): void;
}

/** What a partition needs of its bundle. */
export interface PartitionHome {
  readonly context: LogContext;
  readonly state: StateLog;
  readonly deadlines: Deadlines;
  /** @param settled resolves once no metadata write of this instance can still land */
  released(partition: Partition, settled: Promise<void>): void;
}

/** A loaded partition: its log, its cursors, and the upkeep that weighs one against the other. */
export class Partition {
  private readonly ownedLog: PartitionLog;
  private readonly storedCursors: StoredCursors;
  private readonly upkeep: Upkeep;
  private failure: LogError | undefined;

  private constructor(
    private readonly home: PartitionHome,
    private readonly options: PartitionOptions,
    index: SegmentIndex,
  ) {
    const { context, state } = home;
    const { key, settings } = options;
    const failed = (error: Error): void => this.stop(error);
    this.ownedLog = new PartitionLog(context, index, settings, {
      segmentsChanged: () => this.upkeep.segmentsChanged(),
      failed,
    });
    this.storedCursors = new StoredCursors(context.runtime.clock, state, key, this.ownedLog, () =>
      this.upkeep.cursorsMoved(),
    );
    this.upkeep = new Upkeep(context.runtime, this.ownedLog, settings, {
      heldOffset: () => this.storedCursors.heldOffset,
      canReachMetadata: () => context.records.store.sessionState === 'connected',
      failed,
    });
    this.ownedLog.onAppended(() => this.upkeep.appended());
    this.upkeep.segmentsChanged();
  }

  static async load(home: PartitionHome, options: PartitionOptions): Promise<Partition> {
    // Should this process die, the next owner then knows to look at the partition. The write also makes
    // durable whatever an earlier instance left in the state log, on which the cursors are about to rely.
    await home.deadlines.markLoaded(options.key);
    const index = await SegmentIndex.load(home.context, options.key);
    await PartitionLog.recover(home.context, index);
    return new Partition(home, options, index);
  }

  get key(): string {
    return this.options.key;
  }

  get log(): AppendableLog {
    return this.ownedLog;
  }

  get cursors(): Cursors {
    return this.storedCursors;
  }

  /** Rejects if another owner had opened the bundle before the call. It needs no metadata store. */
  confirmOwnership(): Promise<void> {
    return this.home.state.write();
  }

  /**
   * Finishes what is in flight and leaves nothing open, so that the partition costs nothing until its next
   * use or deadline. The caller must have stopped using it.
   */
  async unload(): Promise<void> {
    try {
      await Promise.all([this.ownedLog.appender.finish(), this.storedCursors.flush()]);
      await this.upkeep.run();
      this.upkeep.stop();
      const removals = await this.storedCursors.fold();
      if (this.failure) throw this.failure;
      await this.home.deadlines.file(this.options.key, this.upkeep.dueAt, removals);
      this.release(new Error('it is unloaded'));
    } catch (error) {
      this.stop(toError(error));
      throw this.failure;
    }
  }

  /** Drops the partition as a crash would. */
  stop(cause: Error): void {
    if (this.failure) return;
    this.home.deadlines.retryLater(this.options.key);
    this.options.failed(this.release(cause));
  }

  private release(cause: Error): LogError {
    this.failure ??= stopped(`partition ${this.options.key}`, cause);
    this.upkeep.stop();
    this.storedCursors.stop();
    this.ownedLog.stop(this.failure);
    this.home.released(this, this.ownedLog.index.settled());
    return this.failure;
  }
}
