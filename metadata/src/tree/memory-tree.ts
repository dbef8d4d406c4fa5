import { nameOf, parentOf } from './node-paths.ts';
import type { TreeNode, TreeView } from './tree.ts';

/** Nodes indexed by path and by parent. It keeps no rules: a node's parent may be held elsewhere. */
export class MemoryTree implements TreeView {
  private readonly nodes = new Map<string, TreeNode>();
  private readonly namesByParent = new Map<string, Set<string>>();

  get(path: string): TreeNode | undefined {
    return this.nodes.get(path);
  }

  childNames(path: string): Iterable<string> {
    return this.namesByParent.get(path) ?? [];
  }

  /** Stores the node, or removes it when given none. */
  set(path: string, node: TreeNode | undefined): void {
    const parent = parentOf(path);
    const siblings = this.namesByParent.get(parent) ?? new Set();
    if (node) {
      this.nodes.set(path, node);
      siblings.add(nameOf(path));
    } else {
      this.nodes.delete(path);
      siblings.delete(nameOf(path));
    }
    if (siblings.size > 0) this.namesByParent.set(parent, siblings);
    else this.namesByParent.delete(parent);
  }
}
