import { type Change, ConflictError, change, decodeRecord, type Records, type Watch } from '@varve/metadata';
import { Refresher, type Runtime, SerialQueue, type Timer } from '@varve/runtime';
import { Checkpoints, FIRST_FLOOR } from './checkpoints.ts';
import { type Commit, commitFolder, commitPath, commitRecord, DISKLESS_PATH } from './commit-records.ts';
import { type Effects, Sequencer } from './sequencer.ts';

const RETRY_MS = 5000;

export interface Planned {
  readonly commit: Commit;
  /** They take effect with it, or not at all. */
  readonly alongWith?: readonly Change[];
}

/** It is asked again whenever another commit gets in first, and must give nothing if its own is there already. */
export type CommitPlan = (state: Sequencer) => Planned | undefined;

export interface CommitListener {
  applied(commit: Commit, effects: Effects): void;
  /** The state has been replaced by a checkpoint, and the commits between will never be seen. */
  skipped(): void;
}

/** The one order of all diskless writes. This follows it, and appends to it by compare-and-set on the next position. */
export class CommitLog {
  state = new Sequencer();
  readonly checkpoints: Checkpoints;
  /** That of the latest checkpoint that it knows of, and about how much it has applied since. */
  checkpointed = { position: 0, bytesSince: 0 };
  private readonly listeners = new Set<CommitListener>();
  private readonly appends = new SerialQueue();
  private readonly reads = new Refresher(() => this.readToEnd());
  private readonly syncs = new Refresher(() => this.records.sync());
  private watching: { readonly folder: string; readonly watch: Watch } | undefined;
  private retry: Timer | undefined;
  private isStopped = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly records: Records,
  ) {
    this.checkpoints = new Checkpoints(records);
  }

  listen(listener: CommitListener): void {
    this.listeners.add(listener);
  }

  /** From here on it keeps up by itself. */
  follow(): void {
    const folder = commitFolder(this.state.position + 1);
    if (this.isStopped || folder === this.watching?.folder) return;
    this.watching?.watch.cancel();
    this.watching = { folder, watch: this.records.store.watch(folder, () => this.wake()) };
  }

  stop(): void {
    this.isStopped = true;
    this.retry?.cancel();
    this.watching?.watch.cancel();
  }

  /** Resolves when it has applied every commit that was made before the call. */
  async catchUp(): Promise<void> {
    await this.syncs.run();
    await this.reads.run();
  }

  /**
   * Resolves once the commit has been applied here, to its position. The plan has seen the very state that it applies to.
   * @param records may have guards of their own, whose conflicts reject
   */
  append(plan: CommitPlan, records = this.records): Promise<number | undefined> {
    return this.appends.run(async () => {
      for (;;) {
        const position = this.state.position + 1;
        const planned = plan(this.state);
        if (!planned) return undefined;
        if (await this.tryAt(position, planned, records)) return position;
        // The winner's commit is usually in sight already.
        if (this.state.position < position) await this.readNext();
        if (this.state.position < position) await this.catchUp();
      }
    });
  }

  private async tryAt(
    position: number,
    { commit, alongWith = [] }: Planned,
    records: Records,
  ): Promise<boolean> {
    // A broker that is far behind would otherwise find the position free, since it has been trimmed (O2).
    const follows = position === 1 ? FIRST_FLOOR : change.check(commitPath(position - 1), 0);
    try {
      await records.commit([
        follows,
        change.create(commitRecord, commitPath(position), commit),
        ...alongWith,
      ]);
    } catch (error) {
      if (error instanceof ConflictError && error.path.startsWith(`${DISKLESS_PATH}/`)) return false;
      throw error;
    }
    this.apply(position, commit, JSON.stringify(commit).length);
    return true;
  }

  private wake(): void {
    if (this.reads.isQueued) return;
    this.reads.run().catch((err: unknown) => {
      if (this.isStopped) return;
      this.runtime.logger.error({ err }, 'cannot follow the commit log, and will try again');
      this.retry?.cancel();
      this.retry = this.runtime.clock.after(RETRY_MS, () => this.wake());
    });
  }

  /** A missing commit is the end only if no checkpoint lies beyond it (O2). */
  private async readToEnd(): Promise<void> {
    for (;;) {
      if (await this.readNext()) continue;
      const position = await this.checkpoints.latestPosition();
      if (position > this.checkpointed.position) this.checkpointed = { position, bytesSince: 0 };
      if (position <= this.state.position) return this.follow();
      if (!(await this.readNext())) this.skipTo(await this.checkpoints.load());
    }
  }

  private async readNext(): Promise<boolean> {
    const position = this.state.position + 1;
    const path = commitPath(position);
    const node = await this.records.node(path);
    const isNew = node !== undefined && this.state.position < position;
    if (isNew) this.apply(position, decodeRecord(commitRecord, path, node.value), node.value.length);
    return this.state.position >= position;
  }

  /** Reading and appending overlap, so either may find that the other has applied it. */
  private apply(position: number, commit: Commit, bytes: number): void {
    if (position !== this.state.position + 1) return;
    const effects = this.state.apply(commit);
    this.checkpointed.bytesSince += bytes;
    this.follow();
    for (const listener of this.listeners) listener.applied(commit, effects);
  }

  private skipTo(state: Sequencer): void {
    if (state.position <= this.state.position) return;
    const [from, to] = [this.state.position, state.position];
    if (from > 0)
      this.runtime.logger.info({ from, to }, 'fell behind the commit log, and skipped to its checkpoint');
    this.state = state;
    for (const listener of this.listeners) listener.skipped();
  }
}
