import { asBuffer, crc32c, ObjectWriter, type RunningJob } from '@varve/runtime';
import type { LogEntry, Span } from '../entry.ts';
import type { ErrandHost } from '../errand-host.ts';
import { mergeGaps, overlapOf } from '../gaps.ts';
import type { Bucket } from '../objects/bucket.ts';
import { copyOf, type Description, encodeEnding, type Stretch } from '../objects/object-format.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { removalsOver } from '../removals.ts';
import type { ObjectCopy } from '../segments/segment.ts';
import type { WrittenStretch } from './parquet/file-writer.ts';
import { PARQUET_JOB, type ParquetWork } from './parquet/job.ts';
import { parcelOf } from './parquet/parcel.ts';
import type { TableLayout } from './table-file.ts';
import { placeInTable } from './table-records.ts';

/** The offsets that no reader is given any more. */
export interface Omissions {
  readonly truncatedOffset?: number | undefined;
  readonly gaps?: readonly Span[] | undefined;
}

export function omittedCountOf({ truncatedOffset = 0, gaps = [] }: Omissions, span: Span): number {
  const omitted = overlapOf(mergeGaps([{ firstOffset: 0, endOffset: truncatedOffset }, ...gaps]), [span]);
  return omitted.reduce((sum, { firstOffset, endOffset }) => sum + endOffset - firstOffset, 0);
}

export interface ParquetOrder {
  readonly key: string;
  readonly span: Span;
  /** As they were before any entry was read. */
  readonly omissions: Omissions;
}

interface Begun {
  readonly work: RunningJob<ParquetWork>;
  readonly layout: TableLayout;
}

/** Writes a segment's entries to an object that is also a Parquet file. A worker makes the bytes. */
export class ParquetSegmentWriter {
  private readonly stretches: Stretch[] = [];
  private endOffset: number;
  private appendTime: number | undefined;

  private readonly object: ObjectWriter;
  private begun: Promise<Begun> | undefined;

  /** It holds a worker from its first use until it has finished or `settled`. */
  constructor(
    private readonly host: ErrandHost,
    { store }: Bucket,
    private readonly order: ParquetOrder,
  ) {
    this.object = new ObjectWriter(store, order.key);
    this.endOffset = order.span.firstOffset;
  }

  /** One call at a time. The offsets that they pass over are filled. */
  async write(entries: readonly LogEntry[]): Promise<void> {
    const { truncatedOffset = 0 } = this.order.omissions;
    const filled: LogEntry[] = [];
    for (const entry of entries) {
      if (entry.endOffset <= truncatedOffset) continue;
      if (entry.firstOffset > this.endOffset)
        filled.push(...this.fillingTo(entry.firstOffset, entry.appendTime));
      filled.push(entry);
      [this.endOffset, this.appendTime] = [entry.endOffset, entry.appendTime];
    }
    await this.add(filled);
  }

  async finish(description: Description): Promise<ObjectCopy> {
    const { key, span, omissions } = this.order;
    await this.add(this.fillingTo(span.endOffset, description.segment.lastAppendTime));
    const { work, layout } = await this.begin();
    const { stretches, footer, rowCount, statistics } = await work.call('finish', undefined);
    work.end();
    await this.store(stretches);
    const omittedCount = omittedCountOf(omissions, span);
    const table = { layout, rowCount, omittedCount, statistics, footerChecksum: crc32c(Buffer.from(footer)) };
    const ending = encodeEnding({ ...description, table }, this.stretches);
    await this.object.write([ending, Buffer.from(footer)]);
    await this.object.finish();
    const { bytes } = this.object;
    return copyOf({ key, bytes }, ending, bytes - footer.length, table);
  }

  /** Frees the worker, and resolves when nothing is on its way any more. */
  async settled(): Promise<void> {
    await Promise.allSettled([this.begun?.then(({ work }) => work.end()), this.object.settled()]);
  }

  private begin(): Promise<Begun> {
    this.begun ??= beginFile(this.host, this.order.omissions);
    return this.begun;
  }

  private fillingTo(endOffset: number, laterTime: number): LogEntry[] {
    return removalsOver({ firstOffset: this.endOffset, endOffset }, this.appendTime ?? laterTime);
  }

  private async add(entries: readonly LogEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const { work } = await this.begin();
    await this.store(await work.call('add', parcelOf(entries)));
  }

  private async store(written: readonly WrittenStretch[]): Promise<void> {
    for (const { bytes: view, endOffset, greatestTimestamp } of written) {
      const bytes = asBuffer(view);
      const startByte = this.object.bytes;
      this.stretches.push({
        startByte,
        endByte: startByte + bytes.length,
        endOffset,
        greatestTimestamp,
        checksum: crc32c(bytes),
      });
      await this.object.write([bytes]);
    }
  }
}

/** Every record of a closed segment was written after its schema was registered, so the columns are fixed here. */
async function beginFile(
  { context, key, schemas: schemasOf }: ErrandHost,
  { truncatedOffset = 0 }: Omissions,
): Promise<Begun> {
  const { tables, records } = context;
  if (!tables) throw noObjectStore();
  const { topicId, partition } = placeInTable(key);
  const current = (await schemasOf?.()) ?? [];
  const work = tables.workers.converting.start(PARQUET_JOB);
  try {
    const { layout, schemas } = await tables.layouts.adopt(records, topicId, current, work);
    await work.call('begin', {
      partition,
      columns: layout.columns,
      schemas,
      truncatedOffset,
      groupBytes: tables.tuning.groupBytes,
    });
    return { work, layout };
  } catch (error) {
    work.end();
    throw error;
  }
}
