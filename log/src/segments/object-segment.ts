import { firstIndexByReading, firstIndexWhere } from '@varve/runtime';
import type { Block } from '../block.ts';
import type { Span } from '../entry.ts';
import { outsideGaps } from '../gaps.ts';
import type { Stretch } from '../objects/object-format.ts';
import { runFrom, type SegmentObject, type StretchDecoder } from '../objects/segment-object.ts';
import type { Reached } from './ledger-segment.ts';
import type { Segment } from './segment.ts';

/** Finds and reads the blocks of a segment in its object. */
export class ObjectSegment {
  constructor(
    private readonly segment: Segment,
    private readonly object: SegmentObject,
    private readonly stretches: readonly Stretch[],
    private readonly gaps: readonly Span[],
    private readonly decode: StretchDecoder,
  ) {}

  /** What one read should fetch: from the first stretch that has `reached`. None if all of those are lost. */
  plan(reached: Reached, maxBytes: number): Stretch[] {
    let first = firstIndexWhere(this.stretches, reached);
    while (this.isWrittenOff(first)) first++;
    return runFrom(this.stretches, first, maxBytes);
  }

  /** Blocks from the first that has `reached`. */
  async read(planned: readonly Stretch[], reached: Reached): Promise<Block[]> {
    return planned.length > 0 ? (await this.object.read(planned, this.decode)).filter(reached) : [];
  }

  /** For a property that the index knows nothing of, and that the last block has. */
  async firstBlock(reached: (block: Block) => boolean): Promise<Block | undefined> {
    const kept = this.stretches.filter((_, number) => !this.isWrittenOff(number));
    if (kept.length === 0) return undefined;
    const blocksAt = (number: number): Promise<Block[]> =>
      this.object.read(kept.slice(number, number + 1), this.decode);
    const look = async (number: number): Promise<boolean> => (await blocksAt(number)).some(reached);
    const blocks = await blocksAt(await firstIndexByReading(0, kept.length - 1, look));
    return blocks.find(reached) ?? blocks.at(-1);
  }

  /** An operator has skipped all of it, so it may be damaged. */
  private isWrittenOff(number: number): boolean {
    const stretch = this.stretches[number];
    if (!stretch || this.gaps.length === 0) return false;
    return outsideGaps(this.gaps, spanOfStretch(this.segment, this.stretches, number)).length === 0;
  }
}

export function spanOfStretch(segment: Span, stretches: readonly Stretch[], number: number): Span {
  return {
    firstOffset: stretches[number - 1]?.endOffset ?? segment.firstOffset,
    endOffset: stretches[number]?.endOffset ?? segment.endOffset,
  };
}
