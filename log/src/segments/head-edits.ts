import { invariant } from '@varve/runtime';
import {
  type Compacted,
  EMPTY_TIER,
  type Head,
  NOT_COMPACTED,
  type Page,
  type Tier,
} from './index-records.ts';
import { bytesOf, ledgerCopyOf, nameOfCopy, objectCopyOf, type Segment } from './segment.ts';

export const SEGMENTS_PER_PAGE = 32;

/** The head after filing a segment, and the page that this fills, if it does. That is numbered `before.endPage`. */
export function withSegment(before: Head, segment: Segment): { head: Head; page?: Page } {
  const { endOffset } = segment;
  const greatestTimestamp = Math.max(before.greatestTimestamp, segment.greatestTimestamp);
  const recent = [...before.recent, segment];
  const head = { ...recounted(before, [], [segment]), endOffset, greatestTimestamp, recent };
  if (recent.length < SEGMENTS_PER_PAGE) return { head };
  const page = { endOffset, greatestTimestamp, segments: recent };
  return { head: { ...head, recent: [], endPage: head.endPage + 1 }, page };
}

/** The head just before a segment that has only an object takes the place of the last few. Nothing if one of those has changed. */
export function readyForRewritten(
  before: Head,
  segment: Segment,
  absorbed: readonly Segment[],
): Head | undefined {
  const recent = before.recent.filter(({ endOffset }) => endOffset <= segment.firstOffset);
  const keysOf = (segments: readonly Segment[]): string =>
    segments.map((each) => objectCopyOf(each)?.key).join();
  if (keysOf(before.recent.slice(recent.length)) !== keysOf(absorbed)) return undefined;
  const head = { ...recounted(before, absorbed, []), recent, filings: (before.filings ?? 0) + 1 };
  // Tiering has nothing to do for it, so a front that has reached it passes it in the same commit.
  const passing = (offset: number): number =>
    Math.max(offset, before.startOffset) >= before.endOffset ? segment.endOffset : offset;
  const { copiedOffset, localOffset, freshOffset } = before.tier ?? EMPTY_TIER;
  return withTier(head, {
    copiedOffset: passing(copiedOffset),
    localOffset: passing(localOffset),
    freshOffset: freshOffset === undefined ? undefined : passing(freshOffset),
  });
}

/** A page's segments, once one has taken the place of those that it spans. */
export function withReplacement(
  before: readonly Segment[],
  segment: Segment,
): { segments: Segment[]; former: Segment[] } {
  const first = before.findIndex(({ firstOffset }) => firstOffset === segment.firstOffset);
  const last = before.findIndex(({ endOffset }) => endOffset === segment.endOffset);
  invariant(first >= 0 && last >= first, 'a segment replaces whole ones of one page');
  return {
    segments: before.toSpliced(first, last - first + 1, segment),
    former: before.slice(first, last + 1),
  };
}

export function copiesLeftOut(former: readonly Segment[], { copies: kept }: Segment): Segment['copies'] {
  return former
    .flatMap(({ copies }) => copies)
    .filter((copy) => !kept.map(nameOfCopy).includes(nameOfCopy(copy)));
}

/** Whether its table may have to gain or lose files. Whatever gives a raw segment a Parquet file also makes new marks. */
export function changesTable(before: Head, after: Head): boolean {
  if (before.table !== after.table) return true;
  const listOf = ({ compacted }: Head): unknown[] => [compacted?.segments, compacted?.isHistory];
  const isSameList = listOf(before).every((part, at) => part === listOf(after)[at]);
  return after.table !== undefined && (!isSameList || before.truncatedOffset !== after.truncatedOffset);
}

export function withTier(head: Head, fields: Partial<Tier>): Head {
  return { ...head, tier: { ...EMPTY_TIER, ...head.tier, ...fields } };
}

export function withCompacted(head: Head, fields: Partial<Compacted>): Head {
  return { ...head, compacted: { ...NOT_COMPACTED, ...head.compacted, ...fields } };
}

/** The head's sizes, once some segments have taken the place of others. */
export function recounted(before: Head, removed: readonly Segment[], added: readonly Segment[]): Head {
  const growthOf = (counts: (segment: Segment) => unknown): number =>
    bytesOf(added.filter(counts)) - bytesOf(removed.filter(counts));
  const head = { ...before, bytes: before.bytes + growthOf(() => true) };
  if (!before.tier && !added.some(objectCopyOf)) return head;
  const { copiedBytes, remoteBytes } = before.tier ?? EMPTY_TIER;
  return withTier(head, {
    copiedBytes: copiedBytes + growthOf(objectCopyOf),
    remoteBytes: remoteBytes + growthOf((segment) => !ledgerCopyOf(segment)),
  });
}
