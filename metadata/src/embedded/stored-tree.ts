import type { KeyValueChange, KeyValueStore } from '@varve/runtime';
import { MemoryTree } from '../tree/memory-tree.ts';
import { ROOT } from '../tree/node-paths.ts';
import { EMPTY_NODE, type NodeChange, type TreeNode } from '../tree/tree.ts';
import { decodeNode, encodeNode, nameKey, nameKeysUnder, nodeKey } from './format.ts';

const NAMES_PER_SCAN = 10_000;
const NOTHING = Buffer.alloc(0);

/** Lasting nodes on disk, and ephemeral ones in memory alone, so that a restart has none to clear. */
export class StoredTree {
  private readonly ephemerals = new MemoryTree();

  constructor(private readonly keyValues: KeyValueStore) {}

  async get(path: string): Promise<TreeNode | undefined> {
    if (path === ROOT) return EMPTY_NODE;
    const ephemeral = this.ephemerals.get(path);
    if (ephemeral) return ephemeral;
    const bytes = await this.keyValues.get(nodeKey(path));
    return bytes && decodeNode(path, bytes);
  }

  /** Unsorted. It may stop once it has `enough` names. */
  async childNames(path: string, enough = Number.POSITIVE_INFINITY): Promise<string[]> {
    const names = [...this.ephemerals.childNames(path)];
    const { from: prefix, to } = nameKeysUnder(path);
    let from = prefix;
    while (names.length < enough) {
      const limit = Math.min(NAMES_PER_SCAN, enough - names.length);
      const page = await this.keyValues.range({ from, to, limit });
      for (const { key } of page) names.push(key.toString('utf8', prefix.length));
      const last = page[limit - 1];
      if (!last) break;
      from = Buffer.concat([last.key, Buffer.of(0)]);
    }
    return names;
  }

  /** Applies all the changes or none, with at most one fsync. */
  async apply(changes: readonly NodeChange[]): Promise<void> {
    const writes = changes.flatMap(writesFor);
    if (writes.length > 0) await this.keyValues.commit(writes);
    for (const { path, before, after } of changes) {
      if (isEphemeral(before) || isEphemeral(after)) this.ephemerals.set(path, after);
    }
  }

  close(): Promise<void> {
    return this.keyValues.close();
  }
}

function writesFor({ path, before, after }: NodeChange): KeyValueChange[] {
  if (isEphemeral(before) || isEphemeral(after)) return [];
  if (!after) {
    return [
      { kind: 'delete', key: nodeKey(path) },
      { kind: 'delete', key: nameKey(path) },
    ];
  }
  const putNode: KeyValueChange = { kind: 'put', key: nodeKey(path), value: encodeNode(path, after) };
  return before ? [putNode] : [putNode, { kind: 'put', key: nameKey(path), value: NOTHING }];
}

function isEphemeral(node: TreeNode | undefined): boolean {
  return node?.owner !== undefined;
}
