import { invariant } from '@varve/runtime';
import type { LogEntry, Span } from '../entry.ts';
import { gapAt, NO_GAPS, pastGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import type { SegmentList } from '../segments/segment-list.ts';
import { CopyReader } from './copy-reader.ts';

/** A list's entries within a span, for rewriting them. It reads one window ahead, and leaves the readers' cache alone. */
export async function* windowsOf(
  context: LogContext,
  list: SegmentList,
  span: Span,
): AsyncGenerator<LogEntry[]> {
  const windows = inTurn(context, list, span);
  for (let next = await windows.next(); !next.done; ) {
    const following = windows.next();
    // Its failure is met when its turn comes, if that does.
    following.catch(() => {});
    yield next.value;
    next = await following;
  }
}

async function* inTurn(context: LogContext, list: SegmentList, span: Span): AsyncGenerator<LogEntry[]> {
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
      isForRewriting: true,
      offset: from,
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
