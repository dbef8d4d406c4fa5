import { CURSOR } from './cursors/cursors.ts';
import { OffsetSet } from './cursors/offset-set.ts';
import { addEncodedOffsets } from './cursors/offset-set-format.ts';
import type { LogContext } from './log-context.ts';
import { closedBytesOf, headPath, headRecord, logStartOf } from './segments/index-records.ts';
import { storedValuesOf } from './state/partition-state.ts';
import type { StateLog } from './state/state-log.ts';
import { progressOf, type TierProgress } from './tiering/progress.ts';

/** What a partition held when it was last unloaded. */
export interface Glance {
  readonly startOffset: number;
  readonly endOffset: number;
  readonly storedBytes: number;
  readonly tier: TierProgress;
  readonly cursors: readonly { readonly name: string; readonly mark: number; readonly lag: number }[];
}

/**
 * Looks at a partition without loading it, at the cost of one read of metadata. Nothing if it has no record, or
 * has an open ledger, whose end only a load can tell.
 */
export async function glanceAt(
  { records, diskless }: LogContext,
  state: StateLog,
  key: string,
): Promise<Glance | undefined> {
  const head = (await records.get(headRecord, headPath(key)))?.value;
  if (!head || head.openLedgers.length > 0) return undefined;
  const values = storedValuesOf(head, state, key);

  const startOffset = logStartOf(head);
  const opening = head.openingId === undefined ? undefined : diskless?.opening(head.openingId);
  const endOffset = Math.max(head.endOffset, opening?.endOffset ?? 0);
  const cursors = [...values]
    .filter(([name]) => name.startsWith(CURSOR))
    .map(([name, parts]) => ({ name: name.slice(CURSOR.length), ...lagOf(parts, startOffset, endOffset) }));
  return { startOffset, endOffset, storedBytes: closedBytesOf(head), tier: progressOf(head), cursors };
}

function lagOf(parts: readonly Buffer[], start: number, end: number): { mark: number; lag: number } {
  const acknowledged = new OffsetSet(start);
  // A load during the read may have taken the cursor past the end that the record gave.
  for (const part of parts) addEncodedOffsets(acknowledged, part, Number.POSITIVE_INFINITY);
  const mark = Math.min(acknowledged.mark, end);
  let lag = end - mark;
  for (const [from, to] of acknowledged.runs()) lag -= Math.max(0, Math.min(to, end) - from);
  return { mark, lag };
}
