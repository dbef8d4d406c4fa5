import { KiB } from '@varve/runtime';
import { BLOCK_HEADER_BYTES, encodeEntries, writeBlockHeader } from '../block.ts';
import type { LogEntry, Span } from '../entry.ts';
import type { LogContext } from '../log-context.ts';
import { windowsOf } from '../reading/windows.ts';
import { NO_TIMESTAMP } from '../segments/segment.ts';
import type { SegmentList } from '../segments/segment-list.ts';

/** The worker would hold a larger one past two young collections, and then only a full one could free it. */
const BLOCK_BYTES = 192 * KiB;

/** A list's entries within a span, as blocks for the worker. */
export async function* feedOf(context: LogContext, list: SegmentList, span: Span): AsyncGenerator<Buffer> {
  for await (const entries of windowsOf(context, list, span)) yield* blocksOf(entries.filter(isCompactable));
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
