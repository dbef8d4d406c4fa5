import { type Deferred, deferred, MiB, type Runtime, toError } from '@varve/runtime';
import { PathListeners, SessionStatus } from '../listeners.ts';
import {
  MetadataError,
  type MetadataStore,
  type Operation,
  type SessionState,
  type StoredNode,
  storeClosed,
  type Watch,
} from '../store.ts';
import { Draft } from '../tree/draft.ts';
import { planCommit } from '../tree/plan-commit.ts';
import { copyForReader, type NodeChange, pathsAffectedBy } from '../tree/tree.ts';
import { commitBytes, validateCommit, validatePath } from '../validation.ts';
import { ChainedStore } from './commit-chain.ts';
import { readExcerpt } from './excerpt.ts';
import { settleFormat } from './format.ts';
import { StoredTree } from './stored-tree.ts';

const MAX_GROUP_BYTES = 8 * MiB;
/** There is one client, whose session lasts until the store closes. */
const ONLY_SESSION = 1;

type EmbeddedRuntime = Pick<Runtime, 'clock' | 'disk' | 'halt'>;

interface WaitingCommit {
  readonly operations: readonly Operation[];
  readonly outcome: Deferred<void>;
}

/** Opens or creates the store in `directory`. The caller must hold the lock of its data directory. */
export async function openEmbeddedStore(runtime: EmbeddedRuntime, directory: string): Promise<MetadataStore> {
  let keyValues = await runtime.disk.openKeyValueStore(directory);
  try {
    keyValues = await ChainedStore.over(keyValues, runtime.disk, directory);
    await settleFormat(keyValues, directory);
  } catch (error) {
    await keyValues.close();
    throw error;
  }
  return new EmbeddedStore(runtime, new StoredTree(keyValues));
}

/**
 * Commits and reads take turns: a group of commits under one fsync, then all the reads that have gathered.
 * So no read overlaps a write, and none can see a commit before it is durable.
 */
class EmbeddedStore implements MetadataStore {
  private readonly waitingCommits: WaitingCommit[] = [];
  private readonly waitingReads: Array<() => Promise<void>> = [];
  private readonly watchers = new PathListeners();
  private readonly status = new SessionStatus('connected');
  private working: Promise<void> | undefined;
  private closing: Promise<void> | undefined;
  private diskFailed = false;

  constructor(
    private readonly runtime: EmbeddedRuntime,
    private readonly tree: StoredTree,
  ) {}

  get sessionState(): SessionState {
    return this.status.state;
  }

  async get(path: string): Promise<StoredNode | undefined> {
    validatePath(path);
    return copyForReader(await this.read(() => this.tree.get(path)));
  }

  async children(path: string): Promise<string[]> {
    validatePath(path);
    const names = await this.read(() => this.tree.childNames(path));
    return names.sort();
  }

  async commit(operations: readonly Operation[]): Promise<void> {
    validateCommit(operations);
    this.requireOpen();
    const outcome = deferred();
    this.waitingCommits.push({ operations, outcome });
    this.working ??= this.takeTurns();
    return outcome.promise;
  }

  async sync(): Promise<void> {
    this.requireOpen();
  }

  watch(path: string, changed: () => void): Watch {
    validatePath(path);
    const watch = this.watchers.add(path, changed);
    if (this.closing) watch.cancel();
    this.notifySoon([path]);
    return watch;
  }

  watchSession(changed: (state: SessionState) => void): Watch {
    return this.status.listeners.add(changed);
  }

  close(): Promise<void> {
    this.closing ??= this.finishAndClose();
    return this.closing;
  }

  private async finishAndClose(): Promise<void> {
    this.watchers.clear();
    this.status.close();
    await this.working;
    await this.tree.close();
  }

  private requireOpen(): void {
    if (this.closing || this.diskFailed) throw storeClosed();
  }

  private read<T>(task: () => Promise<T>): Promise<T> {
    this.requireOpen();
    const { promise, resolve, reject } = deferred<T>();
    this.waitingReads.push(async () => {
      if (this.diskFailed) reject(storeClosed());
      else await task().then(resolve, reject);
    });
    this.working ??= this.takeTurns();
    return promise;
  }

  private async takeTurns(): Promise<void> {
    do {
      // Lets the calls that are made together share a turn.
      await new Promise<void>((resolve) => this.runtime.clock.defer(resolve));
      if (this.waitingCommits.length > 0) await this.commitGroup(this.takeGroup());
      await Promise.all(this.waitingReads.splice(0).map((read) => read()));
    } while (this.waitingCommits.length > 0 || this.waitingReads.length > 0);
    this.working = undefined;
  }

  private takeGroup(): WaitingCommit[] {
    let bytes = 0;
    let count = 0;
    for (const { operations } of this.waitingCommits) {
      bytes += commitBytes(operations);
      if (bytes > MAX_GROUP_BYTES) break;
      count++;
    }
    return this.waitingCommits.splice(0, count);
  }

  private async commitGroup(group: readonly WaitingCommit[]): Promise<void> {
    if (this.diskFailed) {
      for (const { outcome } of group) outcome.reject(storeClosed());
      return;
    }
    const { changes, answers } = await this.decide(group);
    try {
      await this.tree.apply(changes);
    } catch (cause) {
      this.haltOn(cause, group);
      return;
    }
    // Refusals wait for the fsync too: a conflict may be with an earlier commit of the same group.
    for (const answer of answers) answer();
    this.notifySoon(pathsAffectedBy(changes));
  }

  /** Plans each commit on top of those before it. */
  private async decide(
    group: readonly WaitingCommit[],
  ): Promise<{ changes: NodeChange[]; answers: Array<() => void> }> {
    const allOperations = group.flatMap(({ operations }) => operations);
    const draft = new Draft(await readExcerpt(this.tree, allOperations));
    const changes: NodeChange[] = [];
    const answers: Array<() => void> = [];
    for (const { operations, outcome } of group) {
      try {
        for (const change of planCommit(draft, operations, ONLY_SESSION)) {
          draft.set(change.path, change.after);
          changes.push(change);
        }
        answers.push(() => outcome.resolve());
      } catch (refusal) {
        answers.push(() => outcome.reject(refusal));
      }
    }
    return { changes, answers };
  }

  /** A retry after a failed fsync could succeed with the data gone (D1). */
  private haltOn(cause: unknown, group: readonly WaitingCommit[]): void {
    this.diskFailed = true;
    const message = `metadata could not be written to disk: ${toError(cause).message}`;
    const error = new MetadataError('METADATA_OUTCOME_UNKNOWN', message, { cause });
    this.runtime.halt(error);
    for (const { outcome } of group) outcome.reject(error);
  }

  /** Watchers run outside the store's turns, which their faults must not break. */
  private notifySoon(paths: Iterable<string>): void {
    const watchedPaths = [...paths].filter((path) => this.watchers.has(path));
    if (watchedPaths.length === 0) return;
    this.runtime.clock.defer(() => {
      for (const path of watchedPaths) this.watchers.notify(path);
    });
  }
}
