const MAX_INVITATIONS = 10_000;

/** A writer that asks to be rolled for a new bookie's sake leaves its name here, for the next ledger to take. */
export class Invitations {
  private readonly names: string[] = [];

  add(name: string): void {
    if (this.names.length < MAX_INVITATIONS) this.names.push(name);
  }

  take(): string | undefined {
    return this.names.pop();
  }
}
