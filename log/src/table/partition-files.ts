import type { LogContext } from '../log-context.ts';
import type { TableSettings } from '../log-settings.ts';
import { type ObjectCopy, objectCopyOf, type Segment } from '../segments/segment.ts';
import { SegmentIndex } from '../segments/segment-index.ts';

export interface PartitionFiles {
  /** No two have the same offset. */
  readonly copies: readonly ObjectCopy[];
  readonly settings: TableSettings | undefined;
}

/**
 * The Parquet files of the records that a Kafka consumer would be given, as of one state of the partition's index. Nothing
 * while compaction has got only part of the way through a file, when no choice of files has each record once.
 */
export async function filesOfPartition(
  context: LogContext,
  partitionKey: string,
): Promise<PartitionFiles | undefined> {
  const index = await SegmentIndex.load(context, partitionKey);
  const raw = await segmentsOf(index);
  const { compacted, truncatedOffset = 0, table } = index.head;
  const history = compacted?.isHistory ? compacted.segments : [];
  const rawOffset = history.length > 0 ? (compacted?.endOffset ?? 0) : 0;
  const hasRows = (segment: Segment): boolean =>
    segment.endOffset > truncatedOffset && (objectCopyOf(segment)?.parquet?.rowCount ?? 0) > 0;
  const later = raw.filter((segment) => segment.endOffset > rawOffset && hasRows(segment));
  if ((later[0]?.firstOffset ?? rawOffset) < rawOffset) return undefined;
  const copies = [...history.filter(hasRows), ...later].flatMap((segment) => objectCopyOf(segment) ?? []);
  return { copies, settings: table?.settings };
}

/**
 * A page may be read after it has been rewritten, and then has the same offsets in newer files. Another notice tells of
 * those, and of the ones that they replace. One that has been deleted meanwhile fails the round.
 */
async function segmentsOf(index: SegmentIndex): Promise<Segment[]> {
  const segments: Segment[] = [];
  for await (const segment of index.closedSegments()) segments.push(segment);
  return segments;
}
