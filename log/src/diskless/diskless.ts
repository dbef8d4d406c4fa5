import type { Records } from '@varve/metadata';
import { MiB, type Runtime, within } from '@varve/runtime';
import type { Bucket } from '../objects/bucket.ts';
import { type Pace, spread } from '../pace.ts';
import { CommitLog, type CommitPlan } from './commit-log.ts';
import { Janitor } from './janitor.ts';
import type { Opening, Slice } from './opening.ts';
import { SharedReader } from './shared-reader.ts';
import { SharedWriter } from './shared-writer.ts';
import { DEFAULT_DISKLESS_TUNING, type DisklessTuning } from './tuning.ts';

/** After this, what a stopping broker has left is cleared away as a dead one's would be. */
const STOP_MS = 3000;
const ENDS_PER_COMMIT = 5000;
/** Filing reads a byte, writes it, and reads it back. Some are written and read back again, in a larger segment. */
const MOVES_PER_BYTE = 4;
const SLOWEST_BYTES_PER_MS = (8 * MiB) / 1000;

/** The first two are the whole cluster's, as this broker knows them. */
export interface DisklessReading {
  readonly commitCount: number;
  readonly unfiledBytes: number;
  readonly isRefusing: boolean;
}

/** What the diskless partitions of a process share. docs/diskless.md tells how the pieces work together. */
export class Diskless {
  readonly commits: CommitLog;
  readonly reader: SharedReader;
  readonly writer: SharedWriter;
  private readonly janitor: Janitor;
  private readonly seenAtMs = new WeakMap<Slice, number>();
  private hurryCount = 0;
  /** By opening. */
  private readonly watchers = new Map<number, Set<() => void>>();

  constructor(
    private readonly runtime: Runtime,
    records: Records,
    bucket: Bucket,
    readonly tuning: DisklessTuning = DEFAULT_DISKLESS_TUNING,
  ) {
    const commits = new CommitLog(runtime, records);
    const parts = { runtime, records, bucket, commits };
    this.commits = commits;
    this.reader = new SharedReader(bucket.store, commits, tuning.cacheBytes);
    this.writer = new SharedWriter(parts, this.reader, tuning);
    this.janitor = new Janitor(parts, tuning);
    commits.listen({
      applied: (_, { openingIds }) => this.tell(openingIds),
      skipped: () => this.tell([...this.watchers.keys()]),
    });
  }

  get reading(): DisklessReading {
    const { position, openings } = this.commits.state;
    const unfiledBytes = [...openings.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    return { commitCount: position, unfiledBytes, isRefusing: this.writer.refusal !== undefined };
  }

  /** A broker that only reads need not call this. */
  start(): void {
    this.janitor.start();
    this.commits.follow();
  }

  async stop(): Promise<void> {
    this.janitor.stop();
    await within(this.runtime.clock, STOP_MS, this.writer.stop());
    this.commits.stop();
  }

  /** Nothing before this broker has seen it opened, or after it has been closed. A checkpoint replaces the object. */
  opening(id: number): Opening | undefined {
    return this.commits.state.openings.get(id);
  }

  /** How long its oldest slice has been seen to wait. The slice's own time may be from a clock that is wrong. */
  unfiledMsOf({ slices: [oldest] }: Opening): number {
    if (!oldest) return 0;
    const nowMs = this.runtime.clock.monotonic();
    const seenAtMs = this.seenAtMs.get(oldest) ?? nowMs;
    if (seenAtMs === nowMs) this.seenAtMs.set(oldest, nowMs);
    return nowMs - seenAtMs;
  }

  /** Calls back whenever the opening may have changed, until the returned function is called. */
  watch(id: number, changed: () => void): () => void {
    const watchers = this.watchers.get(id) ?? new Set();
    this.watchers.set(id, watchers.add(changed));
    this.commits.follow();
    return () => {
      if (watchers.delete(changed) && watchers.size === 0) this.watchers.delete(id);
    };
  }

  /** Spreads the filing of these over about half the time that they took to gather, since a burst would hold up writes. */
  paceOfFiling(openings: readonly Opening[]): Pace {
    const { clock } = this.runtime;
    const bytes = MOVES_PER_BYTE * openings.reduce((sum, each) => sum + each.bytes, 0);
    const gatheredMs = openings.reduce(
      (longest, { slices, lastAppendTime }) =>
        Math.max(longest, lastAppendTime - (slices[0]?.appendTime ?? lastAppendTime)),
      0,
    );
    const bytesPerMs = Math.max((2 * bytes) / Math.max(gatheredMs, 1), SLOWEST_BYTES_PER_MS);
    const pace = spread(clock, {
      startMs: clock.monotonic(),
      bytesPerMs,
      longestMs: this.tuning.filingMs / 2,
    });
    return async (moved) => (this.hurryCount > 0 ? undefined : pace(moved));
  }

  /** For work that producers are waiting for. No filing is paced meanwhile, since it may be behind any of them. */
  async hurrying<T>(work: Promise<T>): Promise<T> {
    this.hurryCount++;
    try {
      return await work;
    } finally {
      this.hurryCount--;
    }
  }

  /** @param ends by opening: where its partition's committed segments end */
  async reportFiled(ends: ReadonlyMap<number, number>): Promise<void> {
    const all = [...ends];
    const isNews = ([id, offset]: [number, number]): boolean => (this.opening(id)?.indexAt(offset) ?? 0) > 0;
    for (let at = 0; at < all.length; at += ENDS_PER_COMMIT) {
      await this.commits.append(() => {
        const news = all.slice(at, at + ENDS_PER_COMMIT).filter(isNews);
        return news.length > 0 ? { commit: { kind: 'filed', ends: news } } : undefined;
      });
    }
  }

  /** For a partition that is being erased. */
  async discard(openingId: number, records: Records): Promise<void> {
    await this.commits.catchUp();
    const plan: CommitPlan = ({ openings }) =>
      openings.has(openingId) ? { commit: { kind: 'close', openingId } } : undefined;
    await this.commits.append(plan, records);
  }

  private tell(openingIds: readonly number[]): void {
    for (const id of openingIds) for (const changed of [...(this.watchers.get(id) ?? [])]) changed();
  }
}
