import { type Clock, ObjectError, within } from '@varve/runtime';
import type { Block } from './block.ts';
import { type LogEntry, storedBytesOf } from './entry.ts';
import { layoutOf, type Stretch } from './layout.ts';
import type { PartitionLog } from './partition-log.ts';
import { bytesOf, ledgerCopyOf, objectCopyOf, type Segment } from './segments/segment.ts';

const OBJECT_PATIENCE_MS = 3000;

/** Measures the end of a log, which is what a backlog is, in bytes and in time. Each answer may take reads. */
export class Extent {
  constructor(
    private readonly clock: Clock,
    private readonly log: PartitionLog,
  ) {}

  /** Gives up early on a measure from an offset that only objects hold, since their store can hang for minutes. */
  async promptly<T>(offset: number, measure: Promise<T>): Promise<T> {
    const { tier, startOffset, source } = this.log.index.head;
    const mayBeRemote = this.log.compacted.list.segments.some(objectCopyOf) && offset < startOffset;
    if (!source && !mayBeRemote && offset >= (tier?.localOffset ?? 0)) return measure;
    const measured = await within(
      this.clock,
      OBJECT_PATIENCE_MS,
      measure.then((value) => ({ value })),
    );
    if (measured) return measured.value;
    throw new ObjectError(
      'OBJECT_STORE_UNAVAILABLE',
      `the object store gave nothing in ${OBJECT_PATIENCE_MS} ms`,
    );
  }

  /** Of every segment that is kept, in either list, whether or not it is still visible. */
  get storedBytes(): number {
    return this.rawBytes + bytesOf(this.log.compacted.list.segments);
  }

  /** No cursor holds the compacted list back, so a backlog's size counts these alone. */
  get rawBytes(): number {
    return this.log.index.head.bytes + bytesOf(this.log.unfiledSegments);
  }

  async oldestSegment(): Promise<Pick<Segment, 'endOffset' | 'bytes' | 'lastAppendTime'> | undefined> {
    const [oldest = this.log.unfiledSegments[0]] = await this.log.index.oldestSegments();
    return (
      oldest && { endOffset: oldest.endOffset, bytes: oldest.bytes, lastAppendTime: oldest.lastAppendTime }
    );
  }

  /** Where the records are kept. */
  layout(): Promise<Stretch[]> {
    return this.log.despiteTrimming(() => layoutOf(this.log));
  }

  /** The stored size of the entry that holds `offset`, and of all after it. */
  bytesFrom(offset: number): Promise<number> {
    return this.log.despiteTrimming(() => this.measureFrom(offset));
  }

  /** The lowest offset from which the log takes no more than `bytes`. */
  offsetLeaving(bytes: number): Promise<number> {
    return this.log.despiteTrimming(() => this.findBySize(bytes));
  }

  /** The first offset that was appended at or after `time`, by the broker's clock; or else the end. */
  offsetAppendedSince(time: number): Promise<number> {
    return this.log.despiteTrimming(() => this.findByTime(time));
  }

  private async measureFrom(offset: number): Promise<number> {
    const [entry] = await this.log.read(offset);
    if (!entry) return 0;
    let bytes = this.rawBytes;
    for await (const segment of this.log.segments()) {
      if (segment.endOffset > entry.firstOffset)
        return Math.max(bytes - (await this.bytesBefore(entry, segment)), 0);
      bytes -= segment.bytes;
    }
    return 0;
  }

  /** Filing moves entries from one segment to another, so what a cached one says of its place may be out of date. */
  private async bytesBefore(entry: LogEntry, segment: Segment): Promise<number> {
    if (!this.log.index.head.filings || ledgerCopyOf(segment)) return entry.bytesBefore;
    const holds = ({ endOffset }: LogEntry | Block): boolean => endOffset > entry.firstOffset;
    const block = await this.log.firstBlock(segment, holds);
    return (block?.entries.find(holds) ?? entry).bytesBefore;
  }

  private async findBySize(bytes: number): Promise<number> {
    const { endOffset } = this.log;
    let excess = this.rawBytes - bytes;
    for await (const segment of this.log.segments()) {
      if (excess <= 0) return segment.firstOffset;
      if (excess < segment.bytes) {
        const isCut = (entry: LogEntry): boolean => entry.bytesBefore + storedBytesOf(entry) >= excess;
        const block = await this.log.firstBlock(segment, ({ entries }) => entries.some(isCut));
        return (block?.entries.find(isCut) ?? block ?? segment).endOffset;
      }
      excess -= segment.bytes;
    }
    return endOffset;
  }

  private async findByTime(time: number): Promise<number> {
    const { endOffset, startOffset, compacted } = this.log;
    const isBeforeRaw = (offset = startOffset): boolean => offset < startOffset;
    const early = isBeforeRaw(compacted.firstOffset) ? await compacted.offsetAppendedSince(time) : undefined;
    if (early !== undefined && isBeforeRaw(early)) return early;
    const isSince = ({ appendTime }: LogEntry | Block): boolean => appendTime >= time;
    for await (const segment of this.log.segments()) {
      if (segment.lastAppendTime < time) continue;
      const block = await this.log.firstBlock(segment, isSince);
      if (block) return (block.entries.find(isSince) ?? block).firstOffset;
    }
    return endOffset;
  }
}
