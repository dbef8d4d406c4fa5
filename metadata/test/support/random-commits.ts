import type { Random } from '@varve/runtime';
import { ConflictError, type Operation } from '../../src/index.ts';
import { MemoryTree } from '../../src/tree/memory-tree.ts';
import { planCommit } from '../../src/tree/plan-commit.ts';
import { check, create, createEphemeral, remove, set } from './operations.ts';

const RELATIVE_PATHS = ['a', 'b', 'a/a', 'a/b', 'b/a', 'a/a/a', 'a/a/b', 'a/b/a', 'a/a/a/a'];
const CONFLICT_SHARE = 0.06;

/** Draws commits over a few paths in one folder, and says what the commit rules make of each. */
export class RandomCommits {
  readonly paths: readonly string[];
  readonly expected = new MemoryTree();

  constructor(
    private readonly random: Random,
    folder: string,
  ) {
    this.paths = RELATIVE_PATHS.map((path) => `${folder}/${path}`);
  }

  next(): { operations: Operation[]; conflictPath?: string } {
    const operations: Operation[] = [];
    const length = 1 + this.random.below(6);
    while (operations.length < length) {
      const candidate = this.drawOperation();
      const applies = this.conflictIn([...operations, candidate]) === undefined;
      if (applies || this.random.fraction() < CONFLICT_SHARE) operations.push(candidate);
    }
    const conflictPath = this.conflictIn(operations);
    if (conflictPath !== undefined) return { operations, conflictPath };
    for (const { path, after } of planCommit(this.expected, operations, 1)) this.expected.set(path, after);
    return { operations };
  }

  private conflictIn(operations: readonly Operation[]): string | undefined {
    try {
      planCommit(this.expected, operations, 1);
      return undefined;
    } catch (error) {
      if (error instanceof ConflictError) return error.path;
      throw error;
    }
  }

  private drawOperation(): Operation {
    const path = this.pick(this.paths);
    const version = this.random.below(2);
    const text = String(this.random.below(1000));
    return this.pick([
      create(path, text),
      create(path, text),
      createEphemeral(path, text),
      set(path, version, text),
      remove(path, version),
      remove(path, version),
      check(path, version),
    ]);
  }

  private pick<T>(items: readonly T[]): T {
    return items[this.random.below(items.length)] as T;
  }
}
