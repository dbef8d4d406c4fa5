import { BLOCK_BYTES, type Disk, type File, KiB, MiB } from '@varve/runtime';
import { AlignedBuffer } from '../aligned-buffer.ts';
import {
  emptyJournalFile,
  type JournalPosition,
  type JournalRun,
  journalFilePath,
  START_OF_RUN,
} from './journal-files.ts';
import { groupBytes, writeGroup } from './journal-group.ts';
import type { JournalRecord } from './journal-record.ts';

/** A write that grows a file also commits the file system's own journal, so small groups grow it in steps. */
const GROWTH_BYTES = 256 * KiB;
const LARGEST_USUAL_GROUP_BYTES = 2 * MiB;

interface OpenFile {
  readonly generation: number;
  readonly file: File;
  bytes: number;
}

/** Puts groups into the ring of files, one at a time. */
export class JournalWriter {
  /** Only a group of one record is ever larger. */
  readonly usualGroupBytes: number;
  private readonly fileBytes: number;
  private readonly buffer: AlignedBuffer;
  /** By generation, how far a large entry has taken its file past the usual size. */
  private readonly stretches = new Map<number, number>();
  private end = START_OF_RUN;
  private current: OpenFile | undefined;

  constructor(
    private readonly disk: Disk,
    private readonly directory: string,
    private readonly run: JournalRun,
    fileBytes: number,
  ) {
    this.fileBytes = fileBytes - (fileBytes % BLOCK_BYTES);
    this.usualGroupBytes = Math.min(LARGEST_USUAL_GROUP_BYTES, this.fileBytes);
    this.buffer = new AlignedBuffer(disk, this.usualGroupBytes);
  }

  get stretchedBytes(): number {
    let bytes = 0;
    for (const stretch of this.stretches.values()) bytes += stretch;
    return bytes;
  }

  stretchFor(bodyBytes: number): number {
    return Math.max(0, groupBytes(bodyBytes) - this.fileBytes);
  }

  /** Gives back stretched files. A checkpoint must cover them, and they must not be free for reuse yet (D6). */
  async shrinkBefore(firstNeeded: number): Promise<void> {
    for (const generation of this.stretches.keys()) {
      if (generation >= firstNeeded) return;
      await emptyJournalFile(this.disk, this.directory, generation % this.run.fileCount);
      this.stretches.delete(generation);
    }
  }

  /** Where the next group would go. One that is larger than a file has a file to itself, and stretches it. */
  placeFor(bodyBytes: number): JournalPosition {
    const { generation, offset, sequence } = this.end;
    const fits = offset === 0 || offset + groupBytes(bodyBytes) <= this.fileBytes;
    return fits ? this.end : { generation: generation + 1, offset: 0, sequence };
  }

  /** Resolves, once the group is durable, to the position after it. */
  async write(records: readonly JournalRecord[], bodyBytes: number): Promise<JournalPosition> {
    const position = this.placeFor(bodyBytes);
    const { generation, offset, sequence } = position;
    const target = this.current?.generation === generation ? this.current : await this.open(generation);

    const bytes = groupBytes(bodyBytes);
    const grows = offset + bytes > target.bytes;
    const writeBytes = grows ? Math.max(bytes, Math.min(GROWTH_BYTES, this.fileBytes - offset)) : bytes;
    const blocks = this.buffer.take(writeBytes).subarray(0, writeBytes);
    writeGroup(blocks, this.run.secret, position, records);
    blocks.fill(0, bytes);
    await target.file.write(blocks, offset);

    if (bytes > this.fileBytes) this.stretches.set(generation, bytes - this.fileBytes);
    target.bytes = Math.max(target.bytes, offset + writeBytes);
    this.end = { generation, offset: offset + bytes, sequence: sequence + 1 };
    return this.end;
  }

  releaseMemory(): void {
    this.buffer.release();
  }

  async close(): Promise<void> {
    const file = this.current?.file;
    this.current = undefined;
    await file?.close();
  }

  private async open(generation: number): Promise<OpenFile> {
    await this.close();
    const path = journalFilePath(this.directory, this.run, generation);
    const file = await this.disk.open(path, { direct: true, writeThrough: true });
    this.current = { generation, file, bytes: await file.size() };
    return this.current;
  }
}
