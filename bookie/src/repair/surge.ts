import type { Shift } from './shift.ts';

const WINDOW_MS = 2000;
/** So many new requests in one window are a surge. */
export const SURGE_REQUESTS = 20;
export const LONGEST_HOLD_MS = 60_000;

/**
 * A broker that takes over many topics asks for a check of each ledger that it recovers, while clients wait for the
 * rest. Repair would slow those recoveries, so it lets such a surge pass first.
 */
export class Surge {
  private inWindow = 0;
  /** How long the surge has lasted, if there is one. */
  private lastedMs: number | undefined;
  private isCounting = false;

  /** @param released is called whenever a hold may have ended */
  constructor(
    private readonly shift: Pick<Shift, 'after'>,
    private readonly released: () => void,
  ) {}

  get isHolding(): boolean {
    return this.lastedMs !== undefined && this.lastedMs < LONGEST_HOLD_MS;
  }

  count(requests: number): void {
    this.inWindow += requests;
    if (this.inWindow >= SURGE_REQUESTS) this.lastedMs ??= 0;
    if (this.inWindow > 0 && !this.isCounting) this.openWindow();
  }

  private openWindow(): void {
    this.isCounting = true;
    this.shift.after(WINDOW_MS, () => {
      const goesOn = this.inWindow >= SURGE_REQUESTS;
      this.lastedMs = goesOn ? (this.lastedMs ?? 0) + WINDOW_MS : undefined;
      this.inWindow = 0;
      this.isCounting = false;
      if (goesOn) this.openWindow();
      this.released();
    });
  }
}
