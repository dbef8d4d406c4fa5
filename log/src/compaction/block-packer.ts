import { BLOCK_HEADER_BYTES, encodeEntries, writeBlockHeader } from '../block.ts';
import { type LogEntry, storedBytesOf } from '../entry.ts';
import { removalsOver } from '../removals.ts';
import { NO_TIMESTAMP } from '../segments/segment.ts';

export interface PackedBlock {
  readonly bytes: Uint8Array;
  readonly endOffset: number;
  readonly greatestTimestamp: number;
}

/** Makes the blocks of a compacted segment. They span all its offsets, since it fills what lies between its entries. */
export class BlockPacker {
  /** That of the latest entry passed, kept or not, which a filling takes for its own. */
  appendTime = 0;
  private readonly full: PackedBlock[] = [];
  /** Copies, since a small entry would keep in memory all that was read with it. */
  private pieces: Buffer[] = [];
  private pieceBytes = 0;
  private bytesBefore = 0;
  private greatestTimestamp = NO_TIMESTAMP;

  constructor(
    private endOffset: number,
    private readonly blockBytes: number,
  ) {}

  add(entry: LogEntry): void {
    this.fillTo(entry.firstOffset);
    this.append(entry);
  }

  /** The blocks that are complete, and have not been taken. */
  take(): PackedBlock[] {
    return this.full.splice(0);
  }

  finish(endOffset: number): PackedBlock[] {
    this.fillTo(endOffset);
    this.endBlock();
    return this.take();
  }

  private fillTo(offset: number): void {
    for (const entry of removalsOver({ firstOffset: this.endOffset, endOffset: offset }, this.appendTime))
      this.append(entry);
  }

  private append(entry: LogEntry): void {
    const bytes = storedBytesOf(entry);
    if (this.pieceBytes + bytes > this.blockBytes) this.endBlock();
    this.pieces.push(encodeEntries([entry]));
    this.pieceBytes += bytes;
    this.endOffset = entry.endOffset;
    this.greatestTimestamp = Math.max(this.greatestTimestamp, entry.timestamp);
  }

  private endBlock(): void {
    if (this.pieces.length === 0) return;
    const { endOffset, greatestTimestamp } = this;
    const bytes = Buffer.concat([Buffer.alloc(BLOCK_HEADER_BYTES), ...this.pieces]);
    writeBlockHeader(bytes, greatestTimestamp, this.bytesBefore);
    this.full.push({ bytes, endOffset, greatestTimestamp });
    this.bytesBefore += bytes.length;
    this.pieces = [];
    this.pieceBytes = 0;
  }
}
