import { MiB, within } from '@varve/runtime';
import { payloadOf } from '../ledger-entry.ts';
import { MAX_READ_BYTES } from '../wire/messages.ts';
import { askForMark } from './ask-for-mark.ts';
import { EntryFetcher } from './entry-fetcher.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import type { LedgerEnd } from './ledger-record.ts';
import { LedgerTail } from './ledger-tail.ts';
import type { LedgerView } from './ledger-view.ts';
import type { VerifiedEntry } from './replica-read.ts';

/** How long a failed read waits for an absent metadata store, to learn whether the entries have moved. */
const RELOAD_PATIENCE_MS = 2000;
const FOLLOW_WAIT_MS = 60_000;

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
  readonly ledgerId: number;
  private readonly fetcher: EntryFetcher;
  private tail: LedgerTail | undefined;

  constructor(
    private readonly context: LedgerContext,
    private readonly view: LedgerView,
  ) {
    this.ledgerId = view.ledgerId;
    this.fetcher = new EntryFetcher(context, view.ledgerId);
  }

  /** Where the ledger ends, once it is known to be closed. */
  get end(): LedgerEnd | undefined {
    return this.view.end;
  }

  /** The last entry known to be readable, or -1. `refresh` and `waitPast` advance it. */
  get lastConfirmed(): number {
    return this.view.lastConfirmed;
  }

  /** Asks how far an open ledger has come, and whether it has been closed. Resolves to `lastConfirmed`. */
  async refresh(): Promise<number> {
    const { view } = this;
    while (!view.end) {
      const asked = view.ledger;
      const [heard] = await Promise.allSettled([askForMark(this.context, this.ledgerId, asked)]);
      // Read after the mark, the record lists every fragment that the mark covers.
      await view.reload();
      if (heard.status === 'fulfilled') view.confirm(heard.value);
      if (view.end || view.ledger.fragments.length > asked.fragments.length) continue;
      if (heard.status === 'rejected') throw heard.reason;
      break;
    }
    return this.lastConfirmed;
  }

  /**
   * Resolves to `lastConfirmed` once that is past `entryId`, the ledger is closed, the time is up, or `signal`
   * aborts. It outlasts dead bookies and an absent metadata store, and rejects if the ledger is deleted.
   */
  async waitPast(entryId: number, timeoutMs: number, signal?: AbortSignal): Promise<number> {
    if (!isWhole(entryId + 1) || !(timeoutMs >= 0)) {
      const given = `past entry ${entryId} for ${timeoutMs} ms`;
      throw new LedgerError('INVALID_ARGUMENT', `cannot wait ${given}: use an id from -1 and a time from 0`);
    }
    if (this.end || this.lastConfirmed > entryId || signal?.aborted) return this.lastConfirmed;
    this.tail ??= new LedgerTail(this.context, this.view);
    await this.tail.waitPast(entryId, timeoutMs, signal);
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
    const entries = await this.fetch(firstEntryId, last, Math.min(maxBytes, MAX_READ_BYTES));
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

  /** Every entry from `firstEntryId`, as each is confirmed, until the ledger's end or until `signal` aborts. */
  async *follow(firstEntryId = 0, signal?: AbortSignal): AsyncGenerator<LedgerEntry> {
    for (let next = firstEntryId; !signal?.aborted; ) {
      const run = await this.read(next);
      for (const entry of run) {
        if (signal?.aborted) return;
        yield entry;
      }
      next += run.length;
      if (this.end && next > this.end.lastEntryId) return;
      await this.waitPast(next - 1, FOLLOW_WAIT_MS, signal);
    }
  }

  /** Any copy of a confirmed entry is good, so a stale record can only make a read fail, never make it wrong. */
  private async fetch(first: number, last: number, maxBytes: number): Promise<VerifiedEntry[]> {
    for (;;) {
      const { ledger } = this.view;
      try {
        return await this.fetcher.fetch(ledger, first, last, maxBytes);
      } catch (error) {
        await within(this.context.runtime.clock, RELOAD_PATIENCE_MS, this.catchUp());
        if (this.view.ledger === ledger) throw error;
      }
    }
  }

  /** A new record may name a bookie whose listing has not been heard yet. */
  private async catchUp(): Promise<void> {
    const { ledger } = this.view;
    await this.view.reload();
    if (this.view.ledger !== ledger) await this.context.bookies.running({ fresh: true });
  }
}

function isWhole(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}
