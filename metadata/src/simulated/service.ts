import { Listeners } from '../listeners.ts';
import type { Operation } from '../store.ts';
import { Draft } from '../tree/draft.ts';
import { MemoryTree } from '../tree/memory-tree.ts';
import { childOf, ROOT } from '../tree/node-paths.ts';
import { planCommit } from '../tree/plan-commit.ts';
import { EMPTY_NODE, type NodeChange, pathsAffectedBy, type TreeView } from '../tree/tree.ts';

/** How far a follower can lag. */
const REMEMBERED_COMMITS = 32;

export interface MetadataFaults {
  /** The share of commits that fail with `METADATA_OUTCOME_UNKNOWN`. Half of those were applied. */
  lostReplyRate: number;
  /** The share of reads that a lagging follower answers. */
  staleReadRate: number;
}

/** The servers' side: the tree, its recent past, and who owns its ephemeral nodes. It knows no time. */
export class Service {
  available = true;
  faults: MetadataFaults = { lostReplyRate: 0, staleReadRate: 0 };
  /** The number of commits so far. */
  position = 0;
  /** Hear which paths each commit has affected. */
  readonly observers = new Listeners<ReadonlySet<string>>();
  private readonly tree = new MemoryTree();
  private readonly recentCommits: NodeChange[][] = [];
  private readonly ephemeralsBySession = new Map<number, Set<string>>();
  private lastSession = 0;

  /** The root is kept out of the tree, where it would be its own child. */
  private readonly latest: TreeView = {
    get: (path) => (path === ROOT ? EMPTY_NODE : this.tree.get(path)),
    childNames: (path) => this.tree.childNames(path),
  };

  get oldestPosition(): number {
    return this.position - this.recentCommits.length;
  }

  viewAt(position: number): TreeView {
    const past = new Draft(this.latest);
    const laterChanges = this.recentCommits.slice(position - this.oldestPosition).flat();
    for (const { path, before } of laterChanges.reverse()) past.set(path, before);
    return past;
  }

  commit(session: number, operations: readonly Operation[]): void {
    this.apply(planCommit(this.latest, operations, session));
  }

  wipe(): void {
    const deletionsBelow = (parent: string): NodeChange[] =>
      [...this.tree.childNames(parent)].flatMap((name) => {
        const path = childOf(parent, name);
        return [...deletionsBelow(path), { path, before: this.tree.get(path), after: undefined }];
      });
    this.apply(deletionsBelow(ROOT));
  }

  openSession(): number {
    this.ephemeralsBySession.set(++this.lastSession, new Set());
    return this.lastSession;
  }

  endSession(session: number): void {
    const paths = [...(this.ephemeralsBySession.get(session) ?? [])];
    this.ephemeralsBySession.delete(session);
    this.apply(paths.map((path) => ({ path, before: this.tree.get(path), after: undefined })));
  }

  private apply(changes: NodeChange[]): void {
    if (changes.length === 0) return;
    for (const { path, before, after } of changes) {
      this.tree.set(path, after);
      if (before?.owner !== undefined) this.ephemeralsBySession.get(before.owner)?.delete(path);
      if (after?.owner !== undefined) this.ephemeralsBySession.get(after.owner)?.add(path);
    }
    this.position++;
    this.recentCommits.push(changes);
    if (this.recentCommits.length > REMEMBERED_COMMITS) this.recentCommits.shift();
    this.observers.notify(pathsAffectedBy(changes));
  }
}
