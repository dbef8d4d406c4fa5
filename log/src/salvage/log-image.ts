import type { Remains } from '@varve/bookie';
import type { FoundLedger, LedgerImage, Stock } from '@varve/bookie/cluster';
import { decodeName, type Image } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import { DISKLESS_PATH } from '../diskless/commit-records.ts';
import type { Span } from '../entry.ts';
import { mergeGaps, outsideGaps, overlapOf } from '../gaps.ts';
import { withSegment } from '../segments/head-edits.ts';
import {
  EMPTY_HEAD,
  HEAD_PATHS,
  type Head,
  headPath,
  headRecord,
  type Losses,
  NOT_COMPACTED,
  PAGE_PATHS,
  pagePath,
  pageRecord,
} from '../segments/index-records.ts';
import { parseCompactedLabel, partitionKeyIn, partitionLabel } from '../segments/ledger-labels.ts';
import type { Segment } from '../segments/segment.ts';
import { isPartitionScope } from '../state/scopes.ts';
import { bundlePathOf, listPathUnder, listRecord, STATE_LABEL } from '../state/state-ledger-list.ts';
import { StateTable } from '../state/state-table.ts';
import { traceIn } from '../state/trace.ts';
import { blockIn, type Hole, isAwaited, isSkipped, recordUnder, skipping } from './chain.ts';
import type { ObjectStock } from './object-stock.ts';
import { tierAfter } from './pieces.ts';
import { compactedAfter, listPiecesOf, restoreList } from './restored-list.ts';
import { restorePartition } from './restored-partition.ts';
import { isSound, replayRemains, soundPartOf } from './state-damage.ts';
import { restoreLayouts, withTableRestored } from './table-image.ts';

export { OFFSET_MARGIN } from './chain.ts';

const COMMIT_LOG = new RegExp(`^${DISKLESS_PATH}/`);

/** How far counters are put ahead, past anything that they may have reached since the backup. */
export interface LogMargins {
  readonly offsets: number;
  readonly epochs: number;
}

export interface RestoredState {
  readonly table: StateTable;
  /** Some of its latest changes may be gone. */
  readonly isSetBack: boolean;
}

export interface PartitionOutcome {
  /** What the backup's record did not have, and is there now. */
  readonly recovered: readonly Span[];
  /** Readers pass over these. */
  readonly lost: readonly Hole[];
  /** A bookie that is absent may have these, so readers wait for them. */
  readonly awaited: readonly Hole[];
}

export interface LogSources {
  readonly ledgers: LedgerImage;
  readonly stock: Stock;
  /** Nothing if no store was given, or the cluster has not used it. */
  readonly objects: ObjectStock | undefined;
  readonly hasBackup: boolean;
  readonly margins: LogMargins;
  readonly now: number;
}

/** Whether ledgers have been deleted for being in the object store, so that a restore must be given that. */
export function needsObjects({ table }: RestoredState): boolean {
  return [...table.scopeNames()]
    .filter(isPartitionScope)
    .map((key) => traceIn(table, key))
    .some((trace) => trace?.localOffset !== undefined || trace?.isDiskless || trace?.compacted?.hasObjects);
}

/** Whether its state log shows that a partition had messages, or might have had some that were not filed. */
export function mayHaveHeldMessages({ table }: RestoredState, partitionKey: string): boolean {
  const trace = traceIn(table, partitionKey);
  return trace !== undefined && (trace.isDiskless === true || trace.endOffset > trace.startOffset);
}

/** Brings the partitions and state logs of a backup up to what the bookies and the object store hold. */
export class LogImage {
  private readonly ledgers: LedgerImage;
  private readonly stock: Stock;
  private readonly byLabel = new Map<string, FoundLedger[]>();
  private readonly compactedByKey = new Map<string, FoundLedger[]>();
  private readonly claimed = new Set<number>();
  private readonly filed = new Map<string, Segment[]>();

  constructor(
    private readonly image: Image,
    private readonly sources: LogSources,
  ) {
    this.ledgers = sources.ledgers;
    this.stock = sources.stock;
    for (const found of this.stock.ledgers.values()) {
      // A backup is no snapshot, so it may have a ledger's record and not the one that refers to it.
      const compactedKey = parseCompactedLabel(found.ledger.label)?.partitionKey;
      const [index, name] =
        compactedKey === undefined ? [this.byLabel, found.ledger.label] : [this.compactedByKey, compactedKey];
      const alike = index.get(name);
      if (alike) alike.push(found);
      else index.set(name, [found]);
    }
    for (const path of image.paths(HEAD_PATHS)) this.readSegments(path);
    for (const path of image.paths(PAGE_PATHS)) image.delete(path);
    // A backup is no snapshot of the commit log, and most of the objects that it names have been filed and deleted since.
    for (const path of image.paths(COMMIT_LOG)) image.delete(path);
    restoreLayouts(image, sources.objects?.found ?? []);
  }

  /** Those that the backup has a record of. */
  get partitionKeys(): string[] {
    return [...this.filed.keys()];
  }

  /** The bundles whose state ledgers were found, and which the backup may not have. */
  get bundlePaths(): string[] {
    const labels = [...this.byLabel.keys()].filter((label) => label.startsWith(STATE_LABEL));
    return labels.map((label) => bundlePathOf(label.slice(STATE_LABEL.length)));
  }

  /** Gives a record to each ledger that nothing restored so far refers to, and returns them. */
  keepUnclaimed(): FoundLedger[] {
    const unclaimed = [...this.stock.ledgers.values()].filter(
      ({ ledgerId, isDeleted }) => !isDeleted && !this.claimed.has(ledgerId),
    );
    for (const found of unclaimed) {
      // Nobody will read what a leftover lacks, and repair would report it as lost for ever.
      const writtenOff = found.holes.length > 0 && this.isLeftover(found) ? [...found.holes] : undefined;
      this.claim(found, { ...found.ledger, writtenOff });
    }
    return unclaimed;
  }

  /** Whether some ledger since the backup may be a partition's, and does not say whose. */
  async hasNamelessSegment(): Promise<boolean> {
    for (const found of this.stock.ledgers.values()) {
      if (found.provenance || this.ledgers.ledgers.has(found.ledgerId)) continue;
      if (found.ledgerId >= this.ledgers.horizon && (await mayHoldBlocks(found))) return true;
    }
    return false;
  }

  /** Lists every state ledger that is left. Its next owner picks the newest that is whole, as after a crash. */
  async restoreState(bundlePath: string): Promise<RestoredState> {
    const path = listPathUnder(bundlePath);
    const listed = this.image.get(listRecord, path)?.ledgers;
    const found = this.ledgersOf(listed ?? [], STATE_LABEL + path).filter(({ isDeleted }) => !isDeleted);
    let table: StateTable | undefined;
    let isSetBack = false;
    for (const ledger of found.toReversed()) {
      const sound = soundPartOf(ledger);
      this.claim(ledger, sound.ledger);
      if (table) continue;
      isSetBack ||= !isSound(ledger);
      table = await replayRemains(sound);
    }
    if (listed || found.length > 0)
      this.image.put(listRecord, path, { ledgers: found.map(({ ledgerId }) => ledgerId) });
    return { table: table ?? new StateTable(), isSetBack };
  }

  async restorePartition(
    key: string,
    { state, mayBeHidden }: { state: RestoredState | undefined; mayBeHidden: boolean },
  ): Promise<PartitionOutcome> {
    const path = headPath(key);
    const before = this.image.get(headRecord, path) ?? EMPTY_HEAD;
    const { objects, hasBackup, margins } = this.sources;
    const filed = this.filed.get(key) ?? [];
    const stored = objects?.partOf(key, filed) ?? { segments: [], gaps: [], truncatedOffset: 0 };
    const trace = state && traceIn(state.table, key);
    const list = before.compacted ?? NOT_COMPACTED;
    const ledgers = this.compactedByKey.get(key) ?? [];
    const evidence = { before: list, ledgers, objects: objects?.compactedOf(key, list) ?? [], trace };
    const listPieces = await listPiecesOf(evidence, Math.max(before.startOffset, trace?.startOffset ?? 0));
    const { startOffset, endOffset, pieces, holes, folded } = await restorePartition({
      key,
      head: before,
      filed,
      stored,
      compactedEnd: listPieces.at(-1)?.segment.endOffset ?? 0,
      hasBackup,
      ledgers: this.ledgersOf(before.openLedgers, partitionLabel(key)),
      ledgerOf: (ledgerId) => this.stock.ledgers.get(ledgerId),
      state: state?.table ?? new StateTable(),
      // What a diskless partition had not filed has no offsets without the commit log.
      mayBeHidden: mayBeHidden || before.openingId !== undefined || trace?.isDiskless === true,
      absent: this.stock.absent,
      offsetMargin: margins.offsets,
    });
    const segments = pieces.map(({ segment }) => segment);
    const kept = pieces.flatMap(({ remains }) => remains ?? []);
    let head: Head = {
      ...before,
      startOffset,
      bytes: 0,
      firstPage: 0,
      endPage: 0,
      recent: [],
      openLedgers: [],
      folded,
      openingId: undefined,
      producerEpoch: (before.producerEpoch ?? 0) + margins.epochs,
      lostBlocks: before.lostBlocks?.filter(([id]) => kept.some(({ ledgerId }) => ledgerId === id)),
      tier: tierAfter(before, segments, (upload) => objects?.has(upload) ?? false),
    };
    const truncatedOffset = Math.min(stored.truncatedOffset, endOffset);
    if (truncatedOffset > (before.truncatedOffset ?? 0)) head = { ...head, truncatedOffset };
    for (const segment of segments) head = this.file(path, head, segment);

    const raw = { startOffset, truncatedOffset: head.truncatedOffset ?? 0, absent: this.stock.absent };
    const restored = await restoreList(listPieces, evidence, raw);
    const compacted = compactedAfter(restored, evidence, this.sources.now);
    head = skipping({ ...head, endOffset, compacted }, holes.filter(isSkipped));
    this.image.put(headRecord, path, withTableRestored(this.image, key, head));
    this.claimAll(kept, head);
    this.claimAll(
      restored.pieces.flatMap(({ remains }) => remains ?? []),
      compacted ?? {},
    );

    const newIn = ({ gaps = [] }: Losses, some: readonly Hole[]): Hole[] =>
      some.filter((hole) => outsideGaps(gaps, hole).length > 0);
    const news = [...newIn(list, restored.holes), ...newIn(before, holes)];
    const keptFrom = Math.min(startOffset, compacted?.segments[0]?.firstOffset ?? startOffset);
    const since = { firstOffset: Math.max(keptFrom, before.endOffset), endOffset };
    const listHoles = overlapOf(restored.holes, [{ firstOffset: 0, endOffset: startOffset }]);
    return {
      recovered: outsideGaps(mergeGaps([...(head.gaps ?? []), ...holes, ...listHoles]), since),
      lost: news.filter((hole) => !isAwaited(hole)),
      awaited: news.filter(isAwaited),
    };
  }

  /** A page that the backup lacks was deleted while it was being taken. */
  private readSegments(path: string): void {
    const head = this.image.get(headRecord, path) ?? EMPTY_HEAD;
    const segments: Segment[] = [];
    for (let page = head.firstPage; page < head.endPage; page++)
      segments.push(...(this.image.get(pageRecord, pagePath(path, page))?.segments ?? []));
    const kept = [...segments, ...head.recent].filter(({ endOffset }) => endOffset > head.startOffset);
    this.filed.set(decodeName(path.slice(path.lastIndexOf('/') + 1)), kept);
  }

  private file(path: string, before: Head, segment: Segment): Head {
    const { head, page } = withSegment(before, segment);
    if (page) this.image.put(pageRecord, pagePath(path, before.endPage), page);
    return head;
  }

  /** Oldest first. */
  private ledgersOf(listed: readonly number[], label: string): FoundLedger[] {
    const named = listed.flatMap((ledgerId) => this.stock.ledgers.get(ledgerId) ?? []);
    return [...new Set([...named, ...(this.byLabel.get(label) ?? [])])].sort(
      (a, b) => a.ledgerId - b.ledgerId,
    );
  }

  /** Of an unclaimed ledger. Any other may be one that a program still reads through the ledger API. */
  private isLeftover({ ledgerId, ledger: { label }, holes, isDropped }: FoundLedger): boolean {
    if (partitionKeyIn(label) !== undefined || label.startsWith(STATE_LABEL)) return true;
    const hasLostItsName = holes[0]?.[0] === 0 && !this.ledgers.ledgers.has(ledgerId);
    return this.stock.absent.length === 0 && (isDropped || hasLostItsName);
  }

  private claimAll(ledgers: readonly Remains[], losses: Losses): void {
    for (const remains of ledgers) {
      const found = this.stock.ledgers.get(remains.ledgerId);
      if (found) this.claim(found, recordUnder(losses, remains));
    }
  }

  private claim(found: FoundLedger, record: FoundLedger['ledger']): void {
    this.claimed.add(found.ledgerId);
    this.ledgers.keep(found, record);
  }
}

async function mayHoldBlocks(found: FoundLedger): Promise<boolean> {
  // What a slow bookie still has of a deleted ledger can lack any entry.
  if (found.holes[0]?.[0] === 0) return !found.isDropped;
  if (found.ledger.end.lastEntryId < 0) return false;
  try {
    await blockIn(found, 0);
    return true;
  } catch (error) {
    // A program's own ledger may start with any bytes. A later broker's would have said whose it is.
    if (hasCode(error, 'MALFORMED', 'UNKNOWN_VERSION')) return false;
    throw error;
  }
}
