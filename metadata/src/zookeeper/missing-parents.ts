import type { Operation } from '../store.ts';
import { ancestorsOf } from '../tree/node-paths.ts';

/** A parent that a commit needs, and the operation that needs it. */
export interface ParentCreation {
  readonly kind: 'create';
  readonly path: string;
  readonly value: Buffer;
  readonly neededBy: string;
}

export interface ParentPlan {
  /** The operations, with the parents that are missing because of an earlier one put in their places. */
  readonly steps: ReadonlyArray<Operation | ParentCreation>;
  /** The other parents, outermost first. They usually exist, and can be made beforehand if they do not. */
  readonly presumed: readonly string[];
}

const NOTHING = Buffer.alloc(0);

/** ZooKeeper creates no parents, so they are made here without changing what any operation would meet. */
export function planParents(operations: readonly Operation[]): ParentPlan {
  /** What the operations so far prove about a node, if they succeed. A new node has only new children. */
  const known = new Map<string, 'new' | 'deleted' | 'existing'>();
  const steps: Array<Operation | ParentCreation> = [];
  const presumed = new Set<string>();

  function provideParents(neededBy: string): void {
    let isUnderNewNode = false;
    for (const path of ancestorsOf(neededBy)) {
      const state = known.get(path);
      if (state === 'deleted' || (state === undefined && isUnderNewNode)) {
        steps.push({ kind: 'create', path, value: NOTHING, neededBy });
        known.set(path, 'new');
      } else if (state === undefined) {
        presumed.add(path);
      }
      isUnderNewNode = known.get(path) === 'new';
    }
  }

  for (const operation of operations) {
    const { kind, path } = operation;
    if (kind === 'create') {
      provideParents(path);
      known.set(path, 'new');
    } else if (kind === 'delete') {
      known.set(path, 'deleted');
    } else if (!known.has(path)) {
      known.set(path, 'existing');
    }
    steps.push(operation);
  }
  return { steps, presumed: [...presumed] };
}
