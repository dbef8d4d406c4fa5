import { MiB } from '@varve/runtime';
import { Errand, type Step } from '../errand.ts';
import { planDeletion } from '../objects/deletion-records.ts';
import { estimateCheckpointBytes } from './checkpoint-format.ts';
import { MAX_UPLOADS_AHEAD } from './commit-records.ts';
import { fence, type WriterParts } from './incarnation.ts';
import type { DisklessTuning } from './tuning.ts';

const ROUND_MS = 4000;
const KEYS_PER_DELETION = 64;
const DELETIONS_PER_SWEEP = 32;
/** So much makes a checkpoint due, however few the commits. */
const CHECKPOINT_BYTES = 4 * MiB;
/** What a commit's node costs the metadata store besides its content. */
const NODE_BYTES = 400;

/** Keeps the commit log and the shared objects bounded. Every broker has one, and whichever comes first does the work. */
export class Janitor {
  private readonly errand: Errand;
  /** Times are monotonic, so that no wrong clock, here or at a writer, puts anything off. */
  private notBeforeMs = Number.NEGATIVE_INFINITY;
  /** By writer: its last commit, and when that was first seen here. */
  private heard = new Map<string, { readonly lastNumber: number; readonly atMs: number }>();
  private hasTrimmed = false;

  constructor(
    private readonly parts: WriterParts,
    private readonly tuning: DisklessTuning,
  ) {
    this.errand = new Errand(parts.runtime, 'tidy the commit log', async () => this.plan());
  }

  start(): void {
    const wake = (): void => this.errand.wake();
    this.parts.commits.listen({ applied: wake, skipped: wake });
  }

  stop(): void {
    this.errand.stop();
  }

  private plan(): Step | undefined {
    const { runtime, commits } = this.parts;
    const hasWork = commits.state.spentKeys.length > 0 || this.isLogLong || !this.hasTrimmed;
    const silenceMs = Math.min(...this.silenceDeadlines().values());
    const dueMs = hasWork ? this.notBeforeMs : Math.max(silenceMs, this.notBeforeMs);
    const dueAt = runtime.clock.now() + dueMs - runtime.clock.monotonic();
    return { dueAt, take: () => this.doRound() };
  }

  /** By writer: when it will have been silent for too long. */
  private silenceDeadlines(): Map<string, number> {
    const { runtime, commits } = this.parts;
    const heard: typeof this.heard = new Map();
    for (const [writer, { lastNumber }] of commits.state.writers) {
      const known = this.heard.get(writer);
      heard.set(
        writer,
        known?.lastNumber === lastNumber ? known : { lastNumber, atMs: runtime.clock.monotonic() },
      );
    }
    this.heard = heard;
    return new Map([...heard].map(([writer, { atMs }]) => [writer, atMs + this.tuning.silentMs]));
  }

  private async doRound(): Promise<void> {
    const { runtime, commits } = this.parts;
    // Brokers drift apart, so that they seldom race.
    this.notBeforeMs = runtime.clock.monotonic() + ROUND_MS * (0.5 + runtime.random.fraction());
    await commits.catchUp();
    for (const [writer, deadlineMs] of this.silenceDeadlines()) {
      if (deadlineMs > runtime.clock.monotonic()) continue;
      if (await fence(this.parts, writer, (last) => last + MAX_UPLOADS_AHEAD))
        runtime.logger.info({ writer }, 'fenced a diskless writer that had fallen silent');
    }
    while (commits.state.spentKeys.length > 0) await this.sweep();
    if (this.isCheckpointDue) {
      this.hasTrimmed = false;
      await commits.checkpoints.take(() => commits.state, commits.checkpointed.position);
      await commits.catchUp();
    }
    if (!this.hasTrimmed) await commits.checkpoints.trim();
    this.hasTrimmed = true;
  }

  private get isLogLong(): boolean {
    return (
      this.commitsSince >= this.tuning.checkpointCommits ||
      this.parts.commits.checkpointed.bytesSince >= CHECKPOINT_BYTES
    );
  }

  /** Most slices are filed at once, and the checkpoint waits for that, unless the log outgrows it first. */
  private get isCheckpointDue(): boolean {
    const { state, checkpointed } = this.parts.commits;
    const logBytes = checkpointed.bytesSince + NODE_BYTES * this.commitsSince;
    return this.isLogLong && logBytes >= estimateCheckpointBytes(state);
  }

  private get commitsSince(): number {
    const { state, checkpointed } = this.parts.commits;
    return state.position - checkpointed.position;
  }

  private async sweep(): Promise<void> {
    const { runtime, bucket, commits } = this.parts;
    let paths: string[] = [];
    await commits.append(({ spentKeys }) => {
      const keys = spentKeys.slice(0, KEYS_PER_DELETION * DELETIONS_PER_SWEEP);
      const deletions = Array.from({ length: Math.ceil(keys.length / KEYS_PER_DELETION) }, (_, index) =>
        planDeletion(runtime.random, keys.slice(index * KEYS_PER_DELETION, (index + 1) * KEYS_PER_DELETION)),
      );
      paths = deletions.map(({ path }) => path);
      if (keys.length === 0) return undefined;
      return {
        commit: { kind: 'sweep', objectCount: keys.length },
        alongWith: deletions.map(({ change }) => change),
      };
    });
    for (const path of paths) bucket.collector.note(path);
  }
}
