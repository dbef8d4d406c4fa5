import type { Clock } from '@varve/runtime';
import { Compaction } from './compaction/compaction.ts';
import type { CompactionHost } from './compaction/scene.ts';
import { haveTurn } from './errand.ts';
import { Follower, type FollowerHost } from './source-table/follower.ts';
import type { TieringHost } from './tiering/scene.ts';
import { Tiering } from './tiering/tiering.ts';

const NEVER = Number.POSITIVE_INFINITY;

export interface ErrandHosts {
  tiering(): TieringHost;
  compaction(): CompactionHost;
  follower(): FollowerHost;
}

/** A partition's slow work in the background. Most have none, so each kind exists only once there is some of it to do. */
export class Errands {
  tiering: Tiering | undefined;
  compaction: Compaction | undefined;
  follower: Follower | undefined;
  private isStopped = false;

  constructor(private readonly hosts: ErrandHosts) {}

  /** Set while some step is under way that an unload would waste. It resolves when those have ended. */
  get longStep(): Promise<unknown> | undefined {
    const steps = [this.tiering?.upload, this.compaction?.pass].filter((step) => step !== undefined);
    return steps.length > 0 ? Promise.all(steps) : undefined;
  }

  startTiering(): Tiering {
    this.tiering ??= new Tiering(this.hosts.tiering());
    if (this.isStopped) this.tiering.stop();
    return this.tiering;
  }

  startCompaction(): Compaction {
    this.compaction ??= new Compaction(this.hosts.compaction());
    if (this.isStopped) this.compaction.stop();
    return this.compaction;
  }

  startFollower(): void {
    this.follower ??= new Follower(this.hosts.follower());
    if (this.isStopped) this.follower.errand.stop();
  }

  /** The segments or the settings have changed. */
  wake(): void {
    this.tiering?.wake();
    this.compaction?.wake();
    this.follower?.errand.wake();
  }

  appended(): void {
    this.tiering?.appended();
    this.compaction?.appended();
  }

  haveTurn(clock: Clock): Promise<void> {
    return haveTurn(clock, [
      ...(this.tiering?.errands ?? []),
      ...(this.compaction ? [this.compaction.errand] : []),
      ...(this.follower ? [this.follower.errand] : []),
    ]);
  }

  stop(): void {
    this.isStopped = true;
    this.tiering?.stop();
    this.compaction?.stop();
    this.follower?.errand.stop();
  }

  /** When the next instance will have something to do. */
  async dueAt(): Promise<number> {
    let dueAt = NEVER;
    for (const work of [this.tiering, this.compaction, this.follower?.errand])
      dueAt = Math.min(dueAt, (await work?.dueAt()) ?? NEVER);
    return dueAt;
  }
}
