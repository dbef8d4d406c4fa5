import { hasCode } from '@varve/runtime';
import { askForMark } from '../ledger/ask-for-mark.ts';
import type { LedgerRecord } from '../ledger/ledger-record.ts';
import type { RepairContext } from './repair-context.ts';
import { spanOf } from './span.ts';
import { furthestHeld } from './survey.ts';

export interface Progress {
  /** Every entry up to this one is confirmed. */
  readonly mark: number;
  /** Missing for a closed ledger. */
  readonly writer?: 'live' | 'stalled' | 'unknown';
}

/**
 * A live writer soon moves its mark past whatever its bookies hold now (L7). One that does not has stalled, and
 * what it left beyond the mark may be confirmed and short of copies, which only recovery can tell.
 */
export async function progressOf(
  context: RepairContext,
  ledgerId: number,
  ledger: LedgerRecord,
): Promise<Progress> {
  if (ledger.state === 'closed') return { mark: ledger.end.lastEntryId };
  try {
    let mark = await askForMark(context, ledgerId, ledger);
    const furthest = await furthestHeld(context, spanOf(ledgerId, ledger, ledger.fragments.length - 1, mark));
    if (furthest > mark) {
      await context.shift.sleep(context.tuning.retryMs);
      mark = await askForMark(context, ledgerId, ledger);
    }
    return { mark, writer: mark < furthest || ledger.state === 'recovering' ? 'stalled' : 'live' };
  } catch (error) {
    if (hasCode(error, 'BOOKIES_UNAVAILABLE')) return { mark: -1, writer: 'unknown' };
    throw error;
  }
}
