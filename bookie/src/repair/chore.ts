import type { Timer } from '@varve/runtime';
import type { Shift } from './shift.ts';

/** Resolves to the wait before its next run, or to nothing if it has only to run when woken. */
export type Round = () => Promise<number | undefined>;

/** Work that runs one round at a time. A wake during a round brings another, and so does a failure. */
export class Chore {
  private isRunning = false;
  private isWanted = false;
  private alarm: Timer | undefined;

  /** @param goal finishes the sentence "Could not ..." */
  constructor(
    private readonly shift: Shift,
    private readonly goal: string,
    private readonly retryMs: number,
    private readonly round: Round,
  ) {}

  readonly wake = (): void => {
    this.isWanted = true;
    if (!this.isRunning) void this.run();
  };

  private async run(): Promise<void> {
    this.isRunning = true;
    this.alarm?.cancel();
    let delayMs: number | undefined;
    while (this.isWanted && !this.shift.isOver) {
      this.isWanted = false;
      try {
        delayMs = await this.round();
      } catch (error) {
        this.shift.report(error, this.goal);
        delayMs = this.retryMs;
      }
    }
    this.isRunning = false;
    if (delayMs !== undefined) this.alarm = this.shift.after(delayMs, this.wake);
  }
}
