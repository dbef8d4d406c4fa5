import type { BookieId } from '../registry/bookie-records.ts';

const MAX_INVITATIONS = 10_000;

/** A writer that will ask to be rolled for a new bookie's sake leaves its name here, for the next ledger to take. */
export class Invitations {
  private readonly names: string[] = [];
  /** The incarnation of each bookie that a writer has met as a newcomer. */
  private readonly met = new Map<string, number>();

  meet({ name, incarnation }: BookieId): 'first' | 'again' {
    if (this.met.get(name) === incarnation) return 'again';
    this.met.set(name, incarnation);
    return 'first';
  }

  add(name: string): void {
    if (this.names.length < MAX_INVITATIONS) this.names.push(name);
  }

  take(): string | undefined {
    return this.names.pop();
  }
}
