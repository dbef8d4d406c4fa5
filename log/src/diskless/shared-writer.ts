import { Backoff, type Deferred, deferred, sleep, type Timer, toError, within } from '@varve/runtime';
import type { NewEntry } from '../entry.ts';
import { LogError, stopped } from '../log-error.ts';
import type { AppendReceiver } from '../writing/appender.ts';
import { type Destination, Gathering } from './gathering.ts';
import { Incarnation, type WriterParts } from './incarnation.ts';
import { notDiskless, type Verdict } from './opening.ts';
import type { SharedReader } from './shared-reader.ts';
import type { DisklessTuning } from './tuning.ts';

/** An object that is not committed this long after it was cut is given up, so that its producers hear. */
const PATIENCE_MS = 10_000;
const TRIES = 3;
/** A writer with nothing to do retires, well before another broker would take it for dead. */
const IDLE_SHARE_OF_SILENCE = 1 / 3;

/** An object that has been cut, and not answered yet. */
interface Flush {
  readonly gathering: Gathering;
  readonly bytes: Buffer;
  readonly deadlineMs: number;
  readonly answered: Deferred<void>;
  /** Under the current incarnation. It resolves to the key. */
  upload?: Promise<string> | undefined;
  verdicts?: readonly (readonly Verdict[])[] | undefined;
}

/** Gathers a broker's diskless entries into objects. Uploads overlap, and commits go in order. */
export class SharedWriter {
  /** Why it takes nothing, while it does not. */
  refusal: LogError | undefined;
  private gathering: Gathering | undefined;
  /** Until the next cut, or else until it retires. */
  private timer: Timer | undefined;
  /** Oldest first. */
  private flushes: Flush[] = [];
  private incarnation: Incarnation | undefined;
  private driving: Promise<void> | undefined;
  private skipCount = 0;
  private isStopped = false;

  constructor(
    private readonly parts: WriterParts,
    private readonly reader: SharedReader,
    private readonly tuning: DisklessTuning,
  ) {
    parts.commits.listen({
      applied: (commit, { verdicts }) => {
        const [oldest] = this.flushes;
        const isOurs = commit.kind === 'object' && commit.writer === this.incarnation?.name;
        if (isOurs && oldest) oldest.verdicts = verdicts;
        if (commit.kind === 'seal' || commit.kind === 'close' || commit.kind === 'reserve')
          this.withdrawClosed();
      },
      skipped: () => {
        this.skipCount++;
        this.withdrawClosed(this.flushes[0]);
      },
    });
  }

  /** The caller bounds how much it has in flight. */
  append(destination: Destination, entry: NewEntry, receiver: AppendReceiver): void {
    if (this.refusal) {
      receiver.failed(this.refusal);
      return;
    }
    if (!this.gathering) this.wakeIn(this.tuning.flushMs, () => this.cut());
    this.gathering ??= new Gathering();
    this.gathering.add(destination, entry, receiver);
    if (this.gathering.isFull(this.tuning.flushBytes)) this.cut();
  }

  /** Resolves when all that it has taken so far has been answered. */
  async flush(): Promise<void> {
    this.cut();
    await this.flushes.at(-1)?.answered.promise;
  }

  /** Sees through what it has taken, and leaves nothing for another broker to clear away. */
  async stop(): Promise<void> {
    await this.flush();
    this.isStopped = true;
    this.refusal = new LogError('NOT_STORED', 'the broker is stopping');
    this.timer?.cancel();
    await this.retire(false);
  }

  /**
   * Waiting for their verdicts would let a producer's later entries overtake these, if the way opened again meanwhile (C3).
   * @param inDoubt its commit may have counted, unseen
   */
  private withdrawClosed(inDoubt?: Flush): void {
    const closureOf = ({ opening: { id }, flags }: Destination): LogError | undefined => {
      const opening = this.parts.commits.state.openings.get(id);
      return opening ? opening.closureTo(flags) : notDiskless();
    };
    const inDoubtOf = (destination: Destination): LogError | undefined => {
      const closure = closureOf(destination);
      return closure && stopped('a diskless write', closure);
    };
    for (const flush of this.flushes)
      if (!flush.verdicts) flush.gathering.withdraw(flush === inDoubt ? inDoubtOf : closureOf);
    this.gathering?.withdraw(closureOf);
  }

  private cut(): void {
    const { gathering } = this;
    if (!gathering) return;
    this.gathering = undefined;
    this.timer?.cancel();
    const deadlineMs = this.parts.runtime.clock.monotonic() + PATIENCE_MS;
    this.flushes.push({ gathering, bytes: gathering.encode(), deadlineMs, answered: deferred() });
    this.startUploads();
    this.driving ??= this.drive();
  }

  private startUploads(): void {
    const { incarnation } = this;
    for (const flush of this.flushes) {
      if (!incarnation?.mayUpload) return;
      flush.upload ??= incarnation.upload(flush.bytes);
      // Its failure is met when its turn comes.
      flush.upload.catch(() => {});
    }
  }

  private async drive(): Promise<void> {
    for (let [oldest] = this.flushes; oldest; [oldest] = this.flushes) {
      try {
        await this.store(oldest);
      } catch (error) {
        this.failAll(toError(error));
        await this.recover();
      }
    }
    this.driving = undefined;
    if (!this.gathering && !this.isStopped)
      this.wakeIn(this.tuning.silentMs * IDLE_SHARE_OF_SILENCE, () => void this.retire(false));
  }

  /** An upload that fails takes those behind it along to a new incarnation, so no entry overtakes another (C3). */
  private async store(flush: Flush): Promise<void> {
    for (let tries = 1; ; tries++) {
      this.incarnation ??= await this.inTime(flush, Incarnation.join(this.parts));
      const { incarnation } = this;
      this.startUploads();
      const [upload] = await this.inTime(flush, Promise.allSettled([flush.upload as Promise<string>]));
      if (upload.status === 'fulfilled' && (await this.commit(incarnation, flush, upload.value))) return;
      const cause =
        upload.status === 'rejected' ? toError(upload.reason) : new Error('the writer was fenced');
      if (tries === TRIES) throw cause;
      void this.retire(false);
    }
  }

  /** False if it is certain not to have counted. */
  private async commit(incarnation: Incarnation, flush: Flush, key: string): Promise<boolean> {
    const { skipCount } = this;
    this.reader.remember(key, flush.bytes);
    await this.inTime(
      flush,
      incarnation.commitNext(() => flush.gathering.shares),
    );
    if (!flush.verdicts && skipCount !== this.skipCount)
      throw new Error('this broker fell far behind the commit log');
    if (!flush.verdicts) return false;
    incarnation.noteCommitted();
    this.flushes.shift();
    flush.gathering.answer(flush.verdicts);
    flush.answered.resolve();
    return true;
  }

  private async inTime<T>({ deadlineMs }: Flush, work: Promise<T>): Promise<T> {
    const { clock } = this.parts.runtime;
    const boxed = work.then((value) => ({ value }));
    const done = await within(clock, Math.max(deadlineMs - clock.monotonic(), 1), boxed);
    if (done) return done.value;
    throw new Error(`the object store or the metadata store has not finished a write in ${PATIENCE_MS} ms`);
  }

  /** The oldest object's commit may yet count (C2). */
  private failAll(err: Error): void {
    const { flushes, gathering } = this;
    this.parts.runtime.logger.warn({ err }, 'cannot store diskless writes, and will keep trying');
    this.refusal = new LogError('NOT_STORED', `diskless writes cannot be stored now: ${err.message}`);
    this.flushes = [];
    this.gathering = undefined;
    this.timer?.cancel();
    void this.retire(true);
    for (const [index, flush] of flushes.entries()) {
      flush.gathering.fail(index === 0 ? stopped('a diskless write', err) : this.refusal);
      flush.answered.resolve();
    }
    gathering?.fail(this.refusal);
  }

  /** Producers are refused until both stores have taken a write, so an outage holds no memory and leaves no records. */
  private async recover(): Promise<void> {
    const { runtime, bucket } = this.parts;
    const backoff = new Backoff(runtime.random, 200, 2000);
    while (!this.isStopped && !this.incarnation) {
      await sleep(runtime.clock, backoff.nextDelayMs());
      bucket.doubt();
      if (!this.isStopped) this.incarnation = await Incarnation.join(this.parts).catch(() => undefined);
    }
    if (!this.isStopped) this.refusal = undefined;
  }

  /** If it fails, another broker will fence the writer in time. */
  private async retire(isInDoubt: boolean): Promise<void> {
    const { incarnation } = this;
    this.incarnation = undefined;
    for (const flush of this.flushes) flush.upload = undefined;
    await incarnation?.retire(isInDoubt).catch(() => {});
  }

  private wakeIn(delayMs: number, act: () => void): void {
    this.timer?.cancel();
    this.timer = this.parts.runtime.clock.after(delayMs, act);
  }
}
