import { type ClosedLedgerRecord, cutShort, type EntryRun, isInRuns, type Remains } from '@varve/bookie';
import { invariant } from '@varve/runtime';
import { BLOCK_HEADER_BYTES, type Block, readBlock } from '../block.ts';
import type { Span } from '../entry.ts';
import { mergeGaps, outsideGaps } from '../gaps.ts';
import type { Compacted, Head, Losses } from '../segments/index-records.ts';
import { segmentEndingWith } from '../segments/ledger-segment.ts';
import type { Segment } from '../segments/segment.ts';

/** Where a log's end is unknown it goes on this much further, so that no offset is ever given twice (C1). */
export const OFFSET_MARGIN = 2 ** 32;

/** Offsets that cannot be read. */
export interface Hole extends Span {
  /** Nobody can tell how many of them were ever used, if any. The end is only where the log may go on. */
  readonly isOpenEnded: boolean;
  /** Bookies that did not answer, and may have them. */
  readonly silent: readonly string[];
  /** The entries that held them, if their segment remains. */
  readonly blocks?: { readonly ledgerId: number; readonly run: EntryRun };
}

/** A bookie that is absent may have it, so readers wait for it. */
export function isAwaited({ blocks, silent }: Hole): boolean {
  return blocks !== undefined && silent.length > 0;
}

/** Whether a restore has readers pass over it. */
export function isSkipped(hole: Hole): boolean {
  return !isAwaited(hole) || hole.firstOffset === hole.endOffset;
}

/** A segment, and what is left of its ledger. */
export interface Link {
  readonly segment: Segment;
  readonly remains: Remains;
}

/** Ledgers that were never filed, as segments. */
export interface Chain {
  readonly links: Link[];
  /** Whether something may have been confirmed after the last link. */
  readonly isEndLost: boolean;
}

/**
 * A ledger's record is what says which of its last entries count. Without that, its successor does: an entry for
 * whose offsets that has others was never confirmed, and is cut off (C1).
 * @param ledgers in the order they were created
 */
export async function chainOf(ledgers: readonly Remains[]): Promise<Chain> {
  const links: Link[] = [];
  let isEndLost = false;
  for (const remains of ledgers.toReversed()) {
    const link = await linkOf(remains, links[0]?.segment.firstOffset ?? Number.POSITIVE_INFINITY);
    const endsInHole = isInRuns(remains.holes, remains.ledger.end.lastEntryId);
    if (links.length === 0 && (endsInHole || !remains.isEndCertain)) isEndLost = true;
    if (link) links.unshift(link);
  }
  return { links, isEndLost };
}

/** It runs from the first block that is left to the last one that starts before `limit`. */
async function linkOf(whole: Remains, limit: number): Promise<Link | undefined> {
  for (let entryId = whole.ledger.end.lastEntryId; entryId >= 0; entryId--) {
    const hole = whole.holes.find(([first, last]) => first <= entryId && entryId <= last);
    if (hole) {
      entryId = hole[0];
      continue;
    }
    const last = await blockIn(whole, entryId);
    if (last.firstOffset >= limit) continue;
    const bytes = (last.entries[0]?.bytesBefore ?? 0) - BLOCK_HEADER_BYTES + last.bytes;
    const [lead] = whole.holes;
    const { firstOffset } = await blockIn(whole, lead?.[0] === 0 ? lead[1] + 1 : 0);
    const segment = segmentEndingWith(last, {
      ledgerId: whole.ledgerId,
      firstOffset,
      blocks: entryId + 1,
      bytes,
    });
    return { segment, remains: cutShort(whole, entryId, bytes) };
  }
  return undefined;
}

/** The ledger of a segment whose record says where it ends. */
export function endingAt(found: Remains, lastEntryId: number, bytes: number): Remains {
  const foundLast = found.ledger.end.lastEntryId;
  if (foundLast >= lastEntryId) return cutShort(found, lastEntryId, bytes);
  const tail = found.holes.find(([, last]) => last === foundLast);
  const holes = found.holes.filter((hole) => hole !== tail);
  holes.push([tail?.[0] ?? foundLast + 1, lastEntryId]);
  return cutShort({ ...found, holes }, lastEntryId, bytes);
}

/** One for each run of missing blocks, whose offsets the blocks on either side give. It may have none. */
export async function holesIn({ segment, remains }: Link): Promise<Hole[]> {
  const { ledgerId, silent, ledger } = remains;
  const holes: Hole[] = [];
  for (const run of remains.holes) {
    const [first, last] = run;
    const before = first > 0 ? await blockIn(remains, first - 1) : undefined;
    const after = last < ledger.end.lastEntryId ? await blockIn(remains, last + 1) : undefined;
    holes.push({
      firstOffset: before?.endOffset ?? segment.firstOffset,
      endOffset: after?.firstOffset ?? segment.endOffset,
      isOpenEnded: false,
      silent,
      blocks: { ledgerId, run },
    });
  }
  return holes;
}

/** The offsets from `startOffset` on that lie before or between the segments, and are in no gap yet. */
export function holesBetween(
  head: Pick<Head, 'gaps'>,
  startOffset: number,
  segments: readonly Span[],
  silent: readonly string[],
): Hole[] {
  return segments.flatMap((segment, index) => {
    const span = {
      firstOffset: segments[index - 1]?.endOffset ?? startOffset,
      endOffset: segment.firstOffset,
    };
    return outsideGaps(head.gaps ?? [], span).map((part) => ({ ...part, isOpenEnded: false, silent }));
  });
}

/** The record of either list, after which readers pass over the holes. It ends no earlier than they do. */
export function skipping<List extends Head | Compacted>(head: List, holes: readonly Hole[]): List {
  if (holes.length === 0) return head;
  const added = holes.flatMap(({ blocks }): [number, number, number][] =>
    blocks ? [[blocks.ledgerId, ...blocks.run]] : [],
  );
  const isSubsumed = ([ledgerId, first]: [number, number, number]): boolean =>
    added.some(([other, from, to]) => other === ledgerId && from <= first && first <= to);
  const lostBlocks = [...(head.lostBlocks ?? []).filter((run) => !isSubsumed(run)), ...added];
  const gaps = mergeGaps([...(head.gaps ?? []), ...holes]);
  return {
    ...head,
    endOffset: Math.max(head.endOffset, gaps.at(-1)?.endOffset ?? 0),
    gaps,
    lostBlocks: lostBlocks.sort((a, b) => a[0] - b[0] || a[1] - b[1]),
  };
}

/** The ledger's record, with those of its entries written off that the head says are lost. */
export function recordUnder({ lostBlocks = [] }: Losses, { ledgerId, ledger }: Remains): ClosedLedgerRecord {
  const writtenOff = lostBlocks.filter(([id]) => id === ledgerId).map(([, ...run]) => run);
  return { ...ledger, writtenOff: writtenOff.length > 0 ? writtenOff : undefined };
}

export async function blockIn(remains: Remains, entryId: number): Promise<Block> {
  const [entry] = await remains.read(entryId, entryId);
  invariant(entry, 'a read gives at least one entry');
  return readBlock(entry.payload);
}
