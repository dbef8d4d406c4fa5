import { hasCode, type Timer, toError } from '@varve/runtime';
import { Errand, type Step } from '../errand.ts';
import { runtimeFor, throwIfStopped } from '../errand-host.ts';
import { gapAt } from '../gaps.ts';
import { unfinishedIn } from '../segments/discards.ts';
import { withCompacted } from '../segments/head-edits.ts';
import { type Compacted, type CompactedSegment, NOT_COMPACTED } from '../segments/index-records.ts';
import { objectCopyOf } from '../segments/segment.ts';
import { needsConverting } from '../table/converter.ts';
import { type Dirt, dirtOf, horizonOf, keepsView, passDueAt } from './dirt.ts';
import { tableBytesFor } from './latest-offsets.ts';
import { ListUpkeep } from './list-upkeep.ts';
import { Pass } from './pass.ts';
import { placesOf } from './places.ts';
import type { CompactionHost, CompactionScene } from './scene.ts';

const NEVER = Number.POSITIVE_INFINITY;
const GROWTH_CHECK_MS = 1000;
const ROLL_RETRY_MS = 1000;
/** However low the threshold, it does not have the list rewritten more often than this. */
const THRESHOLD_INTERVAL_MS = 5000;
/** After a pass that an unfinished chunked message held up. */
const HELD_UP_MS = 30_000;
/** Owners' clocks may differ by this much in the ordinary way. */
const CLOCK_SLACK_MS = 10_000;

/** Decides what a partition's compacted list needs next, and does that in the background, one thing at a time. */
export class Compaction {
  readonly errand: Errand;
  private readonly scene: CompactionScene;
  private readonly upkeep: ListUpkeep;
  /** The earliest times for another of each. */
  private readonly notBefore = { pass: 0, roll: 0, threshold: 0 };
  private growthCheck: Timer | undefined;
  private isPassing = false;
  private holdsAll = false;
  private wasInterrupted = false;

  constructor(private readonly host: CompactionHost) {
    const errand = new Errand(runtimeFor(host), 'compact a partition', () => this.plan());
    this.errand = errand;
    this.scene = {
      ...host,
      get isStopped(): boolean {
        return errand.isStopped;
      },
      checkRunning: () => throwIfStopped(this.errand),
      edit: (decide) => this.committing(() => host.log.index.edit(decide)),
      createLedger: (...given) => this.committing(() => host.log.index.createLedger(...given)),
    };
    this.upkeep = new ListUpkeep(this.scene);
  }

  /** Why it is not getting on, if it is not. */
  get failure(): Error | undefined {
    return this.errand.failure;
  }

  /** The raw segments from here on must stay: the list would be wrong without what they say. */
  get heldOffset(): number {
    if (this.holdsAll) return 0;
    const { log } = this.host;
    const horizon = horizonOf(log);
    const isWanted = this.isPassing || this.list.segments.length > 0 || this.list.goalOffset > horizon;
    return isWanted || keepsView(log, this.host.settings()) ? horizon : NEVER;
  }

  /** The raw segments below this are needed only by cursors. */
  get replacedOffset(): number {
    const { byPolicy, isPaused } = this.host.settings().compaction;
    const replaces = this.list.isHistory && byPolicy && !isPaused;
    return replaces ? this.host.log.compacted.endOffset : 0;
  }

  /** Set during a pass, which an unload would waste. It resolves when that has ended. */
  get pass(): Promise<unknown> | undefined {
    return this.isPassing ? Promise.allSettled([this.errand.step]) : undefined;
  }

  /** The segments or the settings have changed. */
  wake(): void {
    this.errand.wake();
  }

  /** The log has grown, which matters only to a threshold or a limit on its size. */
  appended(): void {
    if (this.growthCheck) return;
    const { compaction, retentionBytes, localRetentionBytes } = this.host.settings();
    if (Math.min(compaction.thresholdBytes, retentionBytes, localRetentionBytes) === NEVER) return;
    this.growthCheck = this.host.context.runtime.clock.after(GROWTH_CHECK_MS, () => {
      this.growthCheck = undefined;
      this.wake();
    });
  }

  cursorsMoved(): void {
    const { awaitedOffset } = this.upkeep;
    if (awaitedOffset < NEVER && this.host.heldOffset() >= awaitedOffset) this.wake();
  }

  /** Has all that is confirmed by now compacted, the open segment too. It does not wait for that. */
  async request(): Promise<void> {
    await this.aimAtEnd();
    this.wake();
  }

  /** A segment that is being written is left for the next instance to clear away. */
  stop(): void {
    this.growthCheck?.cancel();
    this.wasInterrupted ||= this.isPassing;
    this.errand.stop();
  }

  /** When the next instance will have something to do. */
  async dueAt(): Promise<number> {
    await this.host.log.index.settled();
    return this.wasInterrupted ? 0 : this.errand.dueAt();
  }

  private get list(): Compacted {
    return this.host.log.index.head.compacted ?? NOT_COMPACTED;
  }

  private async plan(): Promise<Step | undefined> {
    const { log, context } = this.host;
    if (this.list.writing) return { dueAt: 0, take: () => this.discardUnfinished() };
    const settings = this.host.settings();
    const dirt = await dirtOf(log, settings, context.runtime.clock.now());
    const upkeep = [await this.upkeep.planDeletion(dirt), this.upkeep.planEviction(dirt)];
    const compacting = settings.compaction.isPaused
      ? []
      : [this.planRedating(), this.planPreparation(dirt), this.planPass(dirt)];
    const steps = [...upkeep, ...compacting, this.planMove()].filter((step) => step !== undefined);
    const now = context.runtime.clock.now();
    return steps.find(({ dueAt }) => dueAt <= now) ?? steps.toSorted((a, b) => a.dueAt - b.dueAt)[0];
  }

  /** Tombstones that were dated by a clock that was ahead would stay that much longer, and so would all later ones. */
  private planRedating(): Step | undefined {
    const now = Math.ceil(this.host.context.runtime.clock.now());
    if (!this.list.tombstones.some(({ at }) => at > now + CLOCK_SLACK_MS)) return undefined;
    const tombstones = this.list.tombstones.map((mark) => ({ ...mark, at: Math.min(mark.at, now) }));
    return {
      dueAt: 0,
      take: () => this.scene.edit((head) => ({ head: withCompacted(head, { tombstones }) })),
    };
  }

  private planPreparation(dirt: Dirt): Step | undefined {
    const { log } = this.host;
    const { byPolicy, thresholdBytes } = this.host.settings().compaction;
    const { segments, isHistory, goalOffset } = this.list;
    if (byPolicy && !isHistory && segments.length > 0) return { dueAt: 0, take: () => this.makeHistory() };
    if (goalOffset > (log.openSegment?.firstOffset ?? NEVER))
      return this.atMostEvery('roll', ROLL_RETRY_MS, async () => this.host.rollOver());
    if (dirt.bytes < thresholdBytes || goalOffset > horizonOf(log)) return undefined;
    return this.atMostEvery('threshold', THRESHOLD_INTERVAL_MS, () => this.aimAtEnd());
  }

  private planPass(dirt: Dirt): Step | undefined {
    const { log, context } = this.host;
    const dueAt = Math.max(passDueAt(log, this.host.settings(), dirt), this.notBefore.pass);
    if (dueAt === NEVER) return undefined;
    const offsetCount = (dirt.cleanable.at(-1)?.endOffset ?? 0) - horizonOf(log);
    const tableBytes = Math.min(
      tableBytesFor(Math.max(offsetCount, 0) + 1),
      context.compactor.tuning.tableBytes,
    );
    const take = (): Promise<void> =>
      this.passing(tableBytes, async (pass) => {
        // Retention has gone on, and the settings may have changed, while the pass waited for its turn.
        const settings = this.host.settings();
        const now = context.runtime.clock.now();
        const current = await dirtOf(log, settings, now);
        if (settings.compaction.isPaused || passDueAt(log, settings, current) > Math.max(now, dueAt)) return;
        if (await pass.compact(current.cleanable, tableBytes)) return;
        this.notBefore.pass = context.runtime.clock.now() + HELD_UP_MS;
      });
    return { dueAt, take };
  }

  private planMove(): Step | undefined {
    const { log, settings } = this.host;
    const { truncatedOffset = 0 } = log.index.head;
    const isMisplaced = (segment: CompactedSegment): boolean => {
      if (!objectCopyOf(segment)) return placesOf(this.scene, segment).object;
      const isVisible = settings().table !== undefined && segment.endOffset > truncatedOffset;
      return isVisible && needsConverting(segment, { truncatedOffset, gaps: this.list.gaps });
    };
    const segment = this.list.segments.find(isMisplaced);
    return segment && { dueAt: 0, take: () => this.passing(0, (pass) => pass.move(segment)) };
  }

  private async makeHistory(): Promise<void> {
    this.holdsAll = true;
    try {
      // Retention may have a deletion under way.
      await this.host.log.index.settled();
      await this.passing(0, (pass) => pass.makeHistory());
    } finally {
      this.holdsAll = false;
    }
  }

  private atMostEvery(kind: 'roll' | 'threshold', intervalMs: number, act: () => Promise<void>): Step {
    const take = (): Promise<void> => {
      this.notBefore[kind] = this.host.context.runtime.clock.now() + intervalMs;
      return act();
    };
    return { dueAt: this.notBefore[kind], take };
  }

  private passing(tableBytes: number, run: (pass: Pass) => Promise<void>): Promise<void> {
    const { compactor } = this.host.context;
    return compactor.inTurn(tableBytes, async () => {
      throwIfStopped(this.errand);
      this.isPassing = true;
      try {
        await compactor.withSieve((sieve) => run(new Pass(this.scene, sieve)));
      } catch (error) {
        // As a step of its own this would succeed, and the errand would forget how long it has been failing.
        if (this.list.writing && !this.errand.isStopped) await this.discardUnfinished();
        throw error;
      } finally {
        this.isPassing = false;
        this.host.progressed();
      }
    });
  }

  /** No segment reaches into a gap at the end of the log. */
  private async aimAtEnd(): Promise<void> {
    const { gaps, endOffset } = this.host.log;
    const goalOffset = gapAt(gaps, endOffset - 1)?.firstOffset ?? endOffset;
    await this.scene.edit((head) => ({ head: withCompacted(head, { goalOffset }) }));
    this.host.progressed();
  }

  private discardUnfinished(): Promise<void> {
    return this.scene.edit((head) => ({
      head: withCompacted(head, { writing: undefined }),
      discards: unfinishedIn(head.compacted ?? NOT_COMPACTED),
    }));
  }

  private async committing<T>(commit: () => Promise<T>): Promise<T> {
    throwIfStopped(this.errand);
    try {
      return await commit();
    } catch (error) {
      if (!hasCode(error, 'BOOKIES_FULL', 'NOT_ENOUGH_BOOKIES')) this.host.failed(toError(error));
      throw error;
    }
  }
}
