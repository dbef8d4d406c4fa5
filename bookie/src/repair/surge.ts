import type { Shift } from './shift.ts';

const WINDOW_MS = 2000;
/** So many new requests in one window are a surge. */
export const SURGE_REQUESTS = 20;
export const LONGEST_HOLD_MS = 60_000;
/** Surges with less time between them count as one, or together they could hold repair back for ever. */
export const CALM_MS = 10_000;

/**
 * A broker that takes over many topics asks for a check of each ledger that it recovers, while clients wait for the
 * rest. Repair would slow those recoveries, so it lets such a surge pass first.
 */
export class Surge {
  private inWindow = 0;
  private isSurging = false;
  /** Since the last calm. */
  private heldMs = 0;
  private quietMs = 0;
  private isCounting = false;

  /** @param released is called whenever a hold may have ended */
  constructor(
    private readonly shift: Pick<Shift, 'after'>,
    private readonly released: () => void,
  ) {}

  get isHolding(): boolean {
    return this.isSurging && this.heldMs < LONGEST_HOLD_MS;
  }

  count(requests: number): void {
    this.inWindow += requests;
    if (this.inWindow >= SURGE_REQUESTS) this.isSurging = true;
    if (this.inWindow > 0 && !this.isCounting) this.openWindow();
  }

  /** Holds nothing back until after the next calm. */
  waive(): void {
    this.heldMs = LONGEST_HOLD_MS;
    this.quietMs = 0;
    if (!this.isCounting) this.openWindow();
  }

  private openWindow(): void {
    this.isCounting = true;
    this.shift.after(WINDOW_MS, () => {
      if (this.isSurging) this.heldMs += WINDOW_MS;
      this.isSurging = this.inWindow >= SURGE_REQUESTS;
      this.quietMs = this.isSurging ? 0 : this.quietMs + WINDOW_MS;
      if (this.quietMs >= CALM_MS) this.heldMs = 0;
      this.inWindow = 0;
      this.isCounting = false;
      if (this.heldMs > 0) this.openWindow();
      this.released();
    });
  }
}
