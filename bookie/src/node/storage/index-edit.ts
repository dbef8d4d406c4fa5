import type { KeyValueChange } from '@varve/runtime';
import type { IndexPage, Location } from './index-page.ts';

export interface LedgerSummary {
  readonly highestEntryId: number;
  readonly lastConfirmed: number;
}

/** Changes to the index that are to be committed together. It may touch each ledger once. */
export class IndexEdit {
  readonly changes: KeyValueChange[] = [];
  readonly ledgerIds: number[] = [];
  /** By ledger: the summaries that it writes. */
  readonly summaries = new Map<number, LedgerSummary>();
  /** By ledger: the last page that it writes. */
  readonly lastPages = new Map<number, IndexPage>();
  /** Copies that the index will no longer point to. */
  readonly displaced: Location[] = [];
  /** It replaces or drops a lost page, whose copies `displaced` cannot list, so their logs count them as live. */
  spoilsCounts = false;
}
