import { DAY_MS } from '@varve/protocol/table/terms';
import { MiB } from '@varve/runtime';
import { firstAppendTimeOf } from '../compaction/groups.ts';
import type { LogSettings } from '../log-settings.ts';
import { bytesOf, ledgerCopyOf, objectCopyOf, type Segment } from '../segments/segment.ts';
import type { Run } from './conversion.ts';

/** Of the files, and not of their entries. */
const MAX_MERGED_BYTES = 64 * MiB;
const SEVERAL = 6;
/** A segment is deleted whole, so none may hold much of what retention keeps. */
const SHARE_OF_RETENTION = 1 / 8;

/** Whether nothing but a merge is still to happen to it. */
export function isSettled(segment: Segment): boolean {
  return !ledgerCopyOf(segment) && objectCopyOf(segment)?.parquet !== undefined;
}

/**
 * The first small files that should become one.
 * @param isFinal no more will come beside these. Until then they wait to be several, so that a row is rewritten only a few times.
 */
export function mergeableAmong(
  segments: readonly Segment[],
  isFinal: boolean,
  settings: LogSettings,
): Run | undefined {
  const runs = runsOf(segments, settings);
  for (const [index, run] of runs.entries()) {
    const isClosed = isFinal || index < runs.length - 1;
    const alike = isClosed ? run : withoutLargeHead(run);
    if (alike.length >= (isClosed ? 2 : SEVERAL)) return alike as unknown as Run;
  }
  return undefined;
}

function runsOf(segments: readonly Segment[], { retentionMs, retentionBytes }: LogSettings): Segment[][] {
  const runs: Segment[][] = [];
  for (const segment of segments) {
    if (!isSettled(segment)) break;
    const run = runs.at(-1) ?? [];
    const [first = segment] = run;
    const grown = [...run, segment];
    const joins =
      run.at(-1)?.endOffset === segment.firstOffset &&
      dayOf(first) === dayOf(segment) &&
      segment.lastAppendTime - firstAppendTimeOf(first) <= retentionMs * SHARE_OF_RETENTION &&
      bytesOf(grown) <= retentionBytes * SHARE_OF_RETENTION &&
      grown.every((each) => fileBytesOf([each]) < MAX_MERGED_BYTES / 4) &&
      fileBytesOf(grown) <= MAX_MERGED_BYTES;
    if (joins) run.push(segment);
    else runs.push([segment]);
  }
  return runs;
}

/** One that outweighs all after it together waits for them to grow. */
function withoutLargeHead(run: readonly Segment[]): Segment[] {
  const from = run.findIndex((segment, index) => segment.bytes <= bytesOf(run.slice(index + 1)));
  return from < 0 ? [] : run.slice(from);
}

function fileBytesOf(segments: readonly Segment[]): number {
  return segments.reduce((sum, segment) => sum + (objectCopyOf(segment)?.bytes ?? 0), 0);
}

function dayOf({ greatestTimestamp }: Segment): number {
  return Math.floor(greatestTimestamp / DAY_MS);
}
