import { posix } from 'node:path';
import { systemError } from '../../system-error.ts';
import type { SeededRandom } from '../seeded-random.ts';
import { Inode } from './inode.ts';

/** What one create, rename or remove does to each path that it touches. It is atomic. */
type NameChange = Map<string, Inode | undefined>;

export function absolute(path: string): string {
  return posix.resolve('/', path);
}

export function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(posix.join(directory, '/'));
}

/** Which absolute path names which file, both as processes see it and as the medium has it. */
export class Namespace {
  private readonly directories = new Set(['/']);
  private visible = new Map<string, Inode>();
  private readonly durable = new Map<string, Inode>();
  /** Oldest first. */
  private unsynced: NameChange[] = [];

  get files(): ReadonlyMap<string, Inode> {
    return this.visible;
  }

  makeDirectory(path: string): void {
    if (this.directories.has(path)) return;
    if (this.visible.has(path)) throw systemError('EEXIST', path);
    if (this.isBelowFile(path)) throw systemError('ENOTDIR', path);
    this.makeDirectory(posix.dirname(path));
    this.directories.add(path);
  }

  list(directory: string): string[] {
    this.requireDirectory(directory);
    return [...this.directories, ...this.visible.keys()]
      .filter((path) => path !== '/' && posix.dirname(path) === directory)
      .map((path) => posix.basename(path))
      .sort();
  }

  requirePresent(path: string): void {
    if (!this.visible.has(path)) this.requireDirectory(path);
  }

  find(path: string): Inode {
    this.requireFileName(path);
    const inode = this.visible.get(path);
    if (inode === undefined) throw systemError('ENOENT', path);
    return inode;
  }

  findOrCreate(path: string): Inode {
    this.requireFileName(path);
    if (!this.visible.has(path)) this.change(new Map([[path, new Inode()]]));
    return this.find(path);
  }

  rename(from: string, to: string): void {
    const inode = this.find(from);
    this.requireFileName(to);
    this.change(new Map<string, Inode | undefined>().set(from, undefined).set(to, inode));
  }

  remove(path: string): void {
    this.find(path);
    this.change(new Map([[path, undefined]]));
  }

  syncDirectory(directory: string): void {
    this.requireDirectory(directory);
    const left: NameChange[] = [];
    for (const change of this.unsynced) {
      const paths = [...change.keys()];
      if (!paths.some((path) => posix.dirname(path) === directory)) {
        left.push(change);
        continue;
      }
      apply(change, this.durable);
      // A rename between directories overtakes older changes to the one that is not being synced.
      for (const older of left) for (const path of paths) older.delete(path);
    }
    this.unsynced = left;
  }

  /** Each unsynced change is kept or undone, and takes with it the later changes to the same paths. */
  losePower(random: SeededRandom): void {
    const undonePaths = new Set<string>();
    for (const change of this.unsynced) {
      const paths = [...change.keys()];
      const undone = paths.some((path) => undonePaths.has(path)) || random.chance(1 / 2);
      if (undone) for (const path of paths) undonePaths.add(path);
      else apply(change, this.durable);
    }
    this.unsynced = [];
    this.visible = new Map(this.durable);
  }

  /** Empties the directory, durably. */
  wipe(directory: string): void {
    for (const names of [this.directories, this.visible, this.durable, ...this.unsynced]) {
      for (const path of names.keys()) {
        if (path !== directory && isWithin(directory, path)) names.delete(path);
      }
    }
  }

  private change(change: NameChange): void {
    apply(change, this.visible);
    this.unsynced.push(change);
  }

  private requireFileName(path: string): void {
    if (this.directories.has(path)) throw systemError('EISDIR', path);
    this.requireDirectory(posix.dirname(path));
  }

  private requireDirectory(path: string): void {
    if (this.directories.has(path)) return;
    throw systemError(this.visible.has(path) || this.isBelowFile(path) ? 'ENOTDIR' : 'ENOENT', path);
  }

  private isBelowFile(path: string): boolean {
    return [...this.visible.keys()].some((file) => path.startsWith(`${file}/`));
  }
}

function apply(change: NameChange, names: Map<string, Inode>): void {
  for (const [path, inode] of change) {
    if (inode === undefined) names.delete(path);
    else names.set(path, inode);
  }
}
