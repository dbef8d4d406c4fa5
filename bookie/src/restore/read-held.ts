import { hasCode } from '@varve/runtime';
import type { Bookies } from '../ledger/bookies.ts';
import { poll } from '../ledger/poll.ts';
import { readCopy, requestForEntry, type VerifiedEntry } from '../ledger/replica-read.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import type { Copies } from './copies.ts';

/** Every copy is damaged. A bookie lists an entry as held until some read has shown that. */
export class RottenEntry extends Error {
  constructor(readonly entryId: number) {
    super(`every copy of entry ${entryId} is damaged`);
  }
}

/** Nothing if no bookie lists the entry. */
export async function readHeld(
  bookies: Bookies,
  ledgerId: number,
  copies: Copies,
  entryId: number,
): Promise<VerifiedEntry | undefined> {
  const holders = copies.holdersOf(entryId);
  if (holders.length === 0) return undefined;
  const request = requestForEntry(ledgerId, entryId);
  let damagedCopies = 0;
  const ask = (bookie: BookieId): Promise<readonly VerifiedEntry[]> =>
    readCopy(bookies, bookie, request).catch((error: unknown) => {
      if (hasCode(error, 'DAMAGED')) damagedCopies++;
      throw error;
    });
  try {
    const goal = `read entry ${entryId} of ledger ${ledgerId}`;
    return await poll({ goal, bookies: holders, ask, decide: (answers) => [...answers.values()][0]?.[0] });
  } catch (error) {
    throw damagedCopies === holders.length ? new RottenEntry(entryId) : error;
  }
}
