import { ConflictError, type Operation } from '../store.ts';
import { Draft } from './draft.ts';
import { ancestorsOf } from './node-paths.ts';
import { EMPTY_NODE, type NodeChange, type TreeNode, type TreeView } from './tree.ts';

/**
 * ZooKeeper's rules for a commit, for the stores that are not ZooKeeper. Gives the changes that the
 * operations make, in order, or throws `ConflictError`. The tree is only read.
 */
export function planCommit(tree: TreeView, operations: readonly Operation[], session: number): NodeChange[] {
  const draft = new Draft(tree);
  const changes: NodeChange[] = [];

  function write(path: string, after: TreeNode | undefined): void {
    changes.push({ path, before: draft.get(path), after });
    draft.set(path, after);
  }

  for (const operation of operations) {
    if (!isAllowed(draft, operation)) throw new ConflictError(operation.path);
    switch (operation.kind) {
      case 'create': {
        const missingParents = ancestorsOf(operation.path).filter((path) => !draft.get(path));
        for (const path of missingParents) write(path, EMPTY_NODE);
        const owner = operation.ephemeral ? session : undefined;
        write(operation.path, { value: Buffer.from(operation.value), version: 0, owner });
        break;
      }
      case 'set': {
        const owner = draft.get(operation.path)?.owner;
        write(operation.path, { value: Buffer.from(operation.value), version: operation.version + 1, owner });
        break;
      }
      case 'delete':
        write(operation.path, undefined);
        break;
      case 'check':
        break;
    }
  }
  return changes;
}

function isAllowed(tree: TreeView, operation: Operation): boolean {
  const node = tree.get(operation.path);
  if (operation.kind === 'create') return !node && !isUnderEphemeral(tree, operation.path);
  if (node?.version !== operation.version) return false;
  return operation.kind !== 'delete' || !hasChildren(tree, operation.path);
}

function isUnderEphemeral(tree: TreeView, path: string): boolean {
  return ancestorsOf(path).some((ancestor) => tree.get(ancestor)?.owner !== undefined);
}

function hasChildren(tree: TreeView, path: string): boolean {
  const [firstName] = tree.childNames(path);
  return firstName !== undefined;
}
