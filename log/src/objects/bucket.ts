import { clusterIdOf, type Records } from '@varve/metadata';
import { ByteGate, MiB, type ObjectStore, type Runtime, sleep } from '@varve/runtime';
import type { Pace } from '../pace.ts';
import { Collector } from './collector.ts';
import { newSegmentKey, probeKey, type SegmentFormat } from './object-keys.ts';
import { checkMarker, claimStore, type StoreRecord } from './store-marker.ts';

export interface BucketTuning {
  /** For the segments being copied as they close. History has half as much besides, and checks a quarter. */
  readonly uploadBytes: number;
  /** The pace at which the process copies what had closed before tiering was turned on. */
  readonly backfillBytesPerSecond: number;
}

export const DEFAULT_BUCKET_TUNING: BucketTuning = {
  uploadBytes: 96 * MiB,
  backfillBytesPerSecond: 32 * MiB,
};

/** A way for uploads to take turns. */
export interface Lane {
  readonly gate: ByteGate;
  readonly pace: Pace;
}

/** The cluster's object store, as all the logs of a process share it. It asks nothing of the store until they do (M1). */
export class Bucket {
  readonly fresh: Lane;
  readonly backfill: Lane;
  /** For reading objects whole, before their ledgers go. */
  readonly checks: ByteGate;
  readonly collector: Collector;
  private claim: { readonly clusterId: string; readonly record: StoreRecord } | undefined;
  /** Gives the cluster's id. */
  private probed: Promise<string> | undefined;
  private backfillFreeAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly runtime: Runtime,
    private readonly records: Records,
    readonly store: ObjectStore,
    private readonly tuning: BucketTuning = DEFAULT_BUCKET_TUNING,
  ) {
    this.fresh = { gate: new ByteGate(tuning.uploadBytes), pace: async () => {} };
    this.backfill = { gate: new ByteGate(tuning.uploadBytes / 2), pace: (bytes) => this.paceBackfill(bytes) };
    this.checks = new ByteGate(tuning.uploadBytes / 4);
    this.collector = new Collector(runtime, records, () => this.confirm().then(() => store));
  }

  /**
   * Resolves to the cluster's id, if the store is the one that the other brokers have (O3). It asks each time, since
   * a share can be unmounted under a running broker.
   */
  async confirm(): Promise<string> {
    const { records, runtime, store } = this;
    if (!this.claim) {
      const clusterId = await clusterIdOf(records, runtime.random);
      this.claim = { clusterId, record: await claimStore(runtime.random, records, store, clusterId) };
    }
    await checkMarker(store, this.claim.clusterId, this.claim.record);
    return this.claim.clusterId;
  }

  /** Neither what `look` finds nor what it misses counts, unless the store is the right one before and after. */
  async vouchFor<T>(look: () => Promise<T>): Promise<T> {
    await this.confirm();
    try {
      return await look();
    } finally {
      await this.confirm();
    }
  }

  /** A write has failed, so no intent is recorded for another until the store has been probed again. */
  doubt(): void {
    this.probed = undefined;
  }

  async newKey(folder: string, firstOffset: number, format: SegmentFormat = 'seg'): Promise<string> {
    return newSegmentKey(this.runtime.random, await this.writable(), folder, firstOffset, format);
  }

  /** Resolves to the cluster's id, if the store has taken a write since it was last in doubt. */
  writable(): Promise<string> {
    this.probed ??= this.probe().catch((error: unknown) => {
      this.doubt();
      throw error;
    });
    return this.probed;
  }

  /**
   * Tries to undo an upload that can no longer be listed. The next owner deletes the key too, but if this one was paused
   * for long, that may have been too early.
   */
  async withdraw(key: string): Promise<void> {
    await Promise.allSettled([this.store.abortUploads(key), this.store.delete(key)]);
  }

  private async probe(): Promise<string> {
    const clusterId = await this.confirm();
    await this.store.put(probeKey(clusterId), Buffer.alloc(0));
    return clusterId;
  }

  /** Idle time earns no credit. */
  private async paceBackfill(bytes: number): Promise<void> {
    const { clock } = this.runtime;
    const nowMs = clock.monotonic();
    const turnAtMs = Math.max(nowMs, this.backfillFreeAtMs);
    this.backfillFreeAtMs = turnAtMs + (1000 * bytes) / this.tuning.backfillBytesPerSecond;
    if (turnAtMs > nowMs) await sleep(clock, turnAtMs - nowMs);
  }
}
