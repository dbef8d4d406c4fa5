import { invariant } from '@varve/runtime';
import type { Operation } from '../store.ts';
import { ancestorsOf, parentOf } from '../tree/node-paths.ts';
import type { TreeNode, TreeView } from '../tree/tree.ts';
import type { StoredTree } from './stored-tree.ts';

/**
 * As much of the stored tree as it takes to decide some operations, read ahead so that deciding does no I/O.
 * A failed read is thrown when its result is asked for, so it fails only the commits that depend on it.
 */
export async function readExcerpt(tree: StoredTree, operations: readonly Operation[]): Promise<TreeView> {
  const deleted = operations.filter(({ kind }) => kind === 'delete').map(({ path }) => path);
  const deletionsUnder = countEach(deleted.map(parentOf));
  // One name more than the operations could delete is enough to tell whether any child is left.
  const someChildNames = (path: string) => tree.childNames(path, (deletionsUnder.get(path) ?? 0) + 1);

  const [get, childNames] = await Promise.all([
    readAhead<TreeNode | undefined>(operations.flatMap(pathsReadBy), (path) => tree.get(path)),
    readAhead(deleted, someChildNames),
  ]);
  return { get, childNames };
}

function pathsReadBy({ kind, path }: Operation): string[] {
  return kind === 'create' ? [...ancestorsOf(path), path] : [path];
}

async function readAhead<T>(
  paths: readonly string[],
  read: (path: string) => Promise<T>,
): Promise<(path: string) => T> {
  const distinctPaths = [...new Set(paths)];
  const results = await Promise.allSettled(distinctPaths.map(read));
  const resultsByPath = new Map(distinctPaths.map((path, index) => [path, results[index]]));
  return (path) => {
    const result = resultsByPath.get(path);
    invariant(result, 'a commit is decided only by what was read ahead');
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  };
}

function countEach(paths: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const path of paths) counts.set(path, (counts.get(path) ?? 0) + 1);
  return counts;
}
