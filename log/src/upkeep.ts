import { type Runtime, SerialQueue, type Timer, toError } from '@varve/runtime';
import { limitsBacklog } from './expiry.ts';
import { pastGaps } from './gaps.ts';
import type { LogSettings } from './log-settings.ts';
import type { PartitionLog } from './partition-log.ts';
import type { Segment } from './segments/segment.ts';

/** A segment that nobody has written to for this long is closed, so that an idle partition holds no ledger. */
export const IDLE_SEGMENT_MS = 5 * 60_000;
/** However short the settings, upkeep does not run more often than this. */
const SHORTEST_INTERVAL_MS = 1000;
const NEVER = Number.POSITIVE_INFINITY;

export interface UpkeepHost {
  /** The lowest offset that compaction or a cursor may still need, now or after a crash (C4). */
  heldOffset(): number;
  /** Compacted segments have taken the place of those below this. */
  replacedOffset(): number;
  rawBytes(): number;
  /** Moves the cursors past what they may no longer hold, and returns when that is next needed. */
  expire(settings: LogSettings): Promise<number>;
  /** Resolves when nothing but a cursor needs the entries below `offset`. */
  release(offset: number): Promise<void>;
  trimmed(): void;
  /** Has the open segment closed, soon. */
  rollOver(): void;
  canReachMetadata(): boolean;
  failed(error: Error): void;
}

/** Expires a partition's backlog, and closes and deletes its raw segments, when their time comes. It has a timer only while one will. */
export class Upkeep {
  /** When the last run found that the next would have work, if nothing else happens. */
  dueAt = NEVER;
  private readonly runs = new SerialQueue();
  private timer: Timer | undefined;
  private timerAt = NEVER;
  /** Once no cursor holds an offset below this, another segment can go. */
  private awaitedOffset = NEVER;
  private stopped = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly log: PartitionLog,
    private settings: LogSettings,
    private readonly host: UpkeepHost,
  ) {}

  segmentsChanged(): void {
    this.wakeBy(0);
  }

  reconfigure(settings: LogSettings): void {
    this.settings = settings;
    this.dueAt = 0;
    this.wakeBy(0);
  }

  /** The log has grown, which matters only to a limit on its size or its backlog. */
  appended(): void {
    if (this.settings.retentionBytes < NEVER || limitsBacklog(this.settings)) this.wakeBy(0);
  }

  cursorsMoved(): void {
    const freesSegment = this.awaitedOffset < NEVER && this.host.heldOffset() >= this.awaitedOffset;
    if (freesSegment || limitsBacklog(this.settings)) this.wakeBy(0);
  }

  /**
   * The last run, before an unload.
   * @param flushCursors lets it delete what it has just expired, which no later run would be due for
   */
  finish(flushCursors: () => Promise<void>): Promise<void> {
    return this.runs.run(async () => {
      await this.run(flushCursors);
      this.stop();
    });
  }

  stop(): void {
    this.stopped = true;
    this.timer?.cancel();
  }

  /** Does what is due, and sets the timer for what will be. */
  private async run(expired?: () => Promise<void>): Promise<void> {
    if (this.stopped) return;
    const { settings } = this;
    const expiryTime = await this.host.expire(settings);
    await expired?.();
    if (this.host.canReachMetadata()) await this.closeSegmentIfDue();
    const trimTime = await this.trim();
    const dueAt = Math.min(expiryTime, trimTime, this.idleTime(), this.rollTime());
    this.dueAt = settings === this.settings ? dueAt : 0;
    this.wakeBy(this.dueAt);
  }

  /** Deletes what may go, and returns when more may. */
  private async trim(): Promise<number> {
    for (;;) {
      const oldest = await this.log.index.oldestSegments();
      const heldOffset = this.host.heldOffset();
      let keptBytes = this.host.rawBytes();
      let doomed: Segment | undefined;
      for (const segment of oldest) {
        keptBytes -= segment.bytes;
        const expiry = this.expiryOf(segment, keptBytes);
        const held = segment.endOffset > heldOffset;
        if (!held && expiry <= this.runtime.clock.now()) {
          doomed = segment;
          continue;
        }
        if (doomed) break;
        this.awaitedOffset = held ? segment.endOffset : NEVER;
        return held ? NEVER : expiry;
      }
      if (!doomed || this.stopped) break;
      await this.host.release(doomed.endOffset);
      // A cursor may have been put back on them meanwhile.
      if (this.host.heldOffset() >= doomed.endOffset) await this.log.trim(doomed.endOffset);
      this.host.trimmed();
    }
    this.awaitedOffset = this.log.openSegment?.endOffset ?? NEVER;
    return NEVER;
  }

  /** Only an idle partition is left with no ledger, since it could open none during a metadata outage. */
  private async closeSegmentIfDue(): Promise<void> {
    const now = this.runtime.clock.now();
    if (now >= this.idleTime()) await this.log.appender.seal();
    else if (now >= this.rollTime()) this.host.rollOver();
  }

  private idleTime(): number {
    const { writing } = this.log.appender;
    if (!writing) return NEVER;
    const segment = writing.confirmed;
    if (segment) return segment.lastAppendTime + IDLE_SEGMENT_MS;
    return writing.allConfirmed ? writing.openedAt + IDLE_SEGMENT_MS : this.runtime.clock.now() + 1;
  }

  /** When the open segment is old, is due off the bookies, or is all that is left and may go. */
  private rollTime(): number {
    const segment = this.log.openSegment;
    if (!segment) return NEVER;
    const { segmentMs, tiered, localRetentionMs } = this.settings;
    const ageTime = (segment.firstAppendTime ?? NEVER) + segmentMs;
    const evictionTime =
      tiered && !this.log.tail
        ? segment.lastAppendTime + Math.max(localRetentionMs, SHORTEST_INTERVAL_MS)
        : NEVER;
    const isOldest = segment.firstOffset <= pastGaps(this.log.gaps, this.log.startOffset);
    const free = isOldest && segment.endOffset <= this.host.heldOffset();
    return Math.min(ageTime, evictionTime, free ? this.expiryOf(segment, 0) : NEVER);
  }

  /** As in Kafka, size lets a segment go once the newer ones alone fill the limit. */
  private expiryOf(segment: Segment, newerBytes: number): number {
    const isNeedless = segment.endOffset <= Math.max(this.log.startOffset, this.host.replacedOffset());
    if (isNeedless || newerBytes >= this.settings.retentionBytes) return 0;
    return segment.lastAppendTime + this.settings.retentionMs;
  }

  private wakeBy(time: number): void {
    const { clock } = this.runtime;
    const at = Math.max(time, clock.now() + SHORTEST_INTERVAL_MS);
    if (this.stopped || at >= this.timerAt) return;
    this.timer?.cancel();
    this.timerAt = at;
    this.timer = clock.after(at - clock.now(), () => {
      this.timerAt = NEVER;
      this.runs.run(() => this.run()).catch((error: unknown) => this.host.failed(toError(error)));
    });
  }
}
