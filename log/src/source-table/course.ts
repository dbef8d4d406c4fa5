import type { SourceSettings } from '../log-settings.ts';
import { lineageOf, type Snapshot, type TableMetadata } from './iceberg/table-metadata.ts';
import { goOnAfter, SourceError } from './source-error.ts';
import type { Position, SourceMarks } from './source-records.ts';

/** What to do next about a table. */
export type Move =
  /** Take up this position, which adds no rows. */
  | { readonly kind: 'pass'; readonly marks: Pick<SourceMarks, 'position' | 'obeyedAfter'> }
  | {
      readonly kind: 'index';
      readonly snapshot: Snapshot;
      readonly isWhole: boolean;
      readonly fileCount: number;
    };

/** Nothing if the partition has all that the table has. Throws `SourceError` where going on could misread it. */
export function nextMove(
  metadata: TableMetadata,
  marks: SourceMarks,
  settings: SourceSettings,
): Move | undefined {
  const lineage = lineageOf(metadata);
  const { position } = marks;
  const { after } = settings;
  if (after !== undefined && after !== marks.obeyedAfter)
    return {
      kind: 'pass',
      marks: { position: positionAfter(after, metadata, position), obeyedAfter: after },
    };
  // So that the same snapshot can be named again, after a second rollback to it.
  if (after === undefined && marks.obeyedAfter !== undefined)
    return { kind: 'pass', marks: { position, obeyedAfter: undefined } };

  const current = lineage.at(-1);
  if (!position) return current && { kind: 'index', snapshot: current, isWhole: true, fileCount: 0 };
  if (position.tableUuid !== metadata['table-uuid'])
    throw lostTrack(
      `the table ${position.tableUuid} has been replaced by ${metadata['table-uuid']}`,
      current,
      after,
    );

  const at = placeOf(position, metadata);
  if (at === undefined) throw lostTrack(whyMissing(position, metadata, lineage), current, after);
  const begun = lineage[at];
  if (position.progress && begun) return { kind: 'index', snapshot: begun, ...position.progress };
  const next = lineage[at + 1];
  return next && moveFor(next, metadata, settings);
}

export function positionAt(metadata: TableMetadata, snapshot: Snapshot): Position {
  const { 'snapshot-id': snapshotId, 'sequence-number': sequence } = snapshot;
  return { tableUuid: metadata['table-uuid'], snapshotId, sequence };
}

function moveFor(snapshot: Snapshot, metadata: TableMetadata, { skipsChanges }: SourceSettings): Move {
  const operation = snapshot.summary?.operation;
  if (operation === 'append') return { kind: 'index', snapshot, isWhole: false, fileCount: 0 };
  // A `replace` only rewrites files: the table's rows are the same after it.
  const isChange = operation === 'delete' || operation === 'overwrite';
  if (operation === 'replace' || (isChange && skipsChanges))
    return { kind: 'pass', marks: { position: positionAt(metadata, snapshot) } };
  const id = snapshot['snapshot-id'];
  const remedy = isChange ? `${goOnAfter(id)}, or table.source.changes=skip to pass all such` : goOnAfter(id);
  throw new SourceError(
    `snapshot ${id} is not an append: its operation is ${operation ?? 'not stated'}`,
    remedy,
  );
}

/** Its index in the lineage, or -1 if it is done with, has expired, and came just before. */
function placeOf({ snapshotId, sequence, progress }: Position, metadata: TableMetadata): number | undefined {
  const lineage = lineageOf(metadata);
  const at = lineage.findIndex((snapshot) => snapshot['snapshot-id'] === snapshotId);
  if (at >= 0) return at;
  const [oldest] = lineage;
  if (!oldest || progress || isKept(snapshotId, metadata)) return undefined;
  const parentId = oldest['parent-snapshot-id'];
  // Some writers forget a parent that expires. Sequence numbers then show that nothing came between.
  const isNext = parentId
    ? parentId === snapshotId
    : sequence > 0 && oldest['sequence-number'] === sequence + 1;
  return isNext ? -1 : undefined;
}

/** It never goes back along the lineage, which would give rows a second offset. */
function positionAfter(id: string, metadata: TableMetadata, present: Position | undefined): Position {
  const lineage = lineageOf(metadata);
  const snapshot = lineage.find((each) => each['snapshot-id'] === id);
  const tableUuid = metadata['table-uuid'];
  const wanted = snapshot ? positionAt(metadata, snapshot) : { tableUuid, snapshotId: id, sequence: 0 };
  const wantedAt = placeOf(wanted, metadata);
  if (wantedAt === undefined) {
    const problem = `table.source.after is ${id}, which is not in the history of the table's current snapshot`;
    throw new SourceError(problem, 'correct it, or take it away');
  }
  const presentAt = present?.tableUuid === tableUuid ? placeOf(present, metadata) : undefined;
  return present && presentAt !== undefined && presentAt > wantedAt ? present : wanted;
}

function isKept(id: string, { snapshots }: TableMetadata): boolean {
  return snapshots.some((snapshot) => snapshot['snapshot-id'] === id);
}

function whyMissing({ snapshotId }: Position, metadata: TableMetadata, lineage: readonly Snapshot[]): string {
  const subject = `snapshot ${snapshotId}, which the topic had reached,`;
  if (isKept(snapshotId, metadata) || lineage.length === 0) return `${subject} has been rolled back`;
  return `${subject} is gone from the table's history: it has expired, or was never committed`;
}

function lostTrack(problem: string, current: Snapshot | undefined, after: string | undefined): SourceError {
  const example = current ? `, such as the current one, ${current['snapshot-id']}` : '';
  const again =
    after === undefined ? '' : `; to name ${after} again, first unset it until this hint has gone`;
  return new SourceError(problem, `set table.source.after to the snapshot to go on after${example}${again}`);
}
