import { overlapOf } from '../gaps.ts';
import type { Bucket } from '../objects/bucket.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import { Upload } from '../objects/upload.ts';
import { windowsOf } from '../reading/windows.ts';
import type { Head, TableMarks } from '../segments/index-records.ts';
import { bytesOf, type ObjectCopy, objectCopyOf, type Segment, withCopy } from '../segments/segment.ts';
import type { TieringScene } from '../tiering/scene.ts';
import { ParquetSegmentWriter } from './parquet-segment-writer.ts';

export type Run = readonly [Segment, ...Segment[]];

/** Gives one segment a Parquet file in place of its object, or a few neighbours one between them (O1). */
export class Conversion {
  /** @param sources each has an object. Several must have no ledger, and be on one page of the index. */
  constructor(
    private readonly scene: TieringScene,
    private readonly bucket: Bucket,
    private readonly sources: Run,
  ) {}

  /** It lists nothing if one of the sources has gone or changed meanwhile. */
  async run(advance: (marks: TableMarks) => Partial<TableMarks>): Promise<void> {
    const { scene, bucket } = this;
    scene.checkRunning();
    if (!(await this.currentSources())) return;
    const upload = await Upload.begin(scene, bucket, this.sources[0].firstOffset, 'parquet');
    let copy: ObjectCopy;
    try {
      copy = await this.write(upload.key);
      await bucket.vouchFor(() => new SegmentObject(bucket.store, copy).verify());
      scene.checkRunning();
    } catch (error) {
      await upload.giveUp(error);
      if (await this.currentSources()) throw error;
      return;
    }
    await scene.edit(async (head) => {
      const sources = await this.currentSources();
      if (!sources) return upload.discarded(head);
      const marks = head.table as TableMarks;
      const table = { ...marks, ...advance(marks) };
      const edited: Head = { ...upload.settled(head), table, filings: (head.filings ?? 0) + 1 };
      return { head: edited, segment: withCopy(joined(sources), copy) };
    });
  }

  /** As the index has them now, since a ledger may have gone. Nothing unless each still has the same object. */
  private async currentSources(): Promise<Run | undefined> {
    const current: Segment[] = [];
    for (const source of this.sources) {
      const segment = await this.scene.index.segmentAt(source.firstOffset);
      if (!segment || objectCopyOf(segment)?.key !== objectCopyOf(source)?.key) return undefined;
      current.push(segment);
    }
    return current as unknown as Run;
  }

  private async write(key: string): Promise<ObjectCopy> {
    const { scene } = this;
    const { context, index } = scene;
    const { copies: _, ...segment } = joined(this.sources);
    const { truncatedOffset, gaps = [] } = index.head;
    const writer = new ParquetSegmentWriter(scene, this.bucket, {
      key,
      span: segment,
      omissions: { truncatedOffset, gaps },
    });
    try {
      for (const [number, source] of this.sources.entries()) {
        const shift = bytesOf(this.sources.slice(0, number));
        for await (const entries of windowsOf(context, index, source)) {
          scene.checkRunning();
          await writer.write(
            shift === 0
              ? entries
              : entries.map((entry) => ({ ...entry, bytesBefore: entry.bytesBefore + shift })),
          );
        }
      }
      return await writer.finish({
        partitionKey: scene.key,
        ledgerId: await context.ledgers.ids.next(),
        segment,
        gaps: overlapOf(gaps, [segment]),
        truncatedOffset,
        background: (await scene.background?.()) ?? '',
      });
    } finally {
      await writer.settled();
    }
  }
}

/** Its size stays that of the entries as they were sent, which retention and backlogs go by. */
function joined(sources: Run): Segment {
  const { endOffset, lastAppendTime } = sources.at(-1) as Segment;
  const greatestTimestamp = Math.max(...sources.map((source) => source.greatestTimestamp));
  return { ...sources[0], endOffset, lastAppendTime, greatestTimestamp, bytes: bytesOf(sources) };
}
