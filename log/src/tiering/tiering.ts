import { type Timer, toError } from '@varve/runtime';
import { Errand } from '../errand.ts';
import { runtimeFor, throwIfStopped } from '../errand-host.ts';
import { withTier } from '../segments/head-edits.ts';
import type { SegmentIndex } from '../segments/segment-index.ts';
import { Converter } from '../table/converter.ts';
import { Copier } from './copier.ts';
import { Evictor } from './evictor.ts';
import type { TieringHost, TieringScene } from './scene.ts';

const GROWTH_CHECK_MS = 1000;

/** Moves one partition's closed segments to the object store, and into its table. It only ever waits in the background. */
export class Tiering {
  readonly errands: readonly Errand[];
  private readonly fresh: Errand;
  private readonly backfill: Errand;
  private readonly eviction: Errand;
  private readonly conversion: Errand;
  private growthCheck: Timer | undefined;

  constructor(private readonly host: TieringHost) {
    const scene: TieringScene = {
      ...host,
      checkRunning: () => this.checkRunning(),
      edit: (decide) => this.edit(decide),
    };
    const copier = new Copier(scene, () => this.wake());
    const evictor = new Evictor(scene, () => this.wake());
    const runtime = runtimeFor(host);
    this.fresh = new Errand(runtime, 'copy a segment to the object store', () => copier.planFresh());
    this.backfill = new Errand(runtime, 'copy history to the object store', () => copier.planBackfill());
    this.eviction = new Errand(runtime, 'take a copied segment off the bookies', () => evictor.plan());
    const converter = new Converter(scene);
    this.conversion = new Errand(runtime, 'write a segment as Parquet', () => converter.plan());
    this.errands = [this.fresh, this.backfill, this.eviction, this.conversion];
  }

  /** Why it is not getting on, if it is not. */
  get failure(): Error | undefined {
    return this.errands.find(({ failure }) => failure)?.failure;
  }

  /** The segments or the settings have changed. */
  wake(): void {
    for (const errand of this.errands) errand.wake();
  }

  /** The log has grown, which matters only to a limit on its local size. */
  appended(): void {
    if (this.growthCheck || this.host.settings().localRetentionBytes === Number.POSITIVE_INFINITY) return;
    this.growthCheck = this.host.context.runtime.clock.after(GROWTH_CHECK_MS, () => {
      this.growthCheck = undefined;
      this.eviction.wake();
    });
  }

  /** Has the closed segments that end by `offset` offloaded, whatever the storage class. */
  async request(offset: number): Promise<void> {
    await this.edit(async (head) => {
      const boundary = (await this.host.index.segmentAt(offset))?.firstOffset ?? head.endOffset;
      return {
        head: withTier(head, { requestedOffset: Math.max(boundary, head.tier?.requestedOffset ?? 0) }),
      };
    });
    this.wake();
  }

  /** Set if an upload has begun. It resolves when that has ended, well or not. */
  get upload(): Promise<unknown> | undefined {
    if (!this.host.index.head.tier?.uploads.length) return undefined;
    return Promise.allSettled([this.fresh.step, this.backfill.step, this.conversion.step]);
  }

  /** An upload that is under way is left for the next instance to clear away. */
  stop(): void {
    this.growthCheck?.cancel();
    for (const errand of this.errands) errand.stop();
  }

  /** When the next instance will have something to do. */
  async dueAt(): Promise<number> {
    await this.host.index.settled();
    const dueAt = Math.min(...(await Promise.all(this.errands.map((errand) => errand.dueAt()))));
    return this.host.index.head.tier?.uploads.length ? 0 : dueAt;
  }

  private checkRunning(): void {
    throwIfStopped(this.fresh);
  }

  private async edit(decide: Parameters<SegmentIndex['edit']>[0]): Promise<void> {
    this.checkRunning();
    try {
      await this.host.index.edit(decide);
    } catch (error) {
      this.host.failed(toError(error));
      throw error;
    }
  }
}
