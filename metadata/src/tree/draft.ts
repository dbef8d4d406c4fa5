import { MemoryTree } from './memory-tree.ts';
import { childOf } from './node-paths.ts';
import type { TreeNode, TreeView } from './tree.ts';

/** A tree as it would be after some edits, which leave the tree itself as it is. */
export class Draft implements TreeView {
  private readonly editedPaths = new Set<string>();
  private readonly edits = new MemoryTree();

  constructor(private readonly base: TreeView) {}

  get(path: string): TreeNode | undefined {
    return this.editedPaths.has(path) ? this.edits.get(path) : this.base.get(path);
  }

  *childNames(path: string): Iterable<string> {
    yield* this.edits.childNames(path);
    for (const name of this.base.childNames(path)) {
      if (!this.editedPaths.has(childOf(path, name))) yield name;
    }
  }

  /** Stores the node, or removes it when given none. */
  set(path: string, node: TreeNode | undefined): void {
    this.editedPaths.add(path);
    this.edits.set(path, node);
  }
}
