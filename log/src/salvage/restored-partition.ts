import type { FoundLedger } from '@varve/bookie/cluster';
import { CURSOR } from '../cursors/cursors.ts';
import { OffsetSet } from '../cursors/offset-set.ts';
import { addEncodedOffsets, encodeOffsets } from '../cursors/offset-set-format.ts';
import type { Span } from '../entry.ts';
import { mergeGaps, outsideGaps, overlapOf, pastGaps } from '../gaps.ts';
import type { Head } from '../segments/index-records.ts';
import { ledgerCopyOf, objectCopyOf, type Segment, sourceCopyOf } from '../segments/segment.ts';
import type { StateTable } from '../state/state-table.ts';
import { type Trace, traceIn } from '../state/trace.ts';
import { chainOf, endingAt, type Hole, holesBetween, holesIn, type Link } from './chain.ts';
import type { StoredPart } from './object-stock.ts';
import { type Piece, piecesOf } from './pieces.ts';

export interface PartitionEvidence {
  readonly key: string;
  /** The backup's, with the segments of those of its pages that the backup has. */
  readonly head: Head;
  readonly filed: readonly Segment[];
  /** Those that the head had open, and those that say that they are the partition's. Oldest first. */
  readonly ledgers: readonly FoundLedger[];
  readonly ledgerOf: (ledgerId: number) => FoundLedger | undefined;
  readonly stored: StoredPart;
  /** Where the compacted segments end that have been found, or zero. */
  readonly compactedEnd: number;
  /** With no backup, nothing says whether retention deleted what came before the first that is left. */
  readonly hasBackup: boolean;
  /** Its bundle's, as the bookies have it. */
  readonly state: StateTable;
  /** A whole ledger of it could be missing, and have left no sign. */
  readonly mayBeHidden: boolean;
  readonly absent: readonly string[];
  readonly offsetMargin: number;
}

export interface RestoredPartition {
  readonly startOffset: number;
  /** Before any margin. */
  readonly endOffset: number;
  readonly pieces: readonly Piece[];
  readonly holes: readonly Hole[];
  readonly folded: Head['folded'];
}

/** Works out what a partition came to hold after its record was backed up. */
export async function restorePartition(evidence: PartitionEvidence): Promise<RestoredPartition> {
  const { head, absent } = evidence;
  const trace = traceIn(evidence.state, evidence.key);
  const lastFiledId = filedLedgerIds(evidence).at(-1) ?? -1;
  const unfiled = evidence.ledgers.filter(({ ledgerId, isDeleted }) => ledgerId > lastFiledId && !isDeleted);
  const chain = await chainOf(unfiled);
  const newer = chain.links.filter(({ segment }) => segment.firstOffset >= head.endOffset);
  // Only the backup knows of a followed table's files.
  const elsewhere = [...evidence.filed.filter(sourceCopyOf), ...evidence.stored.segments];
  const all = piecesOf([...filedLinks(evidence), ...newer], elsewhere);

  const trimmed = startOf(evidence, all, trace);
  const startOffset = trace ? trimmed : pastReplaced(trimmed, all, evidence.compactedEnd);
  const pieces = all.filter(({ segment }) => segment.endOffset > startOffset);
  const segments: Span[] = pieces.map(({ segment }) => segment);
  const foundEnd = Math.max(startOffset, head.endOffset, segments.at(-1)?.endOffset ?? 0);
  const endOffset = Math.max(
    foundEnd,
    trace?.endOffset ?? 0,
    evidence.compactedEnd,
    reachOfCursors(evidence),
  );
  const holes = holesBetween(head, startOffset, [...segments, { firstOffset: endOffset, endOffset }], absent);
  for (const { segment, remains } of pieces)
    if (remains) holes.push(...(await holesIn({ segment, remains })));
  for (const gap of overlapOf(evidence.stored.gaps, segments))
    holes.push({ ...gap, isOpenEnded: false, silent: [] });

  // With no trace to say how far it had come, it went with its topic, or the trace is lost too.
  const isOnBookies = pieces.some(({ remains }) => remains);
  const hasVanished = !trace && !isOnBookies && hasLeftBookies(evidence);
  const isEndLost = chain.isEndLost || endOffset > foundEnd || hasVanished || evidence.mayBeHidden;
  if (isEndLost && !head.terminated) {
    const margin = { firstOffset: endOffset, endOffset: endOffset + evidence.offsetMargin };
    holes.push({ ...margin, isOpenEnded: true, silent: absent });
  }
  holes.sort((a, b) => a.firstOffset - b.firstOffset);
  return { startOffset, endOffset, pieces, holes, folded: foldedOf(evidence, trace) };
}

function filedLedgerIds({ filed }: PartitionEvidence): number[] {
  return filed.flatMap((segment) => ledgerCopyOf(segment)?.ledgerId ?? []);
}

function hasLeftBookies(evidence: PartitionEvidence): boolean {
  const hasObjectAlone = evidence.filed.some((segment) => !ledgerCopyOf(segment));
  return hasObjectAlone || knownLedgers(evidence).some(({ isDeleted }) => isDeleted);
}

function knownLedgers(evidence: PartitionEvidence): FoundLedger[] {
  return [
    ...filedLedgerIds(evidence).flatMap((ledgerId) => evidence.ledgerOf(ledgerId) ?? []),
    ...evidence.ledgers,
  ];
}

/** The backup may have caught a ledger open and its segment filed, in which case the segment says where it ends. */
function filedLinks({ filed, ledgerOf }: PartitionEvidence): Link[] {
  return filed.flatMap((segment) => {
    const copy = ledgerCopyOf(segment);
    const found = copy && ledgerOf(copy.ledgerId);
    return found && !found.isDeleted
      ? [{ segment, remains: endingAt(found, copy.blocks - 1, segment.bytes) }]
      : [];
  });
}

/**
 * Retention deletes from the start, so what it has deleted since is a prefix. That takes both an absence and a
 * record of intent (M3): the trace, or a bookie's word that it was told to drop the ledger.
 */
function startOf(evidence: PartitionEvidence, pieces: readonly Piece[], trace?: Trace): number {
  const { head, filed, ledgerOf, stored, hasBackup } = evidence;
  if (!hasBackup && !trace) return pieces[0]?.segment.firstOffset ?? 0;
  // Tiering drops ledgers too, so a bookie's word counts only for a segment that never had an object.
  const tieredBelow = Math.max(trace?.localOffset ?? 0, stored.segments.at(-1)?.endOffset ?? 0);
  let start = head.startOffset;
  for (const segment of filed) {
    const copy =
      objectCopyOf(segment) || segment.firstOffset < tieredBelow ? undefined : ledgerCopyOf(segment);
    if (!copy || !ledgerOf(copy.ledgerId)?.isDeleted) break;
    start = segment.endOffset;
  }
  const released = trace?.startOffset ?? 0;
  const isLeft = ({ segment, remains }: Piece): boolean => {
    if (!remains || objectCopyOf(segment)) return true;
    const found = ledgerOf(remains.ledgerId);
    return found?.isHeld === true && !(found.isDropped && remains.holes.length > 0);
  };
  let reached = start;
  for (const { firstOffset, endOffset } of pieces.filter(isLeft).map(({ segment }) => segment)) {
    const missing = { firstOffset: reached, endOffset: Math.min(firstOffset, released) };
    if (outsideGaps(head.gaps ?? [], missing).length > 0) start = missing.endOffset;
    reached = Math.max(reached, endOffset);
  }
  return pastGaps(head.gaps ?? [], reached) < released ? released : start;
}

/** With no trace to tell, raw segments that are missing where compacted ones are not have given way to those. */
function pastReplaced(start: number, pieces: readonly Piece[], compactedEnd: number): number {
  const present = mergeGaps(pieces.map(({ segment }) => segment));
  return outsideGaps(present, { firstOffset: start, endOffset: compactedEnd }).at(-1)?.endOffset ?? start;
}

/** A cursor describes only confirmed offsets (C4), so it may prove that there were more than are left. */
function reachOfCursors({ state, key }: PartitionEvidence): number {
  const acknowledged = new OffsetSet();
  for (const [name, parts] of state.valuesIn(key)) {
    if (!name.startsWith(CURSOR)) continue;
    for (const part of parts) addEncodedOffsets(acknowledged, part, Number.POSITIVE_INFINITY);
  }
  return [...acknowledged.runs()].at(-1)?.[1] ?? acknowledged.mark;
}

/** A cursor that was folded into the record after the backup comes back at its mark. */
function foldedOf({ head, state, key }: PartitionEvidence, trace: Trace | undefined): Head['folded'] {
  const folded = new Map(head.folded);
  for (const [cursor, mark] of trace?.marks ?? []) {
    const name = CURSOR + cursor;
    if (state.valuesIn(key).has(name) || markOf(folded.get(name)) === mark) continue;
    folded.set(name, encodeOffsets(new OffsetSet(mark)).toString('base64'));
  }
  return [...folded];
}

function markOf(base64: string | undefined): number | undefined {
  if (base64 === undefined) return undefined;
  const acknowledged = new OffsetSet();
  addEncodedOffsets(acknowledged, Buffer.from(base64, 'base64'), Number.POSITIVE_INFINITY);
  return acknowledged.mark;
}
