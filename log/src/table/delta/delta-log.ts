import type { Draft } from '../draft.ts';
import type { DataFile } from '../iceberg/manifest-format.ts';
import type { TableState } from '../table-state.ts';
import { type Action, addAction, describingActions, removeAction } from './actions.ts';

const VERSIONS_PER_CHECKPOINT = 20;

export interface DeltaChanges {
  readonly added: readonly DataFile[];
  readonly removed: readonly DataFile[];
  /** All that the table has after these. */
  all(): Promise<DataFile[]>;
  checkpoint(actions: readonly Action[]): Promise<Uint8Array>;
}

export function hasDeltaLog({ delta }: TableState): boolean {
  return delta.nextVersion > delta.firstVersion;
}

export function withoutDeltaLog({ place }: Draft, state: TableState): TableState {
  const { delta, garbage } = state;
  return {
    ...state,
    delta: { ...delta, firstVersion: delta.nextVersion },
    garbage: [...garbage, ...place.deltaKeys(delta)],
  };
}

/**
 * The state after one more version. Delta's own writers rely on a write that fails if the object exists. Here the
 * version is staged under a key of its own, and is copied into the log only once the table's record has chosen it.
 */
export async function withDeltaVersion(
  draft: Draft,
  before: TableState,
  changes: DeltaChanges,
): Promise<TableState> {
  const { place, layout, now } = draft;
  const { firstVersion, nextVersion: version, revision } = before.delta;
  const isFirst = !hasDeltaLog(before);
  const takesCheckpoint = isFirst || version - firstVersion >= VERSIONS_PER_CHECKPOINT;
  const all = takesCheckpoint ? await changes.all() : [];
  const isData = isFirst || before.snapshots.at(-1)?.operation !== 'replace';
  const actions = [
    { commitInfo: { timestamp: now, operation: isData ? 'WRITE' : 'OPTIMIZE', engineInfo: 'Varve' } },
    ...(isFirst || revision !== layout.revision ? describingActions(place, layout) : []),
    ...(isFirst ? [] : changes.removed).map((file) => removeAction(place, file, now, isData)),
    ...(isFirst ? all : changes.added).map((file) => addAction(place, file, now, isData)),
  ];
  const commit = { from: draft.keyFor('delta.json'), to: place.deltaKey(version, 'json') };
  draft.add(commit.from, Buffer.from(actions.map((action) => `${JSON.stringify(action)}\n`).join('')));
  const staged = [commit];
  if (takesCheckpoint) {
    const checkpoint = {
      from: draft.keyFor('delta.parquet'),
      to: place.deltaKey(version, 'checkpoint.parquet'),
    };
    const whole = [
      ...describingActions(place, layout),
      ...all.map((file) => addAction(place, file, now, false)),
    ];
    draft.add(checkpoint.from, Buffer.from(await changes.checkpoint(whole)));
    // It goes first, since a log that is begun again may follow versions that say something else.
    staged.unshift(checkpoint);
  }
  const state = takesCheckpoint ? withoutDeltaLog(draft, before) : before;
  return { ...state, delta: { ...state.delta, nextVersion: version + 1, revision: layout.revision, staged } };
}
