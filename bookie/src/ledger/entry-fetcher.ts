import { toError } from '@varve/runtime';
import type { Bookies } from './bookie-directory.ts';
import type { LedgerRecord } from './ledger-record.ts';
import { unavailable } from './poll.ts';
import { readReplica, type VerifiedEntry } from './replica-read.ts';
import { writeSetOf } from './striping.ts';

/** Gathers runs of confirmed entries from whichever replicas have them. */
export class EntryFetcher {
  /** Bookies whose last read failed are asked last, so that a dead one costs one timeout and not many. */
  private readonly failing = new Set<string>();

  constructor(
    private readonly bookies: Bookies,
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

  private async fetchFromAny(
    ledger: LedgerRecord,
    firstEntryId: number,
    lastEntryId: number,
    maxBytes: number,
  ): Promise<readonly VerifiedEntry[]> {
    const request = { ledgerId: this.ledgerId, firstEntryId, lastEntryId, maxBytes, fence: false };
    const replicas = writeSetOf(ledger, firstEntryId).toSorted(
      (a, b) => Number(this.failing.has(a.name)) - Number(this.failing.has(b.name)),
    );
    const failures: string[] = [];
    for (const bookie of replicas) {
      try {
        const read = await readReplica(this.bookies, bookie, request);
        this.failing.delete(bookie.name);
        if (typeof read !== 'string') return read;
        failures.push(`bookie ${bookie.name} has no copy`);
      } catch (error) {
        this.failing.add(bookie.name);
        failures.push(toError(error).message);
      }
    }
    throw unavailable(`read entry ${firstEntryId} of ledger ${this.ledgerId}`, failures);
  }
}
