import type { Logger } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import { checkCopies, isMisflagged } from './entry-check.ts';
import type { EntryStore } from './entry-store.ts';
import { isStandIn, type Location } from './index-page.ts';
import type { LedgerStates } from './ledger-states.ts';

/** Suspicions past this many are dropped. The next read or scrub raises them again. */
const MAX_SUSPICIONS = 1024;
const REMEMBERED_PAGES = 1024;

/**
 * Flags damaged copies in the index, where the flag lasts until the copy is replaced. Whoever suspects one has
 * raced with flushes and compaction, so the copy is looked up and checked again, in turn with those.
 */
export class DamageRecorder {
  private readonly suspicions = new Map<string, { ledgerId: number; entryId: number }>();
  /** Repair reads too, and must not be asked for again by each of its own reads. */
  private readonly reportedPages = new LRUCache<string, true>({ max: REMEMBERED_PAGES });
  private working: Promise<void> | undefined;
  private stopped = false;

  constructor(
    private readonly logger: Logger,
    private readonly entries: EntryStore,
    private readonly states: LedgerStates,
    private readonly damaged: (ledgerId: number) => void,
  ) {}

  /** For a read that failed, and does not wait for the verdict. */
  suspect(ledgerId: number, entryId: number): void {
    if (this.stopped || this.suspicions.size >= MAX_SUSPICIONS) return;
    this.suspicions.set(`${ledgerId}:${entryId}`, { ledgerId, entryId });
    this.working ??= this.work();
  }

  /** Brings the flags of these entries, in rising order, up to date. Resolves to whether it set any. */
  async examine(ledgerId: number, entryIds: readonly number[]): Promise<boolean> {
    await this.entries.volume.waitForRoom(0);
    return this.entries.exclusively(async () => {
      const wanted = new Set(entryIds);
      const range = { ledgerId, firstEntryId: entryIds[0] ?? 0, lastEntryId: entryIds.at(-1) ?? -1 };
      const locations: Location[] = [];
      for await (const page of this.entries.index.pages(range)) {
        locations.push(...page.locations.filter(({ entryId }) => wanted.has(entryId)));
      }
      const changed = (await checkCopies(this.entries.reader, ledgerId, locations)).filter(isMisflagged);
      if (changed.length === 0) return false;
      const flagged = changed.map(({ location, damaged }) => ({ ...location, damaged }));
      await this.entries.flag(ledgerId, flagged);
      return changed.some(({ damaged }) => damaged);
    });
  }

  /** A lookup that raced with a collection may have taken the ledger's removal for damage. */
  report(ledgerId: number): void {
    if (this.states.isCollected(ledgerId)) return;
    this.logger.warn({ ledgerId }, 'a ledger is damaged on this bookie');
    if (!this.stopped) this.damaged(ledgerId);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.working;
  }

  private async work(): Promise<void> {
    for (const [key, { ledgerId, entryId }] of this.suspicions) {
      if (this.stopped) break;
      try {
        const isNews =
          (await this.examine(ledgerId, [entryId])) || (await this.isNewlyLost(ledgerId, entryId));
        if (isNews) this.report(ledgerId);
      } catch (err) {
        this.logger.warn({ err, ledgerId, entryId }, 'could not examine an entry');
      }
      this.suspicions.delete(key);
    }
    this.working = undefined;
  }

  private async isNewlyLost(ledgerId: number, entryId: number): Promise<boolean> {
    for await (const page of this.entries.index.pages({
      ledgerId,
      firstEntryId: entryId,
      lastEntryId: entryId,
    })) {
      const key = `${ledgerId}:${page.lastEntryId}`;
      if (page.complete || this.reportedPages.has(key)) return false;
      this.reportedPages.set(key, true);
      if (isStandIn(page)) this.entries.onCountsSpoilt();
      return true;
    }
    return false;
  }
}
