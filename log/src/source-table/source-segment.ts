import { asBuffer, invariant, isObjectFault, MiB, toError } from '@varve/runtime';
import type { Block } from '../block.ts';
import { type LogEntry, placedEntry, storedBytesOf } from '../entry.ts';
import { NO_GAPS, outsideGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import type { Head } from '../segments/index-records.ts';
import type { Segment } from '../segments/segment.ts';
import { notAllowed } from './allowed-files.ts';
import { SOURCE_JOB, type SourceWorker, soundly } from './job.ts';
import type { OpenGroup } from './open-groups.ts';
import type { Batch } from './rows/group-reader.ts';
import { fieldsAt } from './schema-history.ts';
import { unreadable } from './source-error.ts';
import { footerOf } from './source-file.ts';
import type { SourceCopy } from './source-records.ts';
import type { SourceTables } from './source-tables.ts';

const PIECE_BYTES = 8 * MiB;

/** Reads a data file of a followed table as entries. They follow from the file and the index alone, so all brokers agree. */
export class SourceSegment {
  private readonly sources: SourceTables;

  constructor(
    private readonly context: LogContext,
    private readonly head: Pick<Head, 'gaps' | 'source'>,
    private readonly segment: Segment,
    private readonly copy: SourceCopy,
  ) {
    if (!context.sources) throw notAllowed(copy.url);
    this.sources = context.sources;
  }

  /** A window from the entry that holds the offset. None if an operator has skipped the file, which may be gone. */
  async readFrom(offset: number): Promise<Block[]> {
    if (outsideGaps(this.head.gaps ?? NO_GAPS, this.segment).length === 0) return [];
    const row = Math.max(0, offset - this.segment.firstOffset);
    return [this.blockOf(await this.sources.reads(() => this.batchesFrom(row)))];
  }

  /** The first block that has `reached`, or else the last. Nothing if the file has been skipped. */
  async firstBlock(reached: (block: Block) => boolean): Promise<Block | undefined> {
    let [block] = await this.readFrom(this.segment.firstOffset);
    while (block && !reached(block) && block.endOffset < this.segment.endOffset)
      [block] = await this.readFrom(block.endOffset);
    return block;
  }

  /**
   * What is wrong with the file, if anything. It rejects if that cannot be told.
   * @param isThorough reads every row, and not only the footer
   */
  async fault(isThorough: boolean): Promise<string | undefined> {
    try {
      await footerOf(this.sources.files, this.copy, this.segment.bytes);
      if (isThorough) await this.firstBlock(() => false);
      return undefined;
    } catch (error) {
      if (!isObjectFault(error)) throw error;
      return toError(error).message;
    }
  }

  private get key(): string {
    const { firstOffset, greatestTimestamp } = this.segment;
    return JSON.stringify([
      this.copy,
      greatestTimestamp,
      fieldsAt(this.head.source?.schemas ?? [], firstOffset),
    ]);
  }

  private async batchesFrom(fromRow: number): Promise<Batch[]> {
    const { groups, workers } = this.sources;
    const resting = groups.take(this.key, fromRow);
    const worker = resting?.worker ?? workers.start(SOURCE_JOB);
    try {
      const group = resting ?? (await this.open(worker, fromRow));
      const maxBytes = this.context.cache.windowBytes;
      const batches = await soundly(this.copy.url, worker.call('read', { fromRow, maxBytes }));
      group.nextRow = batches.at(-1)?.endRow ?? group.endRow;
      if (group.nextRow < group.endRow) groups.putBack(group);
      else worker.end();
      return batches;
    } catch (error) {
      worker.end();
      throw error;
    }
  }

  private async open(worker: SourceWorker, row: number): Promise<OpenGroup> {
    const { files } = this.sources;
    const { url, constants } = this.copy;
    const { firstOffset, bytes, greatestTimestamp: timestamp } = this.segment;
    const footer = await footerOf(files, this.copy, bytes);
    const file = { footer, fields: fieldsAt(this.head.source?.schemas ?? [], firstOffset), constants };
    const place = (await soundly(url, worker.call('survey', file))).find(({ endRow }) => endRow > row);
    invariant(place, 'a file has a row for each offset of its segment');
    await soundly(url, worker.call('open', { file, place, timestamp }));
    for (let start = place.start; start < place.end; start += PIECE_BYTES) {
      const end = Math.min(start + PIECE_BYTES, place.end);
      const piece = await files.read(url, { start, end });
      if (piece.length < end - start) throw unreadable(url, 'it ends within a row group');
      await worker.call('fill', piece);
    }
    return {
      key: this.key,
      worker,
      bytes: place.end - place.start,
      endRow: place.endRow,
      nextRow: place.firstRow,
    };
  }

  private blockOf(batches: readonly Batch[]): Block {
    const entries = batches.map((batch) => this.entryOf(batch));
    const [first, last] = [entries[0], entries.at(-1)];
    invariant(first && last, 'a row is in a batch');
    return {
      entries,
      firstOffset: first.firstOffset,
      endOffset: last.endOffset,
      appendTime: first.appendTime,
      greatestTimestamp: first.timestamp,
      bytes: entries.reduce((sum, entry) => sum + storedBytesOf(entry), 0),
    };
  }

  /** A segment's size is its file's, and each row counts for an equal share of that. */
  private entryOf({ firstRow, endRow, bytes }: Batch): LogEntry {
    const { firstOffset, endOffset, greatestTimestamp: timestamp, lastAppendTime: appendTime } = this.segment;
    const payload = asBuffer(bytes);
    const bytesBefore = Math.floor((this.segment.bytes * firstRow) / (endOffset - firstOffset));
    return placedEntry(
      { kind: 'records', format: 'kafka', recordCount: endRow - firstRow, timestamp, payload },
      payload,
      { firstOffset: firstOffset + firstRow, appendTime, bytesBefore },
    );
  }
}
