import { isObjectFault, MiB, toError } from '@varve/runtime';
import type { Step } from '../errand.ts';
import { SegmentObject, VERIFYING_BYTES } from '../objects/segment-object.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { withTier } from '../segments/head-edits.ts';
import { EMPTY_TIER, type Head } from '../segments/index-records.ts';
import {
  ledgerCopyOf,
  type ObjectCopy,
  objectCopyOf,
  type Segment,
  withoutCopy,
} from '../segments/segment.ts';
import type { TieringScene } from './scene.ts';

/** The object of a segment this young has only just been read back. */
const YOUNG_MS = 60_000;
/** However small, a check counts for this much, which bounds how many there are at once. */
const LEAST_COST_BYTES = MiB;

/** Deletes the ledgers of segments that have objects, oldest first, as local retention passes them. */
export class Evictor {
  /** @param dropped is told when a segment has lost a copy, and so may need another, or be merged */
  constructor(
    private readonly scene: TieringScene,
    private readonly dropped: () => void,
  ) {}

  async plan(): Promise<Step | undefined> {
    const { index } = this.scene;
    const { tiered, localRetentionMs, localRetentionBytes } = this.scene.settings();
    const { localOffset, remoteBytes, requestedOffset = 0 } = index.head.tier ?? EMPTY_TIER;
    const segment = await index.segmentAt(localOffset);
    const copy = segment && objectCopyOf(segment);
    if (!copy || !(tiered || segment.endOffset <= requestedOffset)) return undefined;
    if (!ledgerCopyOf(segment)) return { dueAt: 0, take: () => this.drop('ledger', segment) };

    // As in Kafka, size lets a segment go once the newer ones alone fill the limit.
    const newerBytes = this.scene.rawBytes() - remoteBytes - segment.bytes;
    const dueAt = newerBytes >= localRetentionBytes ? 0 : segment.lastAppendTime + localRetentionMs;
    return { dueAt, take: () => this.evict(segment, copy) };
  }

  private async evict(segment: Segment, copy: ObjectCopy): Promise<void> {
    await this.scene.release(segment.endOffset);
    const fault = await this.faultOf(segment, copy);
    if (!fault) return this.drop('ledger', segment);
    if (!(await this.isKept(segment, copy))) return;
    const { logger } = this.scene.context.runtime;
    logger.error(
      { err: fault, partitionKey: this.scene.key },
      'a segment stays on bookies, and is copied again',
    );
    await this.drop('object', segment);
  }

  /** It was read back when it was written. That may be long ago, and this is the last chance to copy it again (O1). */
  private async faultOf(segment: Segment, copy: ObjectCopy): Promise<Error | undefined> {
    const { bucket, runtime } = this.scene.context;
    if (!bucket) throw noObjectStore();
    const object = new SegmentObject(bucket.store, copy);
    const isYoung = !copy.isUnverified && runtime.clock.now() - segment.lastAppendTime < YOUNG_MS;
    const check = (): Promise<unknown> => {
      this.scene.checkRunning();
      return isYoung && !object.isSmall ? object.index() : object.verify();
    };
    const cost = Math.max(isYoung ? 0 : Math.min(copy.bytes, VERIFYING_BYTES), LEAST_COST_BYTES);
    try {
      await bucket.checks.run(cost, () => bucket.vouchFor(check));
      return undefined;
    } catch (error) {
      if (isObjectFault(error)) return toError(error);
      throw error;
    }
  }

  private async isKept({ firstOffset }: Segment, { key }: ObjectCopy): Promise<boolean> {
    await this.scene.index.settled();
    const segment = await this.scene.index.segmentAt(firstOffset);
    return segment !== undefined && objectCopyOf(segment)?.key === key;
  }

  /** Nothing is dropped if the segment has been given another object since that one was checked. */
  private async drop(kind: 'ledger' | 'object', checked: Segment): Promise<void> {
    await this.scene.edit(async (head) => {
      const segment = await this.scene.index.segmentAt(checked.firstOffset);
      if (!segment || objectCopyOf(segment)?.key !== objectCopyOf(checked)?.key) return { head };
      const edited =
        kind === 'ledger'
          ? withTier(head, { localOffset: segment.endOffset })
          : setBackTo(head, segment.firstOffset);
      return { head: edited, segment: withoutCopy(segment, kind) };
    });
    this.dropped();
  }
}

/** So that the segment there is copied again, and converted again. */
function setBackTo(head: Head, offset: number): Head {
  const { table, tier = EMPTY_TIER, filings = 0 } = head;
  const edited = withTier(head, { copiedOffset: Math.min(tier.copiedOffset, offset) });
  if (!table) return edited;
  return {
    ...edited,
    filings: filings + 1,
    table: { ...table, convertedOffset: Math.min(table.convertedOffset, offset) },
  };
}
