import type { Records } from '@varve/metadata';
import { requestRepair } from '../registry/repair-requests.ts';
import { Chore } from './chore.ts';
import type { Shift } from './shift.ts';

/** Past this, damage waits for the audit or the next scrub to come across it. */
const MAX_UNREPORTED = 100_000;

/** Turns the damage that a bookie finds into repair requests, one at a time, and outlasts a metadata outage. */
export class DamageReports {
  private readonly waiting = new Set<number>();
  private readonly chore: Chore;
  private inFlight = 0;

  constructor(
    private readonly records: Records,
    shift: Shift,
    retryMs: number,
  ) {
    this.chore = new Chore(shift, 'report damage', retryMs, () => this.reportAll());
  }

  get unreported(): number {
    return this.waiting.size + this.inFlight;
  }

  add(ledgerId: number): void {
    if (this.waiting.size < MAX_UNREPORTED) this.waiting.add(ledgerId);
    this.chore.wake();
  }

  private async reportAll(): Promise<undefined> {
    for (const ledgerId of this.waiting) {
      this.waiting.delete(ledgerId);
      this.inFlight = 1;
      try {
        await requestRepair(this.records, ledgerId, 'a bookie found a damaged entry');
      } catch (error) {
        this.waiting.add(ledgerId);
        throw error;
      } finally {
        this.inFlight = 0;
      }
    }
  }
}
