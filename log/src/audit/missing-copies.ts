import { ledgerPath } from '@varve/bookie';
import { hasCode, isObjectFault, MiB, objectUrl, toError } from '@varve/runtime';
import pLimit from 'p-limit';
import { NO_GAPS, outsideGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import type { Losses } from '../segments/index-records.ts';
import { LedgerSegment } from '../segments/ledger-segment.ts';
import { bytesOf, type LedgerCopy, nameOfCopy, type ObjectCopy, type Segment } from '../segments/segment.ts';
import { SegmentIndex } from '../segments/segment-index.ts';
import { type ListedSegment, listOf, segmentsOfBoth } from '../segments/segment-list.ts';
import { SourceSegment } from '../source-table/source-segment.ts';
import { missingSlices } from './shared-objects.ts';
import { missingTableFiles } from './table-files.ts';

/** One look takes seconds. */
const SEGMENTS_PER_LOOK = 256;
const VERIFIED_BYTES_PER_LOOK = 256 * MiB;
const SEGMENTS_AT_ONCE = 8;

/** A copy that the index lists, and that is not as it says. */
export interface MissingCopy {
  readonly kind: 'ledger' | 'object';
  /** The ledger's id, or the object's URL. */
  readonly name: string;
  readonly firstOffset: number;
  /** Nothing for a ledger that is open, or a file of a table's metadata. */
  readonly endOffset: number | undefined;
  readonly problem: string;
  readonly hasSoundCopy: boolean;
}

export interface CopyAudit {
  readonly missing: readonly MissingCopy[];
  readonly segmentCount: number;
  /** Where to go on from, unless the end was reached. */
  readonly nextOffset: number | undefined;
}

export interface AuditOptions {
  readonly fromOffset: number;
  /** Reads every object whole, and not only its index. */
  readonly verify: boolean;
}

type Fault = Pick<MissingCopy, 'kind' | 'name' | 'problem'>;

/** Looks for each copy of some of a partition's segments. It needs no ownership, and changes nothing. */
export async function auditCopies(
  context: LogContext,
  key: string,
  options: AuditOptions,
): Promise<CopyAudit> {
  const index = await SegmentIndex.load(context, key);
  const isEnough = (taken: readonly Segment[]): boolean =>
    taken.length >= SEGMENTS_PER_LOOK || (options.verify && bytesOf(taken) >= VERIFIED_BYTES_PER_LOOK);
  const { listed, nextOffset } = await segmentsOfBoth(index, options.fromOffset, isEnough);
  const auditor = new Auditor(context, key, index, options.verify);
  const missing = await pLimit(SEGMENTS_AT_ONCE).map(listed, (each) => auditor.missingOf(each));
  if (nextOffset === undefined) missing.push(await auditor.missingOpenLedgers());
  const { openingId, endOffset, table } = index.head;
  if (nextOffset === undefined && table) missing.push(await missingTableFiles(context, key));
  if (nextOffset === undefined && openingId !== undefined) {
    const slices = await missingSlices(context, openingId, options.verify);
    missing.push(slices.filter(({ firstOffset }) => firstOffset >= endOffset));
  }
  return { missing: missing.flat(), segmentCount: listed.length, nextOffset };
}

/** The owner goes on deleting meanwhile, so a copy counts as missing only if the index still lists it afterwards. */
class Auditor {
  constructor(
    private readonly context: LogContext,
    private readonly key: string,
    private readonly index: SegmentIndex,
    private readonly verify: boolean,
  ) {}

  async missingOf({ segment, isCompacted }: ListedSegment): Promise<MissingCopy[]> {
    const { gaps = NO_GAPS, lostBlocks } = listOf(this.index, { isCompacted }).head;
    const { firstOffset, endOffset } = segment;
    if (outsideGaps(gaps, segment).length === 0) return [];
    const faults = new Map<string, Fault>();
    for (const copy of segment.copies) {
      const fault = await this.faultOf(segment, copy, lostBlocks);
      if (fault) faults.set(nameOfCopy(copy), fault);
    }
    if (faults.size === 0) return [];
    const now = await listOf(await SegmentIndex.load(this.context, this.key), { isCompacted }).segmentAt(
      firstOffset,
    );
    const listed = (now?.copies ?? []).map(nameOfCopy);
    const hasSoundCopy = listed.some((identity) => !faults.has(identity));
    const lasting = listed.flatMap((identity) => faults.get(identity) ?? []);
    return lasting.map((fault) => ({ ...fault, firstOffset, endOffset, hasSoundCopy }));
  }

  async missingOpenLedgers(): Promise<MissingCopy[]> {
    const { openLedgers, endOffset: firstOffset } = this.index.head;
    const missing: MissingCopy[] = [];
    for (const ledgerId of openLedgers) {
      if ((await this.context.records.latestVersion(ledgerPath(ledgerId))) !== undefined) continue;
      if (!(await SegmentIndex.load(this.context, this.key)).head.openLedgers.includes(ledgerId)) continue;
      const problem = `ledger ${ledgerId} has no record`;
      missing.push({
        kind: 'ledger',
        name: String(ledgerId),
        firstOffset,
        endOffset: undefined,
        problem,
        hasSoundCopy: false,
      });
    }
    return missing;
  }

  private async faultOf(
    segment: Segment,
    copy: Segment['copies'][number],
    lostBlocks: Losses['lostBlocks'],
  ): Promise<Fault | undefined> {
    if (copy.kind === 'ledger') return this.faultOfLedger(segment, copy, lostBlocks);
    if (copy.kind === 'object') return this.faultOfObject(copy);
    const problem = await new SourceSegment(this.context, this.index.head, segment, copy).fault(this.verify);
    return problem === undefined ? undefined : { kind: 'object', name: copy.url, problem };
  }

  /** Repair keeps count of a ledger's copies. This asks only whether any bookie gives its first block and its last. */
  private async faultOfLedger(
    segment: Segment,
    { ledgerId }: LedgerCopy,
    lostBlocks: Losses['lostBlocks'],
  ): Promise<Fault | undefined> {
    try {
      const ledger = new LedgerSegment(segment, await this.context.ledgers.open(ledgerId), lostBlocks);
      await ledger.readEnds();
      return undefined;
    } catch (error) {
      if (hasCode(error, 'METADATA_CLOSED', 'UNKNOWN_VERSION')) throw error;
      return { kind: 'ledger', name: String(ledgerId), problem: toError(error).message };
    }
  }

  private async faultOfObject(copy: ObjectCopy): Promise<Fault | undefined> {
    const { bucket } = this.context;
    if (!bucket) throw noObjectStore();
    const object = new SegmentObject(bucket.store, copy);
    try {
      await bucket.vouchFor<unknown>(() => (this.verify ? object.verify() : object.index()));
      return undefined;
    } catch (error) {
      if (!isObjectFault(error)) throw error;
      return { kind: 'object', name: objectUrl(bucket.store, copy.key), problem: toError(error).message };
    }
  }
}
