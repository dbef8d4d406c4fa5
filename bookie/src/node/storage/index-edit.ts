import type { KeyValueChange } from '@varve/runtime';
import type { IndexPage, Location } from './index-page.ts';

export interface LedgerSummary {
  readonly highestEntryId: number;
  readonly lastConfirmed: number;
}

/** What an edit writes for one ledger, of the things that are cached. A drop writes neither. */
interface LedgerWrites {
  readonly summary?: LedgerSummary;
  readonly lastPage?: IndexPage;
}

/** Changes to the index that are to be committed together. It may touch each ledger once. */
export class IndexEdit {
  readonly changes: KeyValueChange[] = [];
  /** By id, those that it touches. */
  readonly ledgers = new Map<number, LedgerWrites>();
  /** Copies that the index will no longer point to. */
  readonly displaced: Location[] = [];
  /** It replaces or drops a lost page, whose copies `displaced` cannot list, so their logs count them as live. */
  spoilsCounts = false;

  touch(ledgerId: number, writes: LedgerWrites = {}): void {
    this.ledgers.set(ledgerId, { ...this.ledgers.get(ledgerId), ...writes });
  }
}
