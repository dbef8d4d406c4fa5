import { EMPTY_HEAD, EMPTY_TIER, type Head } from '../segments/index-records.ts';
import { bytesOf, ledgerCopyOf, objectCopyOf } from '../segments/segment.ts';

/** Where a partition's records are. Sizes are of one copy. */
export interface TierProgress {
  /** On bookies, whether or not in the object store too. */
  readonly localBytes: number;
  /** In the object store, whether or not on bookies too. */
  readonly offloadedBytes: number;
  /** Of closed segments that are on bookies alone. */
  readonly uncopiedBytes: number;
  /** The same, if any of those is to be copied, and otherwise zero. */
  readonly waitingBytes: number;
  /** All that is kept below this is in the object store. */
  readonly offloadedOffset: number;
  /** Nothing below this is on bookies. */
  readonly localOffset: number;
  /** What an operator has asked to have offloaded ends here. */
  readonly requestedOffset: number | undefined;
}

/** @param rawBytes the head's, and those of the raw segments that it does not list yet */
export function progressOf(head: Head, rawBytes = head.bytes): TierProgress {
  // A followed table's files are on neither bookies nor the cluster's store.
  if (head.source) return NOTHING_STORED;
  const tier = head.tier ?? EMPTY_TIER;
  const compacted = head.compacted?.segments ?? [];
  const local = compacted.filter(ledgerCopyOf);
  const uncopied = compacted.filter((each) => !objectCopyOf(each));
  const uncopiedBytes = head.bytes - tier.copiedBytes + bytesOf(uncopied);
  const rawOffset =
    head.bytes > tier.copiedBytes ? Math.max(tier.copiedOffset, head.startOffset) : head.endOffset;
  const offloadedOffset = Math.min(rawOffset, uncopied[0]?.firstOffset ?? rawOffset);
  const localOffset = Math.max(tier.localOffset, head.startOffset);
  const requestedOffset = tier.requestedOffset ?? 0;
  const isRequested =
    rawOffset < requestedOffset || uncopied.some(({ endOffset }) => endOffset <= requestedOffset);
  return {
    localBytes: rawBytes - tier.remoteBytes + bytesOf(local),
    offloadedBytes: tier.copiedBytes + bytesOf(compacted) - bytesOf(uncopied),
    uncopiedBytes,
    waitingBytes: tier.freshOffset !== undefined || isRequested ? uncopiedBytes : 0,
    offloadedOffset,
    localOffset: Math.min(localOffset, local[0]?.firstOffset ?? localOffset),
    requestedOffset: tier.requestedOffset,
  };
}

export const NOTHING_STORED: TierProgress = progressOf(EMPTY_HEAD);
