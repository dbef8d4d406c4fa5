import { invariant, KiB } from '@varve/runtime';
import { BLOCK_HEADER_BYTES, encodeEntries, writeBlockHeader } from '../block.ts';
import type { LogEntry, Span } from '../entry.ts';
import { gapAt, NO_GAPS, pastGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import { CopyReader } from '../reading/copy-reader.ts';
import { NO_TIMESTAMP } from '../segments/segment.ts';
import type { SegmentList } from '../segments/segment-list.ts';

/** The worker would hold a larger one past two young collections, and then only a full one could free it. */
const BLOCK_BYTES = 192 * KiB;

/** A list's entries within a span, as blocks for the worker. It reads one ahead, and leaves the readers' cache alone. */
export async function* feedOf(context: LogContext, list: SegmentList, span: Span): AsyncGenerator<Buffer> {
  const windows = windowsOf(context, list, span);
  for (let next = await windows.next(); !next.done; ) {
    const following = windows.next();
    // Its failure is met when its turn comes, if that does.
    following.catch(() => {});
    yield* blocksOf(next.value.filter(isCompactable));
    next = await following;
  }
}

async function* windowsOf(context: LogContext, list: SegmentList, span: Span): AsyncGenerator<LogEntry[]> {
  const reader = new CopyReader(context, list);
  const gaps = list.head.gaps ?? NO_GAPS;
  let hint: number | undefined;
  for (let offset = pastGaps(gaps, span.firstOffset); offset < span.endOffset; ) {
    const segment = await list.segmentAt(offset);
    if (!segment) return;
    if (offset < segment.firstOffset) {
      offset = pastGaps(gaps, segment.firstOffset);
      continue;
    }
    const from = offset;
    const isAhead = ({ endOffset }: Pick<Span, 'endOffset'>): boolean => endOffset > from;
    const run = await reader.readFrom({ segment }, isAhead, {
      hint: from === segment.firstOffset ? 0 : hint,
    });
    const last = run.blocks.at(-1);
    invariant(last, 'what is not on record as lost can be read');
    offset = pastGaps(gaps, last.endOffset);
    hint = offset < segment.endOffset ? run.nextBlockId : undefined;
    const isWanted = (entry: LogEntry): boolean =>
      isAhead(entry) && entry.firstOffset < span.endOffset && !gapAt(gaps, entry.firstOffset);
    yield run.blocks.flatMap(({ entries }) => entries).filter(isWanted);
  }
}

/** A redriven message is an old one again, for a subscription that has it from the raw segments. */
function isCompactable({ kind }: LogEntry): boolean {
  return kind !== 'removed' && kind !== 'redriven';
}

function* blocksOf(entries: readonly LogEntry[]): Generator<Buffer> {
  let [first, bytes] = [0, 0];
  for (const [index, entry] of entries.entries()) {
    bytes += entry.payload.length;
    if (bytes < BLOCK_BYTES && index < entries.length - 1) continue;
    yield blockOf(entries.slice(first, index + 1));
    [first, bytes] = [index + 1, 0];
  }
}

function blockOf(entries: readonly LogEntry[]): Buffer {
  const block = encodeEntries(entries, BLOCK_HEADER_BYTES);
  writeBlockHeader(block, NO_TIMESTAMP, 0);
  return block;
}
