import { change, type Records } from '@varve/metadata';
import { hasCode, type ObjectStore, type Runtime, toError } from '@varve/runtime';
import pLimit from 'p-limit';
import { Errand, type Step } from '../errand.ts';
import { type Deletion, deletionPaths, deletionRecord, LATE_UPLOAD_MS } from './deletion-records.ts';

/** For the records of brokers that died, and those that are due a second time. */
const SWEEP_INTERVAL_MS = 60_000;
const SHORTEST_SWEEP_INTERVAL_MS = 1000;
const DELETIONS_AT_ONCE = 8;
/** A sweep finds any that are left out. */
const MAX_NOTED = 10_000;

/** Carries out deletion records: this process's at once, and anybody's in time. Two may do the same one. */
export class Collector {
  private readonly noted = new Set<string>();
  private readonly errand: Errand;
  private readonly limit = pLimit(DELETIONS_AT_ONCE);
  /** By path: when this process first met each record that is to be carried out twice. */
  private readonly metAtMs = new Map<string, number>();
  /** By path: the times of records that are not due yet, so that a sweep need not read them again. */
  private readonly notBefore = new Map<string, number>();
  private sweepAt = 0;
  /** The earliest of those that have been committed here since the last sweep began. */
  private expectedAt = Number.POSITIVE_INFINITY;

  /** @param reach gives the store, once it is known to be the cluster's */
  constructor(
    private readonly runtime: Runtime,
    private readonly records: Records,
    private readonly reach: () => Promise<ObjectStore>,
  ) {
    this.errand = new Errand(runtime, 'delete objects', async () => this.nextStep());
  }

  start(): void {
    this.errand.wake();
  }

  /** The record at this path has been committed. */
  note(path: string): void {
    if (this.noted.size < MAX_NOTED) this.noted.add(path);
    this.errand.wake();
  }

  /** A record that is due at this time has been committed. */
  expect(time: number): void {
    this.expectedAt = Math.min(this.expectedAt, time);
    this.errand.wake();
  }

  stop(): void {
    this.errand.stop();
  }

  private nextStep(): Step {
    if (this.noted.size > 0) return { dueAt: 0, take: () => this.collectNoted() };
    return { dueAt: Math.min(this.sweepAt, this.expectedAt), take: () => this.sweep() };
  }

  private async collectNoted(): Promise<void> {
    const failure = await this.collect([...this.noted], true);
    if (!failure) return;
    this.sweepAt = 0;
    throw failure;
  }

  private async sweep(): Promise<void> {
    const { clock, random } = this.runtime;
    let failure: Error | undefined;
    const gone = new Set([...this.metAtMs.keys(), ...this.notBefore.keys()]);
    this.expectedAt = Number.POSITIVE_INFINITY;
    this.sweepAt = 0;
    for await (const paths of deletionPaths(this.records)) {
      for (const path of paths) gone.delete(path);
      failure =
        (await this.collect(paths.filter((path) => (this.notBefore.get(path) ?? 0) <= clock.now()))) ??
        failure;
    }
    for (const path of gone) for (const known of [this.metAtMs, this.notBefore]) known.delete(path);
    if (failure) throw failure;
    const usualAt = clock.now() + SWEEP_INTERVAL_MS * (0.5 + random.fraction() / 2);
    const dueAt = [...this.notBefore.values()].reduce((earliest, time) => Math.min(earliest, time), usualAt);
    this.sweepAt = Math.max(dueAt, clock.now() + SHORTEST_SWEEP_INTERVAL_MS);
  }

  /** Returns the first failure, which keeps no other from its turn. It rejects if the store cannot be reached at all. */
  private async collect(paths: readonly string[], areNew = false): Promise<Error | undefined> {
    if (paths.length === 0) return undefined;
    const store = await this.reach();
    for (const path of paths) this.noted.delete(path);
    const tries = paths.map((path) => this.limit(() => this.carryOut(store, path, areNew)));
    const failure = (await Promise.allSettled(tries)).find((result) => result.status === 'rejected');
    return failure && toError(failure.reason);
  }

  private async carryOut(store: ObjectStore, path: string, isNew: boolean): Promise<void> {
    const record = this.errand.isStopped ? undefined : await this.records.get(deletionRecord, path);
    const { notBefore = 0 } = record?.value ?? {};
    if (notBefore > this.runtime.clock.now()) this.notBefore.set(path, notBefore);
    else this.notBefore.delete(path);
    if (!record || this.notBefore.has(path)) return;
    const isFinal =
      record.value.againAt === undefined || this.hasOutwaitedUploads(path, record.value.againAt);
    if (isFinal || isNew) await deleteAll(store, record.value);
    if (isFinal) await this.records.tryCommit(path, [change.delete(path, record.version)]);
  }

  /** The time on record is not enough, since the clock that gave it may have been behind, or this one be ahead. */
  private hasOutwaitedUploads(path: string, againAt: number): boolean {
    const { clock } = this.runtime;
    const metAtMs = this.metAtMs.get(path) ?? clock.monotonic();
    this.metAtMs.set(path, metAtMs);
    return againAt <= clock.now() && metAtMs + LATE_UPLOAD_MS <= clock.monotonic();
  }
}

/** A refusal may be for one key or one kind of request, so the others are still made. */
async function deleteAll(store: ObjectStore, { keys, againAt }: Deletion): Promise<void> {
  let failure: unknown;
  const note = (error: unknown): void => {
    if (!hasCode(error, 'OBJECT_STORE_REFUSED')) throw error;
    failure ??= error;
  };
  for (const key of keys) {
    if (againAt !== undefined) await store.abortUploads(key).catch(note);
    await store.delete(key).catch(note);
  }
  if (failure) throw failure;
}
