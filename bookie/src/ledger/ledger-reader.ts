import { MiB } from '@varve/runtime';
import { payloadOf } from '../ledger-entry.ts';
import { MAX_READ_BYTES } from '../wire/messages.ts';
import { EntryFetcher } from './entry-fetcher.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import { type LedgerEnd, type LedgerRecord, loadLedger } from './ledger-record.ts';
import { poll } from './poll.ts';
import { lastFragment, stripesOf } from './striping.ts';

export interface LedgerEntry {
  readonly entryId: number;
  readonly payload: Buffer;
}

export interface ReadOptions {
  /** Defaults to the last confirmed entry. */
  readonly lastEntryId?: number;
  /** Defaults to 1 MiB. One entry is returned whatever its size. */
  readonly maxBytes?: number;
}

/** Reads a ledger without disturbing its writer. It sees nothing past the last confirmed entry (L7). */
export class LedgerReader {
  private readonly fetcher: EntryFetcher;
  private heardConfirmed = -1;

  /** @param writer in this process, if any, whose confirmations are then seen at once */
  constructor(
    private readonly context: LedgerContext,
    readonly ledgerId: number,
    private ledger: LedgerRecord,
    private readonly writer?: { readonly lastConfirmed: number },
  ) {
    this.fetcher = new EntryFetcher(context, ledgerId);
  }

  /** Where the ledger ends, once it is known to be closed. */
  get end(): LedgerEnd | undefined {
    return this.ledger.state === 'closed' ? this.ledger.end : undefined;
  }

  /** The last entry known to be readable, or -1. `refresh` advances it. */
  get lastConfirmed(): number {
    return this.end?.lastEntryId ?? Math.max(this.heardConfirmed, this.writer?.lastConfirmed ?? -1);
  }

  /** Asks how far an open ledger has come, and whether it has been closed. Resolves to `lastConfirmed`. */
  async refresh(): Promise<number> {
    if (this.end) return this.lastConfirmed;
    const [heard] = await Promise.allSettled([this.askBookies()]);
    // Read after the mark, the record lists every fragment that the mark covers.
    const latest = await loadLedger(this.context.records, this.ledgerId);
    if (!this.end) this.ledger = latest.value;
    if (heard.status === 'fulfilled') this.heardConfirmed = Math.max(this.heardConfirmed, heard.value);
    else if (!this.end) throw heard.reason;
    return this.lastConfirmed;
  }

  /** Consecutive entries from `firstEntryId`. It is empty only when that entry is past the range. */
  async read(firstEntryId: number, options: ReadOptions = {}): Promise<LedgerEntry[]> {
    const { lastEntryId = this.lastConfirmed, maxBytes = MiB } = options;
    // A range that ends at -1 is empty, like a ledger that does.
    if (!isWhole(firstEntryId) || !isWhole(maxBytes) || !(isWhole(lastEntryId) || lastEntryId === -1)) {
      const given = `entries ${firstEntryId} to ${lastEntryId} within ${maxBytes} bytes`;
      throw new LedgerError('INVALID_ARGUMENT', `cannot read ${given}: use whole numbers from 0`);
    }
    const last = Math.min(lastEntryId, this.lastConfirmed);
    if (firstEntryId > last) return [];
    const entries = await this.fetcher.fetch(
      this.ledger,
      firstEntryId,
      last,
      Math.min(maxBytes, MAX_READ_BYTES),
    );
    return entries.map(({ entryId, bytes }) => ({ entryId, payload: payloadOf(bytes) }));
  }

  /** Every entry from `firstEntryId` through `lastConfirmed`. */
  async *entries(firstEntryId = 0): AsyncGenerator<LedgerEntry> {
    let next = firstEntryId;
    do {
      const run = await this.read(next);
      yield* run;
      next += run.length;
    } while (next <= this.lastConfirmed);
  }

  private askBookies(): Promise<number> {
    const { ensemble } = lastFragment(this.ledger);
    const { write, ack } = this.ledger.quorums;
    return poll({
      goal: `learn the last confirmed entry of ledger ${this.ledgerId}`,
      bookies: ensemble,
      ask: ({ name, incarnation }): Promise<number> =>
        this.context.bookies
          .service(name)
          .lastConfirmed({ incarnation, ledgerId: this.ledgerId, fence: false }),
      // Any answer is safe. One from each possible ack quorum is also up to date, so stop waiting there.
      decide: (marks, stillWaiting) => {
        const silent = stripesOf(ensemble, write).map((set) => set.filter((bookie) => !marks.has(bookie)));
        const enough = silent.every((set) => set.length < ack) || (stillWaiting === 0 && marks.size > 0);
        return enough ? Math.max(...marks.values()) : undefined;
      },
    });
  }
}

function isWhole(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}
