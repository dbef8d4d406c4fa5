import type { LedgerWriter } from '@varve/bookie';
import { asBuffer, KiB, MiB, ObjectError } from '@varve/runtime';
import { readBlock } from '../block.ts';
import type { Bucket } from '../objects/bucket.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import { SegmentWriter } from '../objects/segment-writer.ts';
import { withCompacted } from '../segments/head-edits.ts';
import type { CompactedSegment } from '../segments/index-records.ts';
import { compactedLabel } from '../segments/ledger-labels.ts';
import { NO_TIMESTAMP, type ObjectCopy, type Point, type Segment } from '../segments/segment.ts';
import { type Omissions, ParquetSegmentWriter } from '../table/parquet-segment-writer.ts';
import type { PackedBlock } from './block-packer.ts';
import type { Group } from './groups.ts';
import type { CompactionScene } from './scene.ts';

const MAX_UNCONFIRMED_BYTES = 2 * MiB;
const MAX_POINTS = 16;
const LEAST_POINT_SPACING_BYTES = 256 * KiB;

/** Where a compacted segment is to be kept: one of these at least. */
export interface Places {
  readonly ledger: boolean;
  readonly bucket: Bucket | undefined;
}

interface Upload {
  readonly bucket: Bucket;
  readonly key: string;
  readonly writer: Pick<SegmentWriter, 'write' | 'finish' | 'settled'>;
}

/** A table's segment is Parquet from the start, or its rows would be missing from the table until it was converted. */
async function uploadOf(
  scene: CompactionScene,
  bucket: Bucket,
  group: Group,
  omissions: Omissions,
): Promise<Upload> {
  const isTable = scene.settings().table !== undefined;
  const key = await bucket.newKey(scene.objectFolder, group.firstOffset, isTable ? 'parquet' : 'seg');
  if (!isTable) return { bucket, key, writer: new SegmentWriter(bucket.store, key, group.bytes) };
  const parquet = new ParquetSegmentWriter(scene, bucket, { key, span: group, omissions });
  const writer: Upload['writer'] = {
    write: (blocks) => parquet.write(blocks.flatMap((block) => readBlock(block).entries)),
    finish: (description) => parquet.finish(description),
    settled: () => parquet.settled(),
  };
  return { bucket, key, writer };
}

/** Writes the copies of one compacted segment. The partition's record names each before it exists. */
export class Output {
  private readonly points: Point[] = [];
  private appended: Promise<unknown> = Promise.resolve();
  private blockCount = 0;
  private bytes = 0;
  private greatestTimestamp = NO_TIMESTAMP;

  private constructor(
    private readonly scene: CompactionScene,
    private readonly group: Group & { readonly isHistory: boolean },
    private readonly serial: number,
    private readonly ledger: LedgerWriter | undefined,
    private readonly upload: Upload | undefined,
  ) {}

  static async begin(
    scene: CompactionScene,
    group: Output['group'],
    { ledger, bucket }: Places,
    truncatedOffset: number,
  ): Promise<Output> {
    const { gaps } = scene.log.compacted.list;
    const upload = bucket && (await uploadOf(scene, bucket, group, { truncatedOffset, gaps }));
    const key = upload?.key;
    if (!ledger) {
      const serial = await scene.context.ledgers.ids.next();
      await scene.edit((head) => ({ head: withCompacted(head, { writing: { key } }) }));
      return new Output(scene, group, serial, undefined, upload);
    }
    const writer = await scene.createLedger(
      { quorums: scene.settings().quorums, label: compactedLabel({ ...group, partitionKey: scene.key }) },
      (head, ledgerId) => withCompacted(head, { writing: { ledgerId, key } }),
    );
    return new Output(scene, group, writer.ledgerId, writer, upload);
  }

  async write(blocks: readonly PackedBlock[]): Promise<void> {
    const { ledger, upload } = this;
    this.scene.checkRunning();
    for (const block of blocks) {
      this.count(block);
      if (!ledger) continue;
      this.appended = ledger.append(block.bytes);
      // Once one has failed all later ones do, and so does the close.
      this.appended.catch(() => {});
    }
    await upload?.writer.write(blocks.map(({ bytes }) => asBuffer(bytes)));
    if (ledger && ledger.unconfirmedBytes > MAX_UNCONFIRMED_BYTES) await this.appended;
  }

  /** Resolves when the ledger is closed, and the object has been read back (O1). */
  async finish(): Promise<CompactedSegment> {
    const { serial, bytes, greatestTimestamp, ledger, upload } = this;
    const { firstOffset, endOffset, firstAppendTime, lastAppendTime } = this.group;
    const segment = { firstOffset, endOffset, bytes, greatestTimestamp, firstAppendTime, lastAppendTime };
    const copies: Segment['copies'] = [];
    await this.appended;
    await ledger?.close();
    if (ledger)
      copies.push({ kind: 'ledger', ledgerId: serial, blocks: this.blockCount, points: this.points });
    if (upload) copies.push(await this.finishUpload(upload, segment));
    return { ...segment, serial, copies };
  }

  /** The partition's record still names the copies, so the next step or the next owner deletes them. */
  async abandon(cause: unknown): Promise<void> {
    const { upload } = this;
    this.ledger?.abandon();
    if (!upload) return;
    if (cause instanceof ObjectError) upload.bucket.doubt();
    await upload.writer.settled();
    if (this.scene.isStopped) await upload.bucket.withdraw(upload.key);
  }

  private count({ bytes, endOffset, greatestTimestamp }: PackedBlock): void {
    const spacing = Math.max(LEAST_POINT_SPACING_BYTES, this.group.bytes / MAX_POINTS);
    this.bytes += bytes.length;
    this.greatestTimestamp = greatestTimestamp;
    if (this.bytes >= spacing * (this.points.length + 1) && this.points.length < MAX_POINTS)
      this.points.push([this.blockCount, endOffset, greatestTimestamp]);
    this.blockCount++;
  }

  private async finishUpload(
    { bucket, writer }: Upload,
    segment: Omit<Segment, 'copies'>,
  ): Promise<ObjectCopy> {
    const { scene } = this;
    const copy = await writer.finish({
      partitionKey: scene.key,
      ledgerId: this.serial,
      segment,
      compacted: { isHistory: this.group.isHistory },
      gaps: [],
      truncatedOffset: scene.log.index.head.truncatedOffset,
      background: (await scene.background?.()) ?? '',
    });
    await bucket.vouchFor(() => new SegmentObject(bucket.store, copy).verify());
    return copy;
  }
}
