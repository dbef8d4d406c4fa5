import type { StoredNode } from '../store.ts';
import { parentOf } from './node-paths.ts';

export interface TreeNode extends StoredNode {
  /** The session that an ephemeral node lives and dies with. */
  readonly owner?: number;
}

/** The root, and every parent that was created on demand. */
export const EMPTY_NODE: TreeNode = { value: Buffer.alloc(0), version: 0 };

export interface TreeView {
  get(path: string): TreeNode | undefined;
  /** In no particular order. */
  childNames(path: string): Iterable<string>;
}

/** What one step of a commit did to one node. */
export interface NodeChange {
  readonly path: string;
  readonly before: TreeNode | undefined;
  readonly after: TreeNode | undefined;
}

/** The paths whose watchers must hear of the changes. */
export function pathsAffectedBy(changes: readonly NodeChange[]): Set<string> {
  const paths = new Set<string>();
  for (const { path, before, after } of changes) {
    paths.add(path);
    if (!before || !after) paths.add(parentOf(path));
  }
  return paths;
}

/** A node as a reader gets it, sharing no memory with the tree. */
export function copyForReader(node: TreeNode | undefined): StoredNode | undefined {
  return node && { value: Buffer.from(node.value), version: node.version };
}
