import { change, type Versioned, versionAfter, type Watch } from '@varve/metadata';
import { toError, within } from '@varve/runtime';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import type { Peer } from '../peers/peer.ts';
import type { LoadedPartitions } from '../topics/loaded-partitions.ts';
import { Traffic } from '../topics/traffic.ts';
import { type BundleName, type BundleRecord, bundlePath, bundleRecord } from './bundle-records.ts';
import { OwnedBundle } from './owned-bundle.ts';

/** What a bundle counts for with no traffic at all, so that idle ones are spread too. */
export const IDLE_BUNDLE_LOAD = 1;
/** A bundle that has not closed by then is dropped, and its next owner recovers it. */
const CLOSE_TIMEOUT_MS = 5000;

export interface TenureOptions {
  readonly name: BundleName;
  readonly brokerId: string;
  /** The bundle's record as it was last read, if it has one. */
  readonly previous: Versioned<BundleRecord> | undefined;
  readonly epoch: number;
  readonly expectedLoad: number;
  /** The record now names this broker. */
  began(): void;
  /** @param failure unless it ended as planned, or lost the race to begin */
  ended(failure: Error | undefined): void;
}

/** One spell of this broker as the owner of a bundle, from its compare-and-set to its hand-over or loss. */
export class Tenure {
  /** `claiming` does not own the bundle yet, and may never. */
  phase: 'claiming' | 'opening' | 'serving' | 'leaving' | 'ended' = 'claiming';
  /** Resolves when the phase is `serving` or `ended`. Rejects if the bundle could not be opened. */
  settled: Promise<void>;
  readonly name: BundleName;
  readonly path: string;
  /** It rises even when the owner stays the same, which voids the late commits of an earlier tenure. */
  readonly epoch: number;
  readonly beganAtMs: number;
  private readonly version: number;
  private readonly traffic: Traffic;
  private bundle: OwnedBundle | undefined;
  private watch: Watch | undefined;

  constructor(
    private readonly context: BrokerContext,
    private readonly options: TenureOptions,
  ) {
    const { name, previous, expectedLoad } = options;
    this.name = name;
    this.path = bundlePath(name);
    this.epoch = options.epoch;
    this.version = versionAfter(previous?.version);
    this.beganAtMs = context.runtime.clock.monotonic();
    this.traffic = new Traffic(context.runtime.clock, Math.max(0, expectedLoad - IDLE_BUNDLE_LOAD));
    this.settled = this.begin();
    this.settled.catch((error: unknown) => this.drop(toError(error)));
  }

  get load(): number {
    return IDLE_BUNDLE_LOAD + this.traffic.load;
  }

  /** The broker that the record named before this tenure. After a hand-over, that is this one. */
  get takenFrom(): string | undefined {
    return this.options.previous?.value.owner;
  }

  get served(): OwnedBundle | undefined {
    return this.phase === 'serving' ? this.bundle : undefined;
  }

  get partitions(): LoadedPartitions | undefined {
    return this.served?.partitions;
  }

  /** Resolves when the bundle's topics are as the catalog had them at the call. */
  async catchUp(): Promise<void> {
    if (this.phase === 'serving') await this.bundle?.housekeeper.catchUp();
    if (this.phase !== 'serving') throw new BrokerError('NOT_HERE', 'the bundle is being unloaded');
  }

  /** Closes the bundle, and gives it to `destination`. With none, the record goes on naming this broker. */
  async handOver(destination: Peer | undefined): Promise<void> {
    if (this.phase !== 'serving') await this.settled.catch(() => {});
    if (this.phase === 'serving') this.settled = this.leave(destination);
    await this.settled.catch(() => {});
  }

  /** Lets go at once, as a crash would. */
  drop(cause: Error): void {
    this.end(cause);
    this.bundle?.drop(cause);
  }

  private async begin(): Promise<void> {
    const { name, brokerId, previous } = this.options;
    const won = await this.assign(brokerId, this.epoch, previous?.version);
    if (!won || this.hasEnded) return this.end(undefined);
    this.phase = 'opening';
    this.options.began();
    this.watch = this.context.records.store.watch(this.path, () => void this.checkRecord());
    const { version, epoch, traffic } = this;
    const dropped = (error: Error): void => {
      if (this.phase !== 'leaving') this.end(error);
    };
    this.bundle = await OwnedBundle.open(this.context, { name, version, epoch, traffic, dropped });
    if (this.hasEnded) this.bundle.drop(new Error('the bundle was lost while it was being opened'));
    else this.phase = 'serving';
  }

  private async leave(destination: Peer | undefined): Promise<void> {
    this.phase = 'leaving';
    try {
      await this.closeBundle(destination);
      this.watch?.cancel();
      if (destination && !this.hasEnded) await this.assign(destination.id, this.epoch + 1, this.version);
      this.end(undefined);
    } catch (error) {
      this.drop(toError(error));
    }
  }

  private async closeBundle(destination: Peer | undefined): Promise<void> {
    const closing = Promise.allSettled([this.bundle?.close(destination?.listing)]);
    await within(this.context.runtime.clock, CLOSE_TIMEOUT_MS, closing);
    // This does nothing to a bundle that has closed.
    this.bundle?.drop(new Error('the bundle took too long to close'));
  }

  private assign(owner: string, epoch: number, version: number | undefined): Promise<boolean> {
    const { path } = this;
    return this.context.records.tryCommit(path, [change.put(bundleRecord, path, { owner, epoch }, version)]);
  }

  /** Fences keep a deposed owner from writing. This keeps it from holding clients that only read. */
  private async checkRecord(): Promise<void> {
    try {
      const stored = await this.context.records.get(bundleRecord, this.path);
      if (stored && stored.version > this.version) this.drop(new Error('the bundle has a new owner'));
    } catch (error) {
      this.drop(toError(error));
    }
  }

  private get hasEnded(): boolean {
    return this.phase === 'ended';
  }

  private end(failure: Error | undefined): void {
    if (this.hasEnded) return;
    this.phase = 'ended';
    this.watch?.cancel();
    this.options.ended(failure);
  }
}
