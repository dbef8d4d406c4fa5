import { toError } from '@varve/runtime';
import { type CompactionProgress, compactionProgressOf } from './compaction/progress.ts';
import type { CompactionHost } from './compaction/scene.ts';
import { type Cursors, StoredCursors } from './cursors/cursors.ts';
import type { Deadlines, Due } from './deadlines.ts';
import { Stewardship } from './diskless/stewardship.ts';
import type { Entrance } from './entrance.ts';
import type { ErrandHost } from './errand-host.ts';
import { Errands } from './errands.ts';
import { Expiry } from './expiry.ts';
import { Extent } from './extent.ts';
import { type Views, viewsOf } from './layered-log.ts';
import type { LogContext } from './log-context.ts';
import { type LogError, stopped } from './log-error.ts';
import type { LogSettings } from './log-settings.ts';
import { type AppendableLog, PartitionLog } from './partition-log.ts';
import { KnownProducers } from './producers/known-producers.ts';
import { type Background, SegmentIndex } from './segments/segment-index.ts';
import { PartitionState } from './state/partition-state.ts';
import type { StateLog } from './state/state-log.ts';
import type { StateChange } from './state/state-table.ts';
import { checkTraceVersion, type Released, traceChange, traceOf } from './state/trace.ts';
import { progressOf, type TierProgress } from './tiering/progress.ts';
import type { TieringHost } from './tiering/scene.ts';
import { Upkeep } from './upkeep.ts';

const NEVER = Number.POSITIVE_INFINITY;

export interface PartitionOptions {
  /** Names the partition for ever, and no other, in the whole cluster. */
  readonly key: string;
  /** Where its objects go: a key of the object store's, which no other partition has or will have. */
  readonly objectFolder: string;
  readonly settings: LogSettings;
  readonly background?: Background;
  readonly schemas?: ErrandHost['schemas'];
  /** It has met a fence, a conflict or a dead end, and is useless. Load it afresh if it is still yours. */
  failed(error: LogError): void;
}

/** What a partition needs of its bundle. */
export interface PartitionHome {
  readonly context: LogContext;
  readonly state: StateLog;
  readonly deadlines: Deadlines;
  /** That of its record. */
  readonly path: string;
  /** @param settled resolves once no metadata write of this instance can still land */
  released(partition: Partition, settled: Promise<void>): void;
}

/** A loaded partition: its log, its cursors and producers, and the upkeep that weighs one against the others. */
export class Partition {
  readonly extent: Extent;
  readonly views: Views;
  /** Set once it has been diskless, or is to be. */
  stewardship: Stewardship | undefined;
  private readonly ledgerEntrance: Entrance;
  private readonly ownedLog: PartitionLog;
  private readonly state: PartitionState;
  private readonly storedCursors: StoredCursors;
  private readonly producers: KnownProducers;
  private readonly upkeep: Upkeep;
  private readonly errands = new Errands({
    tiering: () => this.tieringHost(),
    compaction: () => this.compactionHost(),
    follower: () => ({
      ...this.errandHost(),
      log: this.ownedLog,
      segmentsChanged: () => this.segmentsChanged(),
    }),
  });
  private released: Released = { startOffset: 0, localOffset: 0, compactedOffset: 0 };
  private isReserved = false;
  private failure: LogError | undefined;

  private constructor(
    private readonly home: PartitionHome,
    private readonly options: PartitionOptions,
    index: SegmentIndex,
  ) {
    const { context } = home;
    const { runtime } = context;
    const failed = (error: Error): void => this.stop(error);
    this.ownedLog = new PartitionLog(context, index, options.settings, {
      confirmed: ({ entries }) => this.producers.confirmed(entries),
      segmentsChanged: () => this.segmentsChanged(),
      failed,
    });
    this.extent = new Extent(runtime.clock, this.ownedLog);
    this.state = new PartitionState(home.state, options.key, index);
    this.views = viewsOf(this.ownedLog);
    const { whole, compacted } = this.views;
    const lowestOffset = (): number => Math.min(whole.startOffset, compacted.startOffset);
    this.storedCursors = new StoredCursors(runtime.clock, this.state, this.ownedLog, lowestOffset, () => {
      this.upkeep.cursorsMoved();
      this.errands.compaction?.cursorsMoved();
    });
    this.producers = new KnownProducers(runtime.clock, this.ownedLog, this.state);
    this.ledgerEntrance = {
      sequences: this.producers.sequences,
      idempotence: this.producers.idempotence,
      append: (entry, receiver) => this.ownedLog.append(entry, receiver),
    };
    const expiry = new Expiry(runtime, this.ownedLog, compacted, this.extent, this.storedCursors);
    this.upkeep = new Upkeep(runtime, this.ownedLog, options.settings, {
      heldOffset: () => Math.min(this.storedCursors.heldOffset, this.errands.compaction?.heldOffset ?? NEVER),
      replacedOffset: () => this.errands.compaction?.replacedOffset ?? 0,
      rawBytes: () => this.extent.rawBytes,
      expire: (settings) => expiry.run(settings),
      release: (offset) => this.prepareDeletion({ startOffset: offset }),
      trimmed: () => this.errands.wake(),
      rollOver: () => this.rollOver(),
      canReachMetadata: () => context.records.store.sessionState === 'connected',
      failed,
    });
  }

  static async load(home: PartitionHome, options: PartitionOptions): Promise<Partition> {
    checkTraceVersion(home.state.table, options.key);
    // Should this process die, the next owner then knows to look at the partition. The write also makes
    // durable whatever an earlier instance left in the state log, on which the cursors are about to rely.
    await home.deadlines.markLoaded(options.key);
    const index = await SegmentIndex.load(home.context, options.key, options.background);
    await PartitionLog.recover(home.context, index);
    const partition = new Partition(home, options, index);
    await partition.start();
    return partition;
  }

  get key(): string {
    return this.options.key;
  }

  /** Its raw segments alone. Clients read `views`. */
  get log(): AppendableLog {
    return this.ownedLog;
  }

  get cursors(): Cursors {
    return this.storedCursors;
  }

  /** It changes with the storage class, so it is asked for anew for each entry, and not while `switching`. */
  get entrance(): Entrance {
    return this.stewardship?.entrance ?? this.ledgerEntrance;
  }

  /** Set while the partition is going into the commit log or out of it. It never rejects. */
  get switching(): Promise<void> | undefined {
    return this.stewardship?.switching;
  }

  /** Keeps other brokers' producers out of a diskless partition, or lets them in again. */
  async reserve(isReserved: boolean): Promise<void> {
    this.isReserved = isReserved;
    if (this.ownedLog.tail) await this.stewardship?.settle();
  }

  /** Rises each time that a producer takes the partition for itself. Nothing until one has. */
  get producerEpoch(): number | undefined {
    return this.ownedLog.index.head.producerEpoch;
  }

  async raiseProducerEpoch(): Promise<number> {
    const producerEpoch = (this.producerEpoch ?? -1) + 1;
    await this.orStop(this.ownedLog.index.amend({ producerEpoch }));
    return producerEpoch;
  }

  get tierProgress(): TierProgress {
    const { index, tail } = this.ownedLog;
    const { rawBytes } = this.extent;
    if (!tail) return progressOf(index.head, rawBytes);
    const progress = progressOf(index.head);
    return { ...progress, offloadedBytes: progress.offloadedBytes + rawBytes - index.head.bytes };
  }

  /** Why its segments are not getting to the object store, off the bookies, into its table, or out of the one that it follows. */
  get tieringFailure(): Error | undefined {
    return (
      this.stewardship?.failure ??
      this.errands.tiering?.failure ??
      this.errands.follower?.failure ??
      this.home.context.tables?.keeper.failureOf(this.key)
    );
  }

  get compactionProgress(): CompactionProgress {
    return compactionProgressOf(this.ownedLog);
  }

  get compactionFailure(): Error | undefined {
    return this.errands.compaction?.failure;
  }

  /** Has the closed segments that end by `offset` offloaded, whatever the storage class. It does not wait for that. */
  async requestOffload(offset: number): Promise<void> {
    if (this.failure) throw this.failure;
    await this.errands.startTiering().request(offset);
    this.errands.compaction?.wake();
  }

  /** Has all that is confirmed compacted, whatever the policy. It does not wait for that. */
  async requestCompaction(): Promise<void> {
    if (this.failure) throw this.failure;
    await this.ownedLog.catchUp();
    await this.errands.startCompaction().request();
  }

  /** Set during an upload or a pass of compaction, which an unload would waste. It resolves when that has ended. */
  get longStep(): Promise<unknown> | undefined {
    return this.errands.longStep;
  }

  /** For a partition that was loaded for their sake. */
  async runErrands(): Promise<void> {
    await this.stewardship?.haveTurn();
    await this.errands.haveTurn(this.home.context.runtime.clock);
  }

  reconfigure(settings: LogSettings): void {
    if (this.failure) return;
    this.ownedLog.appender.settings = settings;
    this.upkeep.reconfigure(settings);
    this.startErrands();
    this.errands.wake();
    this.stewardship?.wake();
    if (!this.ownedLog.tail)
      this.orStop(this.producers.sequences.setEnabled(settings.deduplicates)).catch(() => {});
  }

  /** Deletes the records below `offset`, which must be confirmed, whoever has yet to acknowledge them. */
  async truncate(offset: number): Promise<void> {
    await this.producers.release(offset);
    await this.orStop(this.ownedLog.truncate(offset));
    this.storedCursors.skipTo(offset);
    this.segmentsChanged();
  }

  /** Ends the log for good. The caller must have stopped appending. */
  async terminate(): Promise<void> {
    if (this.stewardship) await this.orStop(this.stewardship.end());
    await this.orStop(this.ownedLog.terminate());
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
    this.errands.stop();
    try {
      await this.stewardship?.finish();
      await Promise.all([this.ownedLog.appender.finish(), this.storedCursors.flush()]);
      await this.upkeep.finish(() => this.storedCursors.flush());
      await this.producers.release(this.ownedLog.endOffset);
      const values = [...this.storedCursors.wholeValues(), ...this.producers.wholeValues()];
      const removals = await this.state.fold(values);
      const due = await this.nextDue();
      if (this.failure) throw this.failure;
      await this.home.deadlines.file(this.options.key, due, [...removals, this.trace()]);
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

  private async start(): Promise<void> {
    try {
      // The commit log knows a diskless partition's producers.
      if (!this.ownedLog.tail) await this.producers.recover(this.options.settings.deduplicates);
      await this.startStewardship()?.start();
    } catch (error) {
      this.release(toError(error));
      await this.ownedLog.index.settled();
      throw error;
    }
    // A crash may have come between a truncation and its effect on the cursors.
    this.storedCursors.skipTo(this.ownedLog.index.head.truncatedOffset ?? 0);
    this.storedCursors.passGaps();
    this.startErrands();
    this.ownedLog.onAppended(() => {
      this.upkeep.appended();
      this.errands.appended();
    });
    this.segmentsChanged();
  }

  private startErrands(): void {
    const { tiered, compaction, source } = this.ownedLog.appender.settings;
    const { tier, compacted } = this.ownedLog.index.head;
    if (source) this.errands.startFollower();
    // Tiering takes the uploads that it finds at its start for dead, so it must start before any filing.
    if (this.startStewardship() || tiered || tier) this.errands.startTiering();
    if (compaction.byPolicy || compaction.thresholdBytes < NEVER || compacted) this.errands.startCompaction();
  }

  private startStewardship(): Stewardship | undefined {
    const { ownedLog: log, producers } = this;
    if (this.stewardship || !(log.tail || log.appender.settings.diskless)) return this.stewardship;
    this.stewardship = new Stewardship({
      ...this.errandHost(),
      log,
      bundle: this.home.path,
      producers,
      isReserved: () => this.isReserved,
      leaveTrace: () => this.prepareDeletion({}),
      segmentsChanged: () => this.segmentsChanged(),
    });
    return this.stewardship;
  }

  private rollOver(): void {
    if (this.ownedLog.tail) this.stewardship?.rollOver();
    else this.ownedLog.appender.rollOver();
  }

  private errandHost(): ErrandHost {
    const { key, objectFolder, background, schemas } = this.options;
    const settings = (): LogSettings => this.ownedLog.appender.settings;
    return {
      context: this.home.context,
      key,
      objectFolder,
      background,
      schemas,
      settings,
      failed: (error) => this.stop(error),
    };
  }

  private tieringHost(): TieringHost {
    return {
      ...this.errandHost(),
      index: this.ownedLog.index,
      rawBytes: () => this.extent.rawBytes,
      release: (offset) => this.prepareDeletion({ localOffset: offset }),
    };
  }

  private compactionHost(): CompactionHost {
    return {
      ...this.errandHost(),
      log: this.ownedLog,
      heldOffset: () => this.storedCursors.heldOffset,
      release: (offset) => this.prepareDeletion({ compactedOffset: offset }),
      progressed: () => this.upkeep.segmentsChanged(),
      rollOver: () => this.rollOver(),
    };
  }

  private segmentsChanged(): void {
    this.upkeep.segmentsChanged();
    this.errands.wake();
  }

  private async nextDue(): Promise<Due | undefined> {
    const errandsAt = Math.min(await this.errands.dueAt(), this.stewardship?.dueAt ?? NEVER);
    // Other brokers may write to a diskless partition meanwhile.
    if (this.extent.storedBytes === 0 && errandsAt === NEVER && !this.ownedLog.tail) return undefined;
    return { upkeepAt: this.upkeep.dueAt, errandsAt };
  }

  /** Comes before any copy of a segment is deleted. */
  private async prepareDeletion(below: Partial<Released>): Promise<void> {
    this.state.checkRunning();
    this.released = { ...this.released, ...below };
    const offset = Math.max(this.released.startOffset, this.released.localOffset);
    await Promise.all([this.producers.release(offset), this.home.state.write(this.trace())]);
  }

  private trace(): StateChange {
    const { ownedLog: log } = this;
    const isDiskless = log.tail !== undefined || this.switching !== undefined;
    return traceChange(this.key, traceOf(log, this.released, [...this.storedCursors.marks()], isDiskless));
  }

  /** After a failed commit, what is in memory may no longer be what is stored. */
  private async orStop(work: Promise<void>): Promise<void> {
    try {
      await work;
    } catch (error) {
      this.stop(toError(error));
      throw this.failure;
    }
  }

  private release(cause: Error): LogError {
    this.failure ??= stopped(`partition ${this.options.key}`, cause);
    this.upkeep.stop();
    this.errands.stop();
    this.stewardship?.stop();
    this.state.stop();
    this.storedCursors.stop();
    this.ownedLog.stop(this.failure);
    this.producers.idempotence.stop(this.failure);
    this.home.released(this, this.ownedLog.index.settled());
    return this.failure;
  }
}
