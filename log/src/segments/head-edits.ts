import {
  type Compacted,
  EMPTY_TIER,
  type Head,
  NOT_COMPACTED,
  type Page,
  type Tier,
} from './index-records.ts';
import { bytesOf, ledgerCopyOf, objectCopyOf, type Segment } from './segment.ts';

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

/** The head just before a segment that has only an object takes the place of the last few. Nothing if one of those has gone. */
export function readyForRewritten(
  before: Head,
  segment: Segment,
  absorbed: readonly Segment[],
): Head | undefined {
  const recent = before.recent.filter(({ endOffset }) => endOffset <= segment.firstOffset);
  if (before.recent.length - recent.length !== absorbed.length) return undefined;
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
