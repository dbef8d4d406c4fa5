import type { Watch } from '@varve/metadata';
import { MiB, type Runtime, type Timer } from '@varve/runtime';
import type { CompactionSpace } from '../storage/compaction-choice.ts';
import { Footprint, type FootprintParts } from './footprint.ts';
import type { SpacePlan } from './space-plan.ts';

/** A poll comes before another program, writing this fast, could have used up the room. */
const RIVAL_BYTES_PER_MS = MiB / 2;
const SHORTEST_POLL_MS = 5000;
const LONGEST_POLL_MS = 600_000;
/** A file system with more than this free is not worth a ballast yet. */
const AMPLE_FREE_BYTES = 4096 * MiB;
const MATERIAL_SHARE = 0.1;

export interface Space {
  /** Writers should go elsewhere. Ordinary adds are still accepted for a little longer. */
  readonly full: boolean;
  /** How much more it can take before it is full. */
  readonly freeBytes: number;
  /** Of the data directory. */
  readonly usedBytes: number;
}

/** Decides when the bookie is full, which adds it still takes, and when it is writable again (D8). */
export class SpaceKeeper implements CompactionSpace {
  private readonly plan: SpacePlan;
  private readonly footprint: Footprint;
  private readonly watchers = new Set<() => void>();
  private full = false;
  private toldFreeBytes = 0;
  private measuring: Promise<void> | undefined;
  private outdated = false;
  private pollIsDue = true;
  private poll: Timer | undefined;
  private ballasting: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly parts: FootprintParts,
  ) {
    this.plan = parts.plan;
    this.footprint = new Footprint(parts);
  }

  get space(): Space {
    return { full: this.full, freeBytes: this.freeBytes, usedBytes: this.footprint.usedBytes };
  }

  get shortfallBytes(): number {
    return this.full ? Math.max(0, this.plan.resumeBytes - this.ordinaryRoom) : 0;
  }

  get roomUnderCap(): number {
    return this.footprint.roomUnderCap;
  }

  get copyableBytes(): number {
    return this.footprint.roomOnDisk + this.parts.volume.ballast.bytes - this.plan.indexBytes;
  }

  /** Whether an add of this size may be stored. The caller must append it at once. */
  admits(entryBytes: number, mayUseReserve: boolean): boolean {
    const bytes = entryBytes + this.parts.journal.stretchFor(entryBytes);
    const ordinaryRoom = this.ordinaryRoom - bytes;
    const admitted = mayUseReserve
      ? Math.min(this.footprint.roomUnderCap, this.footprint.roomOnDisk) - bytes >= this.plan.floorBytes
      : ordinaryRoom >= this.plan.hardBytes;
    // One entry that is too large to fit does not make the bookie full for others.
    const roomLeft = admitted ? ordinaryRoom : ordinaryRoom + bytes;
    if (!this.full && roomLeft < this.plan.softBytes) this.setFull(true);
    return admitted;
  }

  watch(changed: () => void): Watch {
    const watcher = (): void => changed();
    this.watchers.add(watcher);
    return { cancel: () => void this.watchers.delete(watcher) };
  }

  /** To be called when the bookie has written or removed something. Never rejects. */
  measure(): Promise<void> {
    if (this.stopped) return Promise.resolve();
    this.outdated = true;
    this.measuring ??= this.measureUntilCurrent();
    return this.measuring;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.poll?.cancel();
    this.watchers.clear();
    await this.measuring;
    await this.ballasting;
  }

  private get ordinaryRoom(): number {
    return Math.min(this.footprint.roomUnderCap, this.footprint.roomOnDisk - this.plan.minFreeBytes);
  }

  private get freeBytes(): number {
    return this.full ? 0 : Math.max(0, Math.floor(this.ordinaryRoom - this.plan.softBytes));
  }

  private async measureUntilCurrent(): Promise<void> {
    while (this.outdated && !this.stopped) {
      const thorough = this.pollIsDue || this.full;
      this.outdated = false;
      this.pollIsDue = false;
      try {
        await this.footprint.measure(thorough);
        if (!this.stopped) this.judge();
      } catch (err) {
        this.runtime.logger.warn({ err }, 'could not measure the disk');
      }
    }
    this.measuring = undefined;
    if (!this.stopped) this.poll ??= this.schedulePoll();
  }

  private schedulePoll(): Timer {
    const safeMs = this.ordinaryRoom / RIVAL_BYTES_PER_MS;
    return this.runtime.clock.after(Math.min(LONGEST_POLL_MS, Math.max(SHORTEST_POLL_MS, safeMs)), () => {
      this.poll = undefined;
      this.pollIsDue = true;
      void this.measure();
    });
  }

  private judge(): void {
    const { resumeBytes, softBytes, stepBytes } = this.plan;
    const full = this.ordinaryRoom < (this.full ? resumeBytes : softBytes);
    const materialBytes = Math.max(stepBytes, MATERIAL_SHARE * this.toldFreeBytes);
    if (full !== this.full) this.setFull(full);
    else if (Math.abs(this.freeBytes - this.toldFreeBytes) >= materialBytes) this.tell();
    if (full) this.parts.storage.compactor.wake();
    else this.keepBallast();
  }

  private setFull(full: boolean): void {
    this.full = full;
    const { usedBytes, roomOnDisk } = this.footprint;
    if (full) this.runtime.logger.warn({ usedBytes, roomOnDisk }, 'the bookie is full');
    else this.runtime.logger.info({ usedBytes, roomOnDisk }, 'the bookie is writable again');
    // A poll that was planned with plenty of room may be a long way off.
    this.poll?.cancel();
    this.poll = this.schedulePoll();
    this.tell();
  }

  /** Watchers run later, and never inside the admission of an add. */
  private tell(): void {
    this.toldFreeBytes = this.freeBytes;
    this.runtime.clock.defer(() => {
      for (const watcher of this.watchers) watcher();
    });
  }

  private keepBallast(): void {
    const { volume } = this.parts;
    const missingBytes = this.plan.ballastBytes - volume.ballast.bytes;
    if (this.ballasting || missingBytes <= 0 || volume.freeBytes > AMPLE_FREE_BYTES) return;
    if (this.ordinaryRoom - missingBytes < this.plan.resumeBytes) return;
    this.ballasting = volume.ballast
      .growTo(this.plan.ballastBytes)
      .then(() => this.measure())
      .catch((err: unknown) => this.runtime.logger.warn({ err }, 'could not write the ballast'))
      .finally(() => {
        this.ballasting = undefined;
      });
  }
}
