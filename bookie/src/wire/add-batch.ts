import { deferred, KiB } from '@varve/runtime';
import type { AddRequest } from '../bookie-service.ts';
import { ledgerIdOf } from '../ledger-entry.ts';
import type { Request } from './messages.ts';

/** Past this, what a call costs is small beside what its bytes do. */
const MAX_BATCH_BYTES = 64 * KiB;

/**
 * Adds to one ledger that are made together, and go as one call. They share its outcome, which is safe since
 * an error never says that an entry is absent (L4), and adding one again is harmless.
 */
export class AddBatch {
  readonly stored = deferred();
  private readonly entries: Buffer[];
  private readonly ledgerId: number;
  private bytes: number;

  constructor(private readonly first: AddRequest) {
    this.entries = [first.entry];
    this.ledgerId = ledgerIdOf(first.entry);
    this.bytes = first.entry.length;
  }

  get request(): Request {
    const { incarnation, recovery } = this.first;
    return { kind: 'add', incarnation, recovery, entries: this.entries };
  }

  tryAdd({ incarnation, recovery, entry }: AddRequest): boolean {
    const isAlike = incarnation === this.first.incarnation && recovery === this.first.recovery;
    if (!isAlike || this.bytes + entry.length > MAX_BATCH_BYTES || ledgerIdOf(entry) !== this.ledgerId)
      return false;
    this.entries.push(entry);
    this.bytes += entry.length;
    return true;
  }
}
