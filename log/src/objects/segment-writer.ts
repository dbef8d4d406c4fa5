import { crc32c, MiB, type ObjectStore, ObjectWriter } from '@varve/runtime';
import { readBlock } from '../block.ts';
import type { ObjectCopy } from '../segments/segment.ts';
import { blockPrefix, copyOf, type Description, encodeEnding, type Stretch } from './object-format.ts';

/** More make a seek cheaper, and the index larger. */
const USUAL_STRETCH_COUNT = 1024;
const LONGEST_STRETCH_BYTES = MiB;
/** So the shortest is 64 KiB in a real store, and tiny in the simulation. */
const MOST_STRETCHES_PER_PART = 128;

/** Writes a segment's blocks, as they are, to an object. */
export class SegmentWriter {
  private readonly object: ObjectWriter;
  private readonly stretchBytes: number;
  private readonly stretches: Stretch[] = [];
  private startByte = 0;
  private checksum = 0;
  private lastBlock: Buffer | undefined;

  constructor(
    store: ObjectStore,
    private readonly key: string,
    expectedBytes: number,
  ) {
    this.object = new ObjectWriter(store, key);
    const shortest = store.partBytes / MOST_STRETCHES_PER_PART;
    const usual = expectedBytes / USUAL_STRETCH_COUNT;
    this.stretchBytes = Math.min(Math.max(usual, shortest), LONGEST_STRETCH_BYTES);
  }

  /** One call at a time. The last block must stay unchanged until the next. */
  write(blocks: readonly Buffer[]): Promise<void> {
    const pieces: Buffer[] = [];
    let endByte = this.object.bytes;
    for (const block of blocks) {
      const prefix = blockPrefix(block);
      pieces.push(prefix, block);
      endByte += prefix.length + block.length;
      this.checksum = crc32c(block, crc32c(prefix, this.checksum));
      this.lastBlock = block;
      if (endByte - this.startByte >= this.stretchBytes) this.endStretch(endByte);
    }
    return this.object.write(pieces);
  }

  async finish(description: Description): Promise<ObjectCopy> {
    this.endStretch(this.object.bytes);
    const ending = encodeEnding(description, this.stretches);
    await this.object.write([ending]);
    await this.object.finish();
    const { bytes } = this.object;
    return copyOf({ key: this.key, bytes }, ending, bytes);
  }

  /** After a failure: resolves when nothing is on its way any more. */
  settled(): Promise<void> {
    return this.object.settled();
  }

  private endStretch(endByte: number): void {
    if (!this.lastBlock) return;
    const { endOffset, greatestTimestamp } = readBlock(this.lastBlock);
    const { startByte, checksum } = this;
    this.stretches.push({ startByte, endByte, endOffset, greatestTimestamp, checksum });
    this.startByte = endByte;
    this.checksum = 0;
    this.lastBlock = undefined;
  }
}
