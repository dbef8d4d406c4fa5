import type { File } from '@varve/runtime';
import { type AlignedBuffer, roundUpToBlock } from '../aligned-buffer.ts';
import { encodeLogHeader, LENGTH_BYTES, LOG_HEADER_BYTES } from './entry-log-format.ts';
import type { StoredEntry } from './entry-range.ts';
import type { Location } from './index-page.ts';
import type { Manifest } from './manifest.ts';

export interface OpenEntryLog {
  readonly logId: number;
  readonly file: File;
  /** Whole blocks. They never change again, so a torn write cannot harm them. */
  durableBytes: number;
}

/** One write to the end of one entry log, staged through aligned memory. */
export class EntryLogAppend {
  private readonly staging: Buffer;
  private stagedBytes = 0;
  private writtenBytes: number;
  private entryBytes = 0;
  private readonly ranges: { ledgerId: number; firstEntryId: number; lastEntryId: number }[] = [];

  constructor(
    private readonly log: OpenEntryLog,
    buffer: AlignedBuffer,
  ) {
    this.staging = buffer.take();
    this.writtenBytes = log.durableBytes;
    if (log.durableBytes === 0) {
      this.staging.set(encodeLogHeader(log.logId));
      this.stagedBytes = LOG_HEADER_BYTES;
    }
  }

  get endOffset(): number {
    return this.writtenBytes + this.stagedBytes;
  }

  /** Adds the entry if that takes no I/O, which is the usual case. */
  tryAdd(ledgerId: number, { entryId, entry }: StoredEntry): Location | undefined {
    if (this.stagedBytes + LENGTH_BYTES + entry.length > this.staging.length) return undefined;
    const location = this.note(ledgerId, entryId, entry.length);
    this.staging.writeUInt32BE(entry.length, this.stagedBytes);
    this.staging.set(entry, this.stagedBytes + LENGTH_BYTES);
    this.stagedBytes += LENGTH_BYTES + entry.length;
    return location;
  }

  async add(ledgerId: number, { entryId, entry }: StoredEntry): Promise<Location> {
    const location = this.note(ledgerId, entryId, entry.length);
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32BE(entry.length);
    await this.stream(length);
    await this.stream(entry);
    return location;
  }

  /** Makes everything that was added durable. */
  async finish(): Promise<Manifest> {
    const { log, endOffset, entryBytes, ranges } = this;
    const startOffset = log.durableBytes;
    await this.stream(Buffer.alloc(roundUpToBlock(endOffset + LENGTH_BYTES) - endOffset));
    await this.writeStaged();
    await log.file.sync();
    log.durableBytes = this.writtenBytes;
    return { logId: log.logId, startOffset, endOffset, entryBytes, ranges };
  }

  private note(ledgerId: number, entryId: number, bytes: number): Location {
    const range = this.ranges.at(-1);
    if (range?.ledgerId === ledgerId) range.lastEntryId = entryId;
    else this.ranges.push({ ledgerId, firstEntryId: entryId, lastEntryId: entryId });
    this.entryBytes += bytes;
    return { entryId, logId: this.log.logId, offset: this.endOffset + LENGTH_BYTES, bytes };
  }

  private async stream(source: Buffer): Promise<void> {
    for (let taken = 0; taken < source.length; ) {
      if (this.stagedBytes === this.staging.length) await this.writeStaged();
      const copied = source.copy(this.staging, this.stagedBytes, taken);
      this.stagedBytes += copied;
      taken += copied;
    }
  }

  private async writeStaged(): Promise<void> {
    await this.log.file.write(this.staging.subarray(0, this.stagedBytes), this.writtenBytes);
    this.writtenBytes += this.stagedBytes;
    this.stagedBytes = 0;
  }
}
