import type { KeyValueChange } from '@varve/runtime';
import type { Location } from './index-page.ts';

/** Changes to the index that are to be committed together. It may touch each ledger once. */
export class IndexEdit {
  readonly changes: KeyValueChange[] = [];
  readonly ledgerIds: number[] = [];
  /** Copies that the index will no longer point to. */
  readonly displaced: Location[] = [];
  /** It replaces or drops a lost page, whose copies `displaced` cannot list, so their logs count them as live. */
  spoilsCounts = false;
}
