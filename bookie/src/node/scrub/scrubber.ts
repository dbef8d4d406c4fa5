import { type Deferred, deferred, type Runtime, type Timer } from '@varve/runtime';
import { BookieError } from '../../bookie-service.ts';
import type { IndexStore } from '../index-store/index-store.ts';
import { putScrubProgress, readScrubProgress, type ScrubProgress } from '../index-store/scrub-record.ts';
import type { LedgerStorage } from '../storage/ledger-storage.ts';
import type { ScrubTuning } from '../tuning.ts';
import { ScrubPass, type ScrubReport } from './scrub-pass.ts';

/** A pass that is due waits this long, to keep out of the way of a start and not to follow a failure at once. */
const GRACE_MS = 10_000;
const SAVE_INTERVAL_MS = 5000;
const START = { logId: 0, offset: 0 };

/** Decides when to scrub, keeps a pass to its rate, and remembers how far it got. Between passes it is one timer. */
export class Scrubber {
  private timer: Timer | undefined;
  private running: Promise<void> | undefined;
  /** Callers who wait for a whole pass that has not begun yet. */
  private requested: Deferred<ScrubReport> | undefined;
  private hastened = false;
  private endPause = (): void => {};
  private stopped = false;

  private constructor(
    private readonly runtime: Runtime,
    private readonly storage: LedgerStorage,
    private readonly tuning: ScrubTuning,
    private progress: ScrubProgress,
  ) {}

  static async start(
    runtime: Runtime,
    store: IndexStore,
    storage: LedgerStorage,
    tuning: ScrubTuning,
  ): Promise<Scrubber> {
    const stored = await readScrubProgress(store);
    const scrubber = new Scrubber(runtime, storage, tuning, stored ?? { startedAtMs: runtime.clock.now() });
    if (!stored) await scrubber.save();
    scrubber.schedule();
    return scrubber;
  }

  /** Runs a whole pass, after the one in progress if there is one. Callers who wait together share it. */
  scrub(): Promise<ScrubReport> {
    if (this.stopped) return Promise.reject(stopping());
    this.requested ??= deferred();
    const { promise } = this.requested;
    if (!this.running) this.schedule();
    return promise;
  }

  /** Brings the next pass forward. */
  hasten(): void {
    if (this.hastened) return;
    this.hastened = true;
    if (!this.running) this.schedule();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancel();
    this.endPause();
    this.requested?.reject(stopping());
    await this.running;
  }

  private schedule(): void {
    this.timer?.cancel();
    if (this.stopped) return;
    this.timer = this.runtime.clock.after(this.delayMs(), () => {
      this.running = this.run();
    });
  }

  private delayMs(): number {
    const { scrubIntervalMs } = this.tuning;
    if (this.requested) return 0;
    if (this.hastened || this.progress.next) return GRACE_MS;
    // The wall clock may have been set back since.
    const ageMs = Math.max(0, this.runtime.clock.now() - this.progress.startedAtMs);
    return Math.max(GRACE_MS, scrubIntervalMs - ageMs);
  }

  private async run(): Promise<void> {
    const { requested } = this;
    if (requested || this.hastened || !this.progress.next) {
      this.progress = { startedAtMs: this.runtime.clock.now(), next: START };
    }
    this.requested = undefined;
    this.hastened = false;
    try {
      const report = await this.finishPass();
      requested?.resolve(report);
    } catch (err) {
      requested?.reject(err);
      if (!this.stopped) this.skipFailedLog(err);
    }
    this.running = undefined;
    this.schedule();
  }

  /** The index could not be read. Trying the same place again would keep the scrub from all the later logs. */
  private skipFailedLog(err: unknown): void {
    this.runtime.logger.error({ err }, 'a scrub failed part of the way');
    const { startedAtMs, next } = this.progress;
    if (next) this.progress = { startedAtMs, next: { logId: next.logId + 1, offset: 0 } };
  }

  private async finishPass(): Promise<ScrubReport> {
    const { clock, logger } = this.runtime;
    const { startedAtMs, next: from = START } = this.progress;
    const pass = new ScrubPass(this.storage);
    let savedAtMs = Number.NEGATIVE_INFINITY;
    for await (const { costBytes, next } of pass.steps(from)) {
      this.progress = { startedAtMs, next };
      await this.pause((1000 * costBytes) / this.tuning.scrubBytesPerSecond);
      if (this.stopped || clock.monotonic() - savedAtMs >= SAVE_INTERVAL_MS) {
        await this.save();
        savedAtMs = clock.monotonic();
      }
      if (this.stopped) throw stopping();
    }
    this.progress = { startedAtMs };
    await this.save();
    const { entries, bytes, damagedLedgerIds } = pass.report;
    logger.info({ entries, bytes, damagedLedgers: damagedLedgerIds.length }, 'finished a scrub');
    return pass.report;
  }

  private pause(delayMs: number): Promise<void> {
    if (this.stopped) return Promise.resolve();
    return new Promise((resolve) => {
      this.endPause = resolve;
      this.timer = this.runtime.clock.after(delayMs, resolve);
    });
  }

  private save(): Promise<void> {
    return this.storage.commit([putScrubProgress(this.progress)]);
  }
}

function stopping(): BookieError {
  return new BookieError('UNAVAILABLE', 'the bookie is stopping');
}
