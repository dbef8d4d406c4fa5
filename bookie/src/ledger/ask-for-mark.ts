import { deferred } from '@varve/runtime';
import type { BookieId } from '../registry/bookie-records.ts';
import { PATIENCE_MS } from './entry-fetcher.ts';
import type { LedgerContext } from './ledger-context.ts';
import type { LedgerRecord } from './ledger-record.ts';
import { poll } from './poll.ts';
import { lastFragment, stripesOf } from './striping.ts';

/**
 * The last confirmed entry, as the last ensemble knows it. Any answer is safe. One from each possible ack quorum
 * is also up to date, so that much is waited for, but not from a bookie that is failing or overdue (C6).
 */
export async function askForMark(
  { runtime, bookies }: LedgerContext,
  ledgerId: number,
  ledger: LedgerRecord,
): Promise<number> {
  const { ensemble } = lastFragment(ledger);
  const { write, ack } = ledger.quorums;
  const overdue = deferred();
  const unanswered = new Set(ensemble);
  const patience = runtime.clock.after(PATIENCE_MS, () => {
    for (const bookie of unanswered) bookies.health.failed(bookie);
    overdue.resolve();
  });
  const ask = (bookie: BookieId): Promise<number> =>
    bookies
      .service(bookie.name)
      .lastConfirmed({ incarnation: bookie.incarnation, ledgerId, fence: false })
      .finally(() => unanswered.delete(bookie));
  const decide = (marks: ReadonlyMap<BookieId, number>): number | undefined => {
    const silent = stripesOf(ensemble, write).map((set) => set.filter((bookie) => !marks.has(bookie)));
    const isHopeless = [...unanswered].every(({ name }) => bookies.health.isFailing(name));
    const enough = silent.every((set) => set.length < ack) || (isHopeless && marks.size > 0);
    return enough ? Math.max(...marks.values()) : undefined;
  };
  const goal = `learn the last confirmed entry of ledger ${ledgerId}`;
  try {
    return await poll({ goal, bookies: ensemble, ask, decide, decideAgainAfter: overdue.promise });
  } finally {
    patience.cancel();
  }
}
