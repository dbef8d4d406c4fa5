import { MiB } from '@varve/runtime';
import type { IndexStore } from '../index-store/index-store.ts';
import { keyOf, keysUnder, lastIdOf } from '../index-store/keys.ts';
import type { BookieTuning } from '../tuning.ts';
import { headerIfIntact } from './entry-check.ts';
import { splitWrite } from './entry-log-format.ts';
import type { EntryRange, StoredEntry } from './entry-range.ts';
import type { EntryStore } from './entry-store.ts';
import type { IndexPage, Location } from './index-page.ts';
import type { LedgerStates } from './ledger-states.ts';
import { decodeManifest, fileBytesOf, type Manifest } from './manifest.ts';

// A flush may have to wait for one step, so steps are kept short.
const LARGEST_STEP_BYTES = 4 * MiB;
const STEP_RANGES = 4096;
const MANIFESTS_PER_FETCH = 64;
const LARGEST_REBUILT_WRITE_BYTES = 64 * MiB;

/** Neighbouring writes to one log. */
export type Step = readonly Manifest[];

/** What the index says of one ledger's entries in a step. */
export interface LedgerInStep {
  readonly ledgerId: number;
  readonly live: Location[];
  /** These may have lost track of entries that are in the step. */
  readonly incompletePages: IndexPage[];
}

/** Finds what is live in an entry log, for compaction and the scrub. */
export class LogSurvey {
  private readonly stepBytes: number;

  constructor(
    private readonly store: IndexStore,
    private readonly entries: EntryStore,
    private readonly states: LedgerStates,
    tuning: BookieTuning,
  ) {
    this.stepBytes = Math.min(LARGEST_STEP_BYTES, tuning.writeCacheBytes / 2);
  }

  /** The log's writes, in order, but for any whose manifest is damaged and cannot be rebuilt. */
  async *steps(logId: number, fromOffset = 0): AsyncGenerator<Step> {
    const keys = { from: keyOf('manifest', logId, fromOffset), to: keysUnder('manifest', logId).to };
    let step: Manifest[] = [];
    let bytes = 0;
    let ranges = 0;
    for await (const records of this.store.scan(keys, MANIFESTS_PER_FETCH)) {
      for (const record of records) {
        const manifest =
          decodeManifest(logId, record) ??
          (await this.rebuildManifest(logId, lastIdOf(record.key)).catch(() => undefined));
        if (!manifest) continue;
        step.push(manifest);
        bytes += manifest.entryBytes;
        ranges += manifest.ranges.length;
        if (bytes < this.stepBytes && ranges < STEP_RANGES) continue;
        yield step;
        [step, bytes, ranges] = [[], 0, 0];
      }
    }
    if (step.length > 0) yield step;
  }

  /** In order of ledger id. */
  async *ledgersIn(step: Step): AsyncGenerator<LedgerInStep> {
    const startOffset = step[0]?.startOffset ?? 0;
    const endOffset = step.at(-1)?.endOffset ?? 0;
    const isInStep = ({ logId, offset }: Location): boolean =>
      logId === step[0]?.logId && startOffset <= offset && offset < endOffset;

    for (const range of rangesByLedger(step)) {
      if (this.states.isCollected(range.ledgerId)) continue;
      const ledger: LedgerInStep = { ledgerId: range.ledgerId, live: [], incompletePages: [] };
      for await (const page of this.entries.index.pages(range)) {
        if (!page.complete) ledger.incompletePages.push(page);
        for (const location of page.locations) if (isInStep(location)) ledger.live.push(location);
      }
      // Pages that a collection has taken meanwhile look lost.
      if (!this.states.isCollected(range.ledgerId)) yield ledger;
    }
  }

  /**
   * The intact entries in the step that the ledger's pages have lost track of, which name themselves (D3).
   * Undefined if the log is damaged too, so that some may have been missed.
   */
  async salvage(step: Step, { ledgerId, incompletePages }: LedgerInStep): Promise<StoredEntry[] | undefined> {
    const listed = new Set(incompletePages.flatMap((page) => page.locations.map(({ entryId }) => entryId)));
    const isLost = (id: number): boolean =>
      !listed.has(id) && incompletePages.some((page) => page.firstEntryId <= id && id <= page.lastEntryId);

    const found = new Map<number, StoredEntry>();
    for (const manifest of step) {
      if (!manifest.ranges.some((range) => range.ledgerId === ledgerId)) continue;
      const { logId, startOffset, endOffset } = manifest;
      const reading = this.entries.reader.readFile(logId, startOffset, fileBytesOf(manifest));
      const bytes = await reading.catch(() => undefined);
      const write = bytes && splitWrite(bytes, startOffset);
      if (write?.endOffset !== endOffset) return undefined;
      for (const entry of write.entries) {
        const header = headerIfIntact(entry);
        if (header?.ledgerId !== ledgerId || !isLost(header.entryId)) continue;
        found.set(header.entryId, { entryId: header.entryId, entry });
      }
    }
    return [...found.values()].sort((a, b) => a.entryId - b.entryId);
  }

  private async rebuildManifest(logId: number, startOffset: number): Promise<Manifest | undefined> {
    const restBytes = (await this.entries.catalog.fileBytesOf(logId)) - startOffset;
    const searchBytes = Math.min(restBytes, LARGEST_REBUILT_WRITE_BYTES);
    const write = splitWrite(
      await this.entries.reader.readFile(logId, startOffset, searchBytes),
      startOffset,
    );
    if (!write) return undefined;
    const ranges: EntryRange[] = [];
    let entryBytes = 0;
    for (const entry of write.entries) {
      const header = headerIfIntact(entry);
      // Left uncounted, so that compaction cannot take the log for searched in full.
      if (!header) continue;
      ranges.push({ ledgerId: header.ledgerId, firstEntryId: header.entryId, lastEntryId: header.entryId });
      entryBytes += entry.length;
    }
    return { logId, startOffset, endOffset: write.endOffset, entryBytes, ranges };
  }
}

/** One range for each ledger, spanning all that the manifests list for it, in order of ledger id. */
function rangesByLedger(manifests: readonly Manifest[]): EntryRange[] {
  const spans = new Map<number, EntryRange>();
  for (const range of manifests.flatMap((manifest) => manifest.ranges)) {
    const span = spans.get(range.ledgerId) ?? range;
    spans.set(range.ledgerId, {
      ledgerId: range.ledgerId,
      firstEntryId: Math.min(span.firstEntryId, range.firstEntryId),
      lastEntryId: Math.max(span.lastEntryId, range.lastEntryId),
    });
  }
  return [...spans.values()].sort((a, b) => a.ledgerId - b.ledgerId);
}
