import type { Clock, Random } from '@varve/runtime';

/** Delays are whole steps, which floating point adds exactly, so rounding cannot reorder two messages. */
const STEP_MS = 1 / 16;
const USUAL_STEPS = 32;
const SLOW_STEPS = 800;
const SLOW_SHARE = 0.02;

/** One direction of a connection: messages take a random time, and arrive in order by the receiver's clock. */
export class Lane {
  private lastArrivalMs = 0;
  /** A timer delivers the oldest, since timers overtake each other when the clock changes its rate. */
  private readonly onTheWay: (() => void)[] = [];

  constructor(
    private readonly receiverClock: Clock,
    private readonly random: Random,
  ) {}

  send(arrive: () => void): void {
    const nowMs = this.receiverClock.monotonic();
    const mostSteps = this.random.fraction() < SLOW_SHARE ? SLOW_STEPS : USUAL_STEPS;
    const delayMs = (1 + this.random.below(mostSteps)) * STEP_MS;
    this.lastArrivalMs = Math.max(this.lastArrivalMs, nowMs + delayMs);
    this.onTheWay.push(arrive);
    this.receiverClock.after(this.lastArrivalMs - nowMs, () => this.onTheWay.shift()?.());
  }
}
