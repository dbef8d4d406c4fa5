import { KiB, MiB } from '@varve/runtime';
import type { Block } from '../block.ts';
import { BlockPacker, type PackedBlock } from '../compaction/block-packer.ts';
import type { LogEntry } from '../entry.ts';
import type { ErrandHost } from '../errand-host.ts';
import type { Bucket } from '../objects/bucket.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import { SegmentWriter } from '../objects/segment-writer.ts';
import { costOfUpload, Upload } from '../objects/upload.ts';
import type { Pace } from '../pace.ts';
import { CopyReader } from '../reading/copy-reader.ts';
import { bytesOf, NO_TIMESTAMP, type Segment } from '../segments/segment.ts';
import type { SegmentIndex } from '../segments/segment-index.ts';
import { absorbable } from './absorbing.ts';
import { type Slice, sizeOf, sizeOfAll } from './opening.ts';
import type { Excerpts, SharedReader } from './shared-reader.ts';

const BLOCK_BYTES = 128 * KiB;
const READ_AHEAD = { bytes: 12 * MiB, slices: 32 };

export interface FilingScene extends ErrandHost {
  readonly index: SegmentIndex;
  readonly bucket: Bucket;
  readonly reader: SharedReader;
  /** Throws once the partition is being unloaded. */
  checkRunning(): void;
  /** Stops the partition if the commit fails. */
  committing(commit: () => Promise<void>): Promise<void>;
}

/** What the partitions that are filed together share. */
export interface FilingRound {
  readonly excerpts: Excerpts;
  readonly pace: Pace;
}

/** Rewrites consecutive slices as one segment: records the intent, writes the object, reads it back, and lists it (O1). */
export class Filing {
  private readonly absorbed: readonly Segment[];
  private readonly expectedBytes: number;

  /** @param slices start where the segments end */
  constructor(
    private readonly scene: FilingScene,
    private readonly slices: readonly [Slice, ...Slice[]],
    private readonly round: FilingRound | undefined,
  ) {
    this.absorbed = absorbable(scene.index.head, slices, scene.settings());
    this.expectedBytes = bytesOf(this.absorbed) + sizeOfAll(slices);
  }

  /** It lists nothing if retention deletes a segment that it was to absorb. */
  run(): Promise<void> {
    const { bucket } = this.scene;
    return bucket.fresh.gate.run(costOfUpload(bucket.store, this.expectedBytes), () => this.inTurn());
  }

  private get first(): Pick<Segment, 'firstOffset' | 'firstAppendTime'> {
    const [{ firstOffset, appendTime }] = this.slices;
    return this.absorbed[0] ?? { firstOffset, firstAppendTime: appendTime };
  }

  private async inTurn(): Promise<void> {
    const { bucket, index, objectFolder, committing } = this.scene;
    const edit: SegmentIndex['edit'] = (decide) => committing(() => index.edit(decide));
    const upload = await Upload.begin({ objectFolder, edit }, bucket, this.first.firstOffset);

    let segment: Segment;
    try {
      segment = await this.write(upload.key);
    } catch (error) {
      await upload.giveUp(error);
      if (index.head.startOffset <= this.first.firstOffset) throw error;
      return;
    }
    await committing(() => index.fileRewritten(segment, this.absorbed, (head) => upload.settled(head)));
    if (index.head.endOffset < segment.endOffset) await upload.giveUp();
  }

  private async write(key: string): Promise<Segment> {
    const { bucket, context, index } = this.scene;
    const { firstOffset, firstAppendTime } = this.first;
    const { endOffset, appendTime: lastAppendTime } = this.slices.at(-1) as Slice;
    const writer = new SegmentWriter(bucket.store, key, this.expectedBytes);
    const packer = new BlockPacker(firstOffset, BLOCK_BYTES);
    packer.appendTime = firstAppendTime ?? lastAppendTime;
    let [bytes, greatestTimestamp] = [0, NO_TIMESTAMP];
    const write = (blocks: readonly PackedBlock[]): Promise<void> => {
      for (const block of blocks) bytes += block.bytes.length;
      greatestTimestamp = blocks.at(-1)?.greatestTimestamp ?? greatestTimestamp;
      return writer.write(blocks.map((block) => block.bytes as Buffer));
    };
    try {
      for await (const entries of this.entries()) {
        await this.round?.pace(entries.reduce((sum, { payload }) => sum + payload.length, 0));
        this.scene.checkRunning();
        for (const entry of entries) packer.add(entry);
        await write(packer.take());
      }
      await write(packer.finish(endOffset));
      const segment = { firstOffset, endOffset, bytes, greatestTimestamp, firstAppendTime, lastAppendTime };
      const copy = await writer.finish({
        partitionKey: this.scene.key,
        ledgerId: await context.ledgers.ids.next(),
        segment,
        gaps: [],
        truncatedOffset: index.head.truncatedOffset,
        background: (await this.scene.background?.()) ?? '',
      });
      await bucket.vouchFor(() => new SegmentObject(bucket.store, copy).verify(this.round?.pace));
      return { ...segment, copies: [copy] };
    } finally {
      await writer.settled();
    }
  }

  private async *entries(): AsyncGenerator<readonly LogEntry[]> {
    const { context, index } = this.scene;
    const copies = new CopyReader(context, index);
    for (const segment of this.absorbed) {
      for (let offset = segment.firstOffset; offset < segment.endOffset; ) {
        const from = offset;
        const { blocks } = await copies.readFrom({ segment }, ({ endOffset }) => endOffset > from);
        yield blocks.flatMap(({ entries }) => entries);
        offset = (blocks.at(-1) as Block).endOffset;
      }
    }
    // What is truncated is not read, so truncation gets a partition past a shared object that is lost.
    const { truncatedOffset = 0 } = index.head;
    for await (const { entries } of this.blocksOf(
      this.slices.filter(({ endOffset }) => endOffset > truncatedOffset),
    ))
      yield entries;
  }

  private async *blocksOf(slices: readonly Slice[]): AsyncGenerator<Block> {
    const reads: Promise<Block>[] = [];
    let aheadBytes = 0;
    for (const slice of slices) {
      const read = this.scene.reader.readForFiling(slice, this.round?.excerpts);
      // Its failure is met when its turn comes, if that does.
      read.catch(() => {});
      reads.push(read);
      aheadBytes += sizeOf(slice);
      while (aheadBytes >= READ_AHEAD.bytes || reads.length >= READ_AHEAD.slices) {
        const block = await (reads.shift() as Promise<Block>);
        aheadBytes -= block.bytes;
        yield block;
      }
    }
    for (const read of reads) yield await read;
  }
}
