import { type Logger, MiB } from '@varve/runtime';
import type { IndexStore } from '../index-store/index-store.ts';
import { keysUnder } from '../index-store/keys.ts';
import type { BookieTuning } from '../tuning.ts';
import { entryWithin, extentsOf } from './entry-log-reader.ts';
import type { EntryRange, LedgerEntries, StoredEntry } from './entry-range.ts';
import type { EntryStore } from './entry-store.ts';
import type { Location } from './index-page.ts';
import type { LedgerStates } from './ledger-states.ts';
import { decodeManifest, type Manifest } from './manifest.ts';

// A flush may have to wait for one step, so steps are kept short.
const LARGEST_STEP_BYTES = 4 * MiB;
const STEP_RANGES = 4096;
const MANIFESTS_PER_FETCH = 64;

/** What is known so far about the log being emptied. */
interface Evacuation {
  readonly logId: number;
  /** The size of all the entries, live or dead, whose manifests have been dealt with. */
  examinedBytes: number;
  /** An entry could not be read, or the index has lost track of entries that may be here. */
  leftBehind: boolean;
}

/**
 * Gives back the space of dead entries, one sparse log at a time: copies what is live to the current log,
 * points the index there, and removes the old log once nothing points into it.
 */
export class Compactor {
  /** Logs that could not be emptied. They wait until more of the bookie's entries have died. */
  private readonly stuck = new Set<number>();
  private readonly stepBytes: number;
  private working: Promise<void> | undefined;
  private woken = false;
  private stopped = true;

  constructor(
    private readonly logger: Logger,
    private readonly store: IndexStore,
    private readonly entries: EntryStore,
    private readonly states: LedgerStates,
    private readonly tuning: BookieTuning,
  ) {
    this.stepBytes = Math.min(LARGEST_STEP_BYTES, tuning.writeCacheBytes / 2);
  }

  start(): void {
    this.stopped = false;
    this.wake();
  }

  /** To be called whenever entries have died. */
  wake(): void {
    if (this.stopped) return;
    this.woken = true;
    this.working ??= this.work();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.working;
  }

  private async work(): Promise<void> {
    try {
      while (this.woken && !this.stopped) {
        this.woken = false;
        this.stuck.clear();
        for (let logId = await this.pickLog(); logId !== undefined; logId = await this.pickLog()) {
          await this.compact(logId);
        }
      }
    } catch (err) {
      this.logger.error({ err }, 'compaction failed');
    }
    this.working = undefined;
  }

  /** Seals and returns the sparsest log that is worth compacting, be it the current one. */
  private pickLog(): Promise<number | undefined> {
    return this.entries.exclusively(async () => {
      let sparsest: { logId: number; liveShare: number } | undefined;
      for (const [logId, { liveBytes, storedBytes }] of this.entries.catalog.usage) {
        const liveShare = liveBytes === 0 ? 0 : liveBytes / storedBytes;
        const worthwhile = liveShare === 0 || liveShare < this.tuning.compactionThreshold;
        if (!worthwhile || this.stuck.has(logId)) continue;
        if (!sparsest || liveShare < sparsest.liveShare) sparsest = { logId, liveShare };
      }
      if (!sparsest || this.stopped) return undefined;
      await this.entries.sealLog(sparsest.logId);
      return sparsest.logId;
    });
  }

  private async compact(logId: number): Promise<void> {
    const evacuation: Evacuation = { logId, examinedBytes: 0, leftBehind: false };
    for await (const manifests of this.steps(logId)) {
      if (this.stopped) return;
      await this.entries.exclusively(() => this.moveLiveEntries(evacuation, manifests));
    }
    if (this.isEmptied(evacuation)) {
      await this.entries.exclusively(() => this.entries.removeLog(logId));
    } else {
      this.stuck.add(logId);
      this.logger.warn({ logId }, 'keeping a sparse entry log, which damage prevents from being emptied');
    }
  }

  /** Either proof will do, since a damaged index page spoils the count, and a damaged manifest the search. */
  private isEmptied({ logId, examinedBytes, leftBehind }: Evacuation): boolean {
    const usage = this.entries.catalog.usage.get(logId);
    return usage?.liveBytes === 0 || (!leftBehind && examinedBytes === usage?.storedBytes);
  }

  /** The log's intact manifests, in order, as many at a time as make a step. */
  private async *steps(logId: number): AsyncGenerator<Manifest[]> {
    let step: Manifest[] = [];
    let bytes = 0;
    let ranges = 0;
    for await (const records of this.store.scan(keysUnder('manifest', logId), MANIFESTS_PER_FETCH)) {
      for (const record of records) {
        const manifest = decodeManifest(logId, record);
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

  private async moveLiveEntries(evacuation: Evacuation, manifests: readonly Manifest[]): Promise<void> {
    const startOffset = manifests[0]?.startOffset ?? 0;
    const endOffset = manifests.at(-1)?.endOffset ?? 0;
    const isInStep = ({ logId, offset }: Location): boolean =>
      logId === evacuation.logId && startOffset <= offset && offset < endOffset;

    const ledgers: LedgerEntries[] = [];
    for (const range of rangesByLedger(manifests)) {
      if (this.states.isCollected(range.ledgerId)) continue;
      const live: Location[] = [];
      for await (const page of this.entries.index.pages(range)) {
        if (!page.complete) evacuation.leftBehind = true;
        for (const location of page.locations) if (isInStep(location)) live.push(location);
      }
      const entries = await this.readAsTheyAre(live);
      if (entries.length < live.length) evacuation.leftBehind = true;
      if (entries.length > 0) ledgers.push({ ledgerId: range.ledgerId, entries, lastConfirmed: -1 });
    }
    if (ledgers.length > 0) await this.entries.write(ledgers, []);
    for (const manifest of manifests) evacuation.examinedBytes += manifest.entryBytes;
  }

  /** An entry that fails its checksum moves like any other, and is still reported as damaged afterwards. */
  private async readAsTheyAre(locations: readonly Location[]): Promise<StoredEntry[]> {
    const entries: StoredEntry[] = [];
    for (const extent of extentsOf(locations)) {
      try {
        const bytes = await this.entries.reader.read(extent);
        for (const location of extent.locations) {
          const entry = entryWithin(extent, bytes, location);
          // A copy, so that a small entry does not keep a whole chunk of the read cache alive.
          if (entry.length === location.bytes)
            entries.push({ entryId: location.entryId, entry: Buffer.from(entry) });
        }
      } catch (err) {
        this.logger.warn({ err, logId: extent.logId }, 'could not read entries to compact them');
      }
    }
    return entries;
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
