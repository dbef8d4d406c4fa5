import { type Change, change, versionAfter } from '@varve/metadata';
import pLimit from 'p-limit';
import type { LogContext } from '../log-context.ts';
import type { Bucket } from '../objects/bucket.ts';
import { planDeletion, planLaterDeletion } from '../objects/deletion-records.ts';
import type { Draft } from './draft.ts';
import { layoutPath, type Notice, statePath } from './table-records.ts';
import { stateRecord, type TablePlace, type TableState } from './table-state.ts';

const UPLOADS_AT_ONCE = 4;

export type KeeperContext = LogContext & { readonly bucket: Bucket };

/**
 * A table's state, and the commits that change it. Each replaces the state as it was read, and so rejects with
 * `ConflictError` if another keeper has done anything since.
 */
export class KeptState {
  private constructor(
    private readonly context: KeeperContext,
    private readonly topicId: number,
    public current: TableState | undefined,
    private version: number | undefined,
  ) {}

  static async read(context: KeeperContext, topicId: number): Promise<KeptState> {
    const stored = await context.records.getLatest(stateRecord, statePath(topicId));
    return new KeptState(context, topicId, stored?.value, stored?.version);
  }

  /** For the files of a try that was cut off. */
  async giveUpWriting(): Promise<void> {
    const { current } = this;
    if (!current?.writing.length) return;
    const { runtime, bucket } = this.context;
    const deletion = planDeletion(runtime.random, current.writing, runtime.clock.now());
    await this.commit({ ...current, writing: [] }, [deletion.change]);
    bucket.collector.note(deletion.path);
  }

  /**
   * Records the intent, stores the draft's files, and only then makes `after` the state (O1).
   * @param layoutVersion keeps a table that has just been dropped from coming back
   */
  async publish(draft: Draft, before: TableState, after: TableState, layoutVersion: number): Promise<void> {
    const { bucket } = this.context;
    const guard = change.check(layoutPath(this.topicId), layoutVersion);
    if (draft.files.size > 0) {
      await this.commit({ ...(this.current ?? before), writing: [...draft.files.keys()] }, [guard]);
      try {
        await bucket.vouchFor(() =>
          pLimit(UPLOADS_AT_ONCE).map(draft.files, ([key, bytes]) => bucket.store.put(key, bytes)),
        );
      } catch (error) {
        await this.giveUpWriting();
        throw error;
      }
    }
    await this.commit(after, draft.files.size > 0 ? [] : [guard]);
  }

  /** Puts a version that has been chosen into Delta's log. */
  async copyStaged(): Promise<void> {
    const { current } = this;
    if (!current?.delta.staged.length) return;
    const { store } = this.context.bucket;
    const { delta, garbage } = current;
    for (const { from, to } of delta.staged) await store.put(to, await store.get(from));
    await this.commit(
      {
        ...current,
        delta: { ...delta, staged: [] },
        garbage: [...garbage, ...delta.staged.map(({ from }) => from)],
      },
      [],
    );
  }

  /** Deletes notices that the last snapshot has taken in, and orders the deletion of what it has let go of. */
  async dismiss(notices: ReadonlyMap<string, Notice>): Promise<void> {
    const { current } = this;
    const changes = this.dismissal(notices, current?.garbage ?? []);
    if (current) await this.commit({ ...current, garbage: [] }, changes);
    else await this.context.records.commit(changes);
    this.context.bucket.collector.expect(this.deletableAt(notices));
  }

  /** For a topic that is being deleted. Its data files follow with their partitions' notices. */
  async drop(place: TablePlace, notices: ReadonlyMap<string, Notice>): Promise<void> {
    const { records, bucket } = this.context;
    const { current, version, topicId } = this;
    const layout = layoutPath(topicId);
    for (const name of await records.children(layout))
      await records.commit([change.delete(`${layout}/${name}`, 0)]);
    const layoutVersion = await records.latestVersion(layout);
    await records.commit([
      ...(version === undefined ? [] : [change.delete(statePath(topicId), version)]),
      ...(layoutVersion === undefined ? [] : [change.delete(layout, layoutVersion)]),
      ...this.dismissal(notices, current ? place.keysIn(current) : []),
    ]);
    bucket.collector.expect(this.deletableAt(notices));
  }

  /** A query that begins on the last moment of any snapshot still has the whole of the retention to run in. */
  private deletableAt(notices: ReadonlyMap<string, Notice>): number {
    const noticedMs = Math.max(0, ...[...notices.values()].map((notice) => notice.snapshotMs));
    const { snapshots = [], snapshotMs = noticedMs } = this.current ?? {};
    const expiries = snapshots.map(({ expiresAt = 0 }) => expiresAt);
    return Math.ceil(Math.max(this.context.runtime.clock.now(), ...expiries) + snapshotMs);
  }

  private dismissal(notices: ReadonlyMap<string, Notice>, garbage: readonly string[]): Change[] {
    const keys = [...garbage, ...[...notices.values()].flatMap(({ retiredKeys }) => retiredKeys)];
    const deletion =
      keys.length > 0
        ? [planLaterDeletion(this.context.runtime.random, keys, this.deletableAt(notices))]
        : [];
    return [...[...notices.keys()].map((path) => change.delete(path, 0)), ...deletion];
  }

  private async commit(state: TableState, changes: readonly Change[]): Promise<void> {
    await this.context.records.commit([
      change.put(stateRecord, statePath(this.topicId), state, this.version),
      ...changes,
    ]);
    [this.current, this.version] = [state, versionAfter(this.version)];
  }
}
