import { invariant, MiB } from '@varve/runtime';
import { overlapOf } from '../gaps.ts';
import type { Bucket, Lane } from '../objects/bucket.ts';
import type { Description } from '../objects/object-format.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import { SegmentWriter } from '../objects/segment-writer.ts';
import { costOfUpload, Upload } from '../objects/upload.ts';
import type { Pace } from '../pace.ts';
import { withTier } from '../segments/head-edits.ts';
import { EMPTY_TIER, type Tier } from '../segments/index-records.ts';
import { LedgerSegment } from '../segments/ledger-segment.ts';
import { ledgerCopyOf, type ObjectCopy, objectCopyOf, type Segment, withCopy } from '../segments/segment.ts';
import { paceAfterClosing } from './pace.ts';
import type { TieringScene } from './scene.ts';

const READ_BYTES = MiB;

export interface OffloadOptions {
  readonly bucket: Bucket;
  readonly lane: Lane;
  /** What the commit that lists the copy changes besides. */
  advance(tier: Tier): Promise<Partial<Tier>>;
}

/** Gives one segment an object: records the intent, writes the copy, reads it back, and only then lists it (O1). */
export class Offload {
  constructor(
    private readonly scene: TieringScene,
    private readonly segment: Segment,
    private readonly options: OffloadOptions,
  ) {}

  run(): Promise<void> {
    const { bucket, lane } = this.options;
    return lane.gate.run(costOfUpload(bucket.store, this.segment.bytes), () => this.inTurn());
  }

  /** Retention may have deleted it. Or the class has changed, and the other front has come to it too. */
  private async stillUncopied(): Promise<Segment | undefined> {
    const { firstOffset } = this.segment;
    const segment = await this.scene.index.segmentAt(firstOffset);
    return segment?.firstOffset === firstOffset && !objectCopyOf(segment) ? segment : undefined;
  }

  private async inTurn(): Promise<void> {
    const { scene } = this;
    const { bucket } = this.options;
    scene.checkRunning();
    if (!(await this.stillUncopied())) return;
    const upload = await Upload.begin(scene, bucket, this.segment.firstOffset);

    let copy: ObjectCopy;
    try {
      const pace = paceAfterClosing(scene.context.runtime.clock, this.segment);
      copy = await this.write(upload.key, pace);
      const object = new SegmentObject(bucket.store, copy);
      await bucket.vouchFor(() => object.verify(pace));
      scene.checkRunning();
    } catch (error) {
      await upload.giveUp(error);
      if (await this.stillUncopied()) throw error;
      return;
    }
    await scene.edit(async (head) => {
      const segment = await this.stillUncopied();
      if (!segment) return upload.discarded(head);
      const advanced = withTier(upload.settled(head), await this.options.advance(head.tier ?? EMPTY_TIER));
      return { head: advanced, segment: withCopy(segment, copy) };
    });
  }

  private async write(key: string, pace: Pace): Promise<ObjectCopy> {
    const { scene, segment } = this;
    const { bucket, lane } = this.options;
    const ledgerId = ledgerCopyOf(segment)?.ledgerId;
    invariant(ledgerId !== undefined, 'a segment with no object has a ledger');
    const ledger = new LedgerSegment(
      segment,
      await scene.context.ledgers.open(ledgerId),
      scene.index.head.lostBlocks,
    );
    const writer = new SegmentWriter(bucket.store, key, segment.bytes);
    try {
      for await (const blocks of ledger.storedBlocks(READ_BYTES)) {
        const bytes = blocks.reduce((sum, { length }) => sum + length, 0);
        await Promise.all([lane.pace(bytes), pace(bytes)]);
        scene.checkRunning();
        await writer.write(blocks);
      }
      return await writer.finish(await this.describe(ledgerId));
    } finally {
      await writer.settled();
    }
  }

  private async describe(ledgerId: number): Promise<Description> {
    const { copies: _, ...segment } = this.segment;
    const { key, index, background } = this.scene;
    const gaps = overlapOf(index.head.gaps ?? [], [segment]);
    const { truncatedOffset } = index.head;
    const records = (await background?.()) ?? '';
    return { partitionKey: key, ledgerId, segment, gaps, truncatedOffset, background: records };
  }
}
