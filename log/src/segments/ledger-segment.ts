import type { LedgerEntry, LedgerReader } from '@varve/bookie';
import { firstIndexByReading, invariant, KiB } from '@varve/runtime';
import { type Block, readBlock } from '../block.ts';
import type { Head } from './index-records.ts';
import { type EntrySource, withoutLostBlocks } from './lost-blocks.ts';
import { type LedgerCopy, ledgerCopyOf, type Segment } from './segment.ts';

/** A search stops when reading the rest costs less than another look. */
const SEARCH_SLACK_BYTES = 64 * KiB;
const LOOK_AHEAD_BLOCKS = 8;

/** A property of blocks that, once true, stays true through the segment. */
export type Reached = (block: Pick<Block, 'endOffset' | 'greatestTimestamp'>) => boolean;

export interface BlockRun {
  readonly blocks: readonly Block[];
  /** Where the next read of the same ledger can start. */
  readonly nextBlockId?: number;
}

/**
 * Finds and reads the blocks of a segment in its ledger. A block's id is its ledger entry's, except that lost blocks
 * are not counted.
 */
export class LedgerSegment {
  private readonly copy: LedgerCopy;
  private readonly ledger: EntrySource;

  constructor(
    private readonly segment: Segment,
    ledger: LedgerReader,
    lostBlocks: Head['lostBlocks'],
  ) {
    const copy = ledgerCopyOf(segment);
    invariant(copy, 'a segment is read from a ledger only if it has one');
    const kept = withoutLostBlocks(copy, ledger, lostBlocks);
    this.copy = kept.copy;
    this.ledger = kept.ledger;
  }

  /** Every block as it is stored, some at a time. */
  async *storedBlocks(maxBytes: number): AsyncGenerator<Buffer[]> {
    for (let blockId = 0; blockId < this.copy.blocks; ) {
      const entries = await this.ledger.read(blockId, { lastEntryId: this.copy.blocks - 1, maxBytes });
      invariant(entries.length > 0, 'a segment holds what its index says');
      blockId += entries.length;
      yield entries.map(({ payload }) => payload);
    }
  }

  /** Rejects unless the first block and the last can be read. */
  async readEnds(): Promise<void> {
    if (this.copy.blocks > 0)
      await Promise.all([0, this.copy.blocks - 1].map((id) => blockAt(this.ledger, id)));
  }

  /** Blocks from the first that has `reached`, or none if all of those are lost. `hint` may not be past it. */
  async readFrom(reached: Reached, maxBytes: number, hint?: number): Promise<BlockRun> {
    let nextBlockId = hint ?? (await this.approach(reached));
    while (nextBlockId < this.copy.blocks) {
      let entries: LedgerEntry[];
      try {
        entries = await this.ledger.read(nextBlockId, { lastEntryId: this.copy.blocks - 1, maxBytes });
      } catch (error) {
        if (await this.mayHaveReached(nextBlockId++, reached)) throw error;
        continue;
      }
      invariant(entries.length > 0, 'a segment holds what its index says');
      nextBlockId += entries.length;
      const blocks = entries.map(({ payload }) => readBlock(payload));
      const first = blocks.findIndex(reached);
      if (first >= 0) return { blocks: blocks.slice(first), nextBlockId };
    }
    return { blocks: [], nextBlockId };
  }

  /** Like `readFrom`, for one block and a property that the sparse index knows nothing of. */
  async firstBlock(reached: (block: Block) => boolean): Promise<Block | undefined> {
    if (this.copy.blocks === 0) return undefined;
    const look = (blockId: number): Promise<boolean> => blockAt(this.ledger, blockId).then(reached);
    return blockAt(this.ledger, await firstIndexByReading(0, this.copy.blocks - 1, look));
  }

  /** A block at, or a little before, the first that has `reached`. */
  private approach(reached: Reached): Promise<number> {
    let low = 0;
    let high = this.copy.blocks - 1;
    for (const [blockId, endOffset, greatestTimestamp] of this.copy.points) {
      if (reached({ endOffset, greatestTimestamp })) high = Math.min(high, blockId);
      else low = blockId + 1;
    }
    const slack = (SEARCH_SLACK_BYTES * this.copy.blocks) / this.segment.bytes;
    const look = (blockId: number): Promise<boolean> =>
      blockAt(this.ledger, blockId).then(reached, () => this.mayHaveReached(blockId, reached));
    return firstIndexByReading(low, high, look, slack);
  }

  /** Judges a block that cannot be read by a later one, so that damage does not hide what lies past it. */
  private async mayHaveReached(blockId: number, reached: Reached): Promise<boolean> {
    const lastId = Math.min(blockId + LOOK_AHEAD_BLOCKS, this.copy.blocks - 1);
    for (let laterId = blockId + 1; laterId <= lastId; laterId++) {
      const later = await blockAt(this.ledger, laterId).catch(() => undefined);
      if (later) return reached({ endOffset: later.firstOffset, greatestTimestamp: later.greatestTimestamp });
    }
    return true;
  }
}

/** Sums up a recovered ledger from its two ends, so that taking over costs the same whatever its size. */
export async function segmentOfRecovered(ledger: LedgerReader): Promise<Segment | undefined> {
  const { end } = ledger;
  invariant(end, 'a recovered ledger is closed');
  if (end.lastEntryId < 0) return undefined;
  const [first, last] = await Promise.all([blockAt(ledger, 0), blockAt(ledger, end.lastEntryId)]);
  const segment = segmentEndingWith(last, {
    ledgerId: ledger.ledgerId,
    firstOffset: first.firstOffset,
    blocks: end.lastEntryId + 1,
    bytes: end.bytes,
  });
  return { ...segment, firstAppendTime: first.appendTime };
}

/** A block says enough of those before it to describe them all, short of a sparse index. */
export function segmentEndingWith(
  last: Block,
  {
    ledgerId,
    blocks,
    firstOffset,
    bytes,
  }: Pick<LedgerCopy, 'ledgerId' | 'blocks'> & Pick<Segment, 'firstOffset' | 'bytes'>,
): Segment {
  return {
    firstOffset,
    endOffset: last.endOffset,
    bytes,
    greatestTimestamp: last.greatestTimestamp,
    lastAppendTime: last.appendTime,
    copies: [{ kind: 'ledger', ledgerId, blocks, points: [] }],
  };
}

async function blockAt(ledger: EntrySource, blockId: number): Promise<Block> {
  const [entry] = await ledger.read(blockId, { lastEntryId: blockId });
  invariant(entry, 'a segment holds what its index says');
  return readBlock(entry.payload);
}
