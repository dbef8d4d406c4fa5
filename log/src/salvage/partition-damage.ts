import { ledgerPath, ledgerRecord, type Remains, settlement } from '@varve/bookie';
import { type Change, ConflictError, change, type Versioned } from '@varve/metadata';
import { hasCode, MiB } from '@varve/runtime';
import { readBlock } from '../block.ts';
import { outsideGaps, overlapOf } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import { withSegment } from '../segments/head-edits.ts';
import {
  EMPTY_HEAD,
  type Head,
  headPath,
  headRecord,
  type Losses,
  pagePath,
  pageRecord,
} from '../segments/index-records.ts';
import { bytesOf, ledgerCopyOf, objectCopyOf, type Segment, sourceCopyOf } from '../segments/segment.ts';
import { SegmentIndex } from '../segments/segment-index.ts';
import { type ListedSegment, listOf, segmentsOfBoth } from '../segments/segment-list.ts';
import type { SourceCopy } from '../source-table/source-records.ts';
import { SourceSegment } from '../source-table/source-segment.ts';
import {
  chainOf,
  type Hole,
  holesBetween,
  holesIn,
  type Link,
  OFFSET_MARGIN,
  recordUnder,
  skipping,
} from './chain.ts';
import { holesInObject } from './object-damage.ts';

/** An examination stops at the first segment's end past this, so that it takes seconds. */
const EXAMINED_BYTES = 256 * MiB;

interface HoleSite extends ListedSegment {
  /** Its ledger, if that is the segment's only copy. */
  readonly remains?: Remains | undefined;
}

/** The open ledgers, which can only be filed together. */
interface OpenPart {
  readonly ledgers: readonly Remains[];
  readonly links: readonly Link[];
  readonly holes: readonly Hole[];
}

/** What cannot be read of a stretch of one partition, found without loading it, and the way past that. */
export class PartitionDamage {
  /** Where the next examination should start, unless this one reached the end. */
  nextOffset: number | undefined;
  private readonly closedHoles = new Map<Hole, HoleSite>();
  private open: OpenPart = { ledgers: [], links: [], holes: [] };

  private constructor(
    private readonly context: LogContext,
    private readonly key: string,
    private readonly examinedHead: Head,
  ) {}

  /** Reads every block from the segment that has `fromOffset` on. */
  static async examine(context: LogContext, key: string, fromOffset: number): Promise<PartitionDamage> {
    const index = await SegmentIndex.load(context, key);
    const damage = new PartitionDamage(context, key, index.head);
    const { listed, nextOffset } = await segmentsOfBoth(
      index,
      fromOffset,
      (taken) => bytesOf(taken) >= EXAMINED_BYTES,
    );
    for (const each of listed) await damage.examineClosed(each);
    damage.nextOffset = nextOffset;
    if (nextOffset === undefined) await damage.examineOpen();
    return damage;
  }

  /** In order. Those that have been skipped already are left out. */
  get holes(): Hole[] {
    return [...this.closedHoles.keys(), ...this.holesOfOpenLedgers];
  }

  /** These can be skipped only all at once. */
  get holesOfOpenLedgers(): Hole[] {
    return this.open.holes.filter(({ firstOffset, endOffset }) => firstOffset < endOffset);
  }

  /**
   * Stops the writer of an open ledger that has a hole, as a new owner would. True if there was one, and the
   * partition is then to be examined again: only now is it known where the ledger ends (L9).
   */
  async stopWriter(): Promise<boolean> {
    let hasStopped = false;
    for (const { ledgerId } of this.open.ledgers) {
      const stored = await this.context.records.getLatest(ledgerRecord, ledgerPath(ledgerId));
      if (stored?.value.state !== 'open') continue;
      hasStopped = true;
      await this.context.ledgers.recover(ledgerId).catch((error: unknown) => {
        if (!hasCode(error, 'BOOKIES_UNAVAILABLE')) throw error;
      });
    }
    return hasStopped;
  }

  /**
   * The changes after which the partition is read past these of its `holes`, and how many gaps it then has. They
   * must be committed with the deposal of its owner, which would not learn of them otherwise.
   */
  async writeOff(chosen: readonly Hole[]): Promise<{ changes: Change[]; gapCount: number }> {
    const { records } = this.context;
    const path = headPath(this.key);
    const stored = await records.getLatest(headRecord, path);
    const filesOpen = chosen.some((hole) => this.open.holes.includes(hole));
    const filed = filesOpen
      ? await this.fileOpen(stored)
      : { head: stored?.value ?? EMPTY_HEAD, changes: [] };
    const holesOf = (isCompacted: boolean): Hole[] =>
      chosen.filter((hole) => this.closedHoles.get(hole)?.isCompacted === isCompacted);
    const sites = chosen.flatMap((hole) => this.closedHoles.get(hole) ?? []);
    const isRewritten = ({ segment, isCompacted }: HoleSite): boolean =>
      isCompacted && !filed.head.compacted?.segments.some((each) => isSameCopy(each, segment));
    if (sites.some(isRewritten)) throw new ConflictError(path);
    const compacted = filed.head.compacted && skipping(filed.head.compacted, holesOf(true));
    const head = skipping({ ...filed.head, compacted }, [
      ...holesOf(false),
      ...(filesOpen ? this.open.holes : []),
    ]);

    const ledgers = new Map<Remains, Losses>();
    for (const { remains, isCompacted } of sites)
      if (remains) ledgers.set(remains, (isCompacted && compacted) || head);
    if (filesOpen) for (const { remains } of this.open.links) ledgers.set(remains, head);
    const settlements = [...ledgers].map(([remains, losses]) =>
      settlement(records, remains, recordUnder(losses, remains)),
    );
    const changes = [
      change.put(headRecord, path, head, stored?.version),
      ...filed.changes,
      ...(await Promise.all(settlements)).flat(),
    ];
    return { changes, gapCount: gapCountOf(head) + gapCountOf(compacted ?? {}) };
  }

  /** Nothing if its owner has deleted it meanwhile. */
  private async remainsOf(ledgerId: number): Promise<Remains | undefined> {
    try {
      const remains = await this.context.ledgers.examine(ledgerId, readBlock);
      // The entries of a ledger that is deleted while it is being read look just like lost ones.
      const isThere = (await this.context.records.latestVersion(ledgerPath(ledgerId))) !== undefined;
      return isThere ? remains : undefined;
    } catch (error) {
      if (hasCode(error, 'NO_SUCH_LEDGER')) return undefined;
      throw error;
    }
  }

  /** Readers turn to the object for what the bookies do not give, so only what both lack is lost. */
  private async examineClosed(listed: ListedSegment): Promise<void> {
    const { segment } = listed;
    const followed = sourceCopyOf(segment);
    if (followed) return this.examineFollowed(listed, followed);
    const [ledger, object] = [ledgerCopyOf(segment), objectCopyOf(segment)];
    const remains = ledger && (await this.remainsOf(ledger.ledgerId));
    if (ledger && !remains && !object) return;
    const ledgerHoles = remains && (await holesIn({ segment, remains }));
    if (!object || ledgerHoles?.length === 0) return this.note(ledgerHoles ?? [], { ...listed, remains });

    const spans = overlapOf(await holesInObject(this.context, segment, object), ledgerHoles ?? [segment]);
    // An object that retention has deleted meanwhile looks just like a lost one.
    const now =
      spans.length > 0
        ? await listOf(await SegmentIndex.load(this.context, this.key), listed).segmentAt(segment.firstOffset)
        : undefined;
    if (!now || objectCopyOf(now)?.key !== object.key) return;
    this.note(
      spans.map((span) => ({ ...span, isOpenEnded: false, silent: remains?.silent ?? [] })),
      listed,
    );
  }

  /** A file of a followed table is lost as a whole. */
  private async examineFollowed(listed: ListedSegment, copy: SourceCopy): Promise<void> {
    const { firstOffset, endOffset } = listed.segment;
    const fault = await new SourceSegment(this.context, this.examinedHead, listed.segment, copy).fault(true);
    if (fault !== undefined) this.note([{ firstOffset, endOffset, isOpenEnded: false, silent: [] }], listed);
  }

  private note(holes: readonly Hole[], site: HoleSite): void {
    const { gaps = [] } = (site.isCompacted && this.examinedHead.compacted) || this.examinedHead;
    for (const hole of holes) if (outsideGaps(gaps, hole).length > 0) this.closedHoles.set(hole, site);
  }

  private async examineOpen(): Promise<void> {
    const head = this.examinedHead;
    const found = await Promise.all(head.openLedgers.map((ledgerId) => this.remainsOf(ledgerId)));
    const ledgers = found.filter((remains) => remains !== undefined);
    if (ledgers.every(({ holes, isEndCertain }) => holes.length === 0 && isEndCertain)) return;

    const { links, isEndLost } = await chainOf(ledgers);
    const silent = [...new Set(ledgers.flatMap((remains) => remains.silent))];
    const segments = links.map(({ segment }) => segment);
    const holes = holesBetween(head, head.endOffset, segments, silent);
    for (const link of links) holes.push(...(await holesIn(link)));
    const firstOffset = segments.at(-1)?.endOffset ?? head.endOffset;
    if (isEndLost)
      holes.push({ firstOffset, endOffset: firstOffset + OFFSET_MARGIN, isOpenEnded: true, silent });
    this.open = { ledgers, links, holes: holes.sort((a, b) => a.firstOffset - b.firstOffset) };
  }

  private async fileOpen(stored: Versioned<Head> | undefined): Promise<{ head: Head; changes: Change[] }> {
    const path = headPath(this.key);
    const { openLedgers } = this.examinedHead;
    if (stored?.value.openLedgers.join() !== openLedgers.join()) throw new ConflictError(path);
    const { links } = this.open;
    const emptied = openLedgers.filter(
      (ledgerId) => !links.some(({ remains }) => remains.ledgerId === ledgerId),
    );
    const changes = await this.context.ledgers.deletion(emptied);
    let head: Head = { ...stored.value, openLedgers: [] };
    for (const { segment } of links) {
      const { head: next, page } = withSegment(head, segment);
      if (page) changes.push(change.create(pageRecord, pagePath(path, head.endPage), page));
      head = next;
    }
    return { head, changes };
  }
}

function gapCountOf({ gaps = [], lostBlocks = [] }: Losses): number {
  return Math.max(gaps.length, lostBlocks.length);
}

function isSameCopy(a: Segment, b: Segment): boolean {
  return JSON.stringify(a.copies) === JSON.stringify(b.copies);
}
