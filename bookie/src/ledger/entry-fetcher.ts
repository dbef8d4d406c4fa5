import { hasCode, toError } from '@varve/runtime';
import type { ReadRequest } from '../bookie-service.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { zoneOf } from './bookies.ts';
import type { LedgerContext } from './ledger-context.ts';
import type { LedgerRecord } from './ledger-record.ts';
import { unavailable } from './poll.ts';
import { readCopy, type VerifiedEntry } from './replica-read.ts';
import { writeSetOf } from './striping.ts';

/** A replica that has not answered by now is not given up on, but the next is asked as well (C6). */
export const PATIENCE_MS = 250;

/** Gathers runs of confirmed entries from whichever replicas have them. */
export class EntryFetcher {
  constructor(
    private readonly context: LedgerContext,
    private readonly ledgerId: number,
  ) {}

  /** Consecutive entries from `first`: at least one, and more while they fit in `maxBytes`. */
  async fetch(ledger: LedgerRecord, first: number, last: number, maxBytes: number): Promise<VerifiedEntry[]> {
    // Each bookie holds only its stripes, so it is asked for its share of the bytes.
    const bytesPerRequest = Math.ceil((maxBytes * ledger.quorums.write) / ledger.quorums.ensemble);
    const gathered = new Map<number, VerifiedEntry>();
    const run: VerifiedEntry[] = [];
    let greatestGathered = first;
    let runBytes = 0;
    for (let entryId = first; entryId <= greatestGathered; ) {
      const entry = gathered.get(entryId);
      if (!entry) {
        const through = entryId === first ? last : greatestGathered;
        for (const found of await this.fetchFromAny(ledger, entryId, through, bytesPerRequest)) {
          gathered.set(found.entryId, found);
          greatestGathered = Math.max(greatestGathered, found.entryId);
        }
        continue;
      }
      runBytes += entry.bytes.length;
      if (runBytes > maxBytes && run.length > 0) break;
      run.push(entry);
      entryId++;
    }
    return run;
  }

  /** Asks one replica after another, and takes the first copy that comes from any of them. */
  private fetchFromAny(
    ledger: LedgerRecord,
    firstEntryId: number,
    lastEntryId: number,
    maxBytes: number,
  ): Promise<readonly VerifiedEntry[]> {
    const request = { ledgerId: this.ledgerId, firstEntryId, lastEntryId, maxBytes, fence: false };
    const unasked = writeSetOf(ledger, firstEntryId).toSorted((a, b) => this.costOf(a) - this.costOf(b));
    const failures: string[] = [];
    return new Promise((resolve, reject) => {
      const askNext = async (): Promise<void> => {
        const bookie = unasked.shift();
        if (!bookie) return;
        try {
          resolve(await this.readFrom(bookie, request, askNext));
          unasked.length = 0;
        } catch (error) {
          failures.push(toError(error).message);
          if (failures.length < ledger.quorums.write) void askNext();
          else reject(unavailable(`read entry ${firstEntryId} of ledger ${this.ledgerId}`, failures));
        }
      };
      void askNext();
    });
  }

  /** This client's own zone comes first, and failing bookies last. */
  private costOf({ name }: BookieId): number {
    const { bookies } = this.context;
    if (bookies.health.isFailing(name)) return 2;
    return bookies.zone === undefined || zoneOf(bookies, name) === bookies.zone ? 0 : 1;
  }

  private async readFrom(
    bookie: BookieId,
    request: Omit<ReadRequest, 'incarnation'>,
    overdue: () => void,
  ): Promise<readonly VerifiedEntry[]> {
    const { health } = this.context.bookies;
    const patience = this.context.runtime.clock.after(PATIENCE_MS, () => {
      health.failed(bookie);
      overdue();
    });
    try {
      return await readCopy(this.context.bookies, bookie, request);
    } catch (error) {
      if (hasCode(error, 'UNAVAILABLE')) health.failed(bookie);
      throw error;
    } finally {
      patience.cancel();
    }
  }
}
