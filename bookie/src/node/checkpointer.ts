import type { Clock, Timer } from '@varve/runtime';
import { putCheckpoint } from './index-store/checkpoint-record.ts';
import type { JournalConsumer } from './journal/journal.ts';
import { type JournalPosition, type JournalRun, START_OF_RUN } from './journal/journal-files.ts';
import type { JournalRecord } from './journal/journal-record.ts';
import type { LedgerStorage } from './storage/ledger-storage.ts';

export interface CheckpointerOptions {
  readonly runNumber: number;
  readonly run: JournalRun;
  readonly intervalMs: number;
  /** Called after each checkpoint, before the files of earlier generations can be reused. */
  readonly covered: (generation: number) => Promise<void>;
  /** Called when a checkpoint has left nothing more to do. */
  readonly idle: () => void;
}

/** Feeds the journal's records to storage, decides when to flush them, and holds the journal back meanwhile. */
export class Checkpointer implements JournalConsumer {
  /** Storage has been given everything before this. */
  private applied = START_OF_RUN;
  /** The entry logs, the index and the checkpoint are durable up to this (D6). */
  private covered = START_OF_RUN;
  private running: Promise<void> | undefined;
  private timer: Timer | undefined;
  private closed = false;

  constructor(
    private readonly clock: Clock,
    private readonly storage: LedgerStorage,
    private readonly options: CheckpointerOptions,
  ) {}

  async makeRoom(generation: number): Promise<void> {
    while (this.storage.isFull || generation >= this.covered.generation + this.options.run.fileCount) {
      await this.checkpoint();
    }
  }

  accept(records: readonly JournalRecord[], end: JournalPosition): void {
    this.storage.apply(records);
    this.applied = end;
    if (!this.running) this.schedule();
  }

  /** Flushes everything and records a clean stop. The journal must have taken its last record. */
  async close(): Promise<void> {
    this.closed = true;
    this.cancelTimer();
    await this.running;
    await this.storage.flush([putCheckpoint({ runNumber: this.options.runNumber })]);
  }

  private schedule(): void {
    if (this.closed) return;
    const filesInUse = this.applied.generation - this.covered.generation;
    if (this.storage.isFull || filesInUse >= this.options.run.fileCount / 2) this.startCheckpoint();
    else this.timer ??= this.clock.after(this.options.intervalMs, () => this.startCheckpoint());
  }

  private startCheckpoint(): void {
    // A failure has halted the process already.
    this.checkpoint().catch(() => undefined);
  }

  /** Starts a checkpoint, or joins the one that is running. */
  private checkpoint(): Promise<void> {
    this.cancelTimer();
    this.running ??= this.flushApplied();
    return this.running;
  }

  private async flushApplied(): Promise<void> {
    const { runNumber, run, covered, idle } = this.options;
    const position = this.applied;
    await this.storage.flush([putCheckpoint({ runNumber, journal: { run, position } })]);
    await covered(position.generation);
    this.covered = position;
    this.running = undefined;
    if (this.applied === position) idle();
    else this.schedule();
  }

  private cancelTimer(): void {
    this.timer?.cancel();
    this.timer = undefined;
  }
}
