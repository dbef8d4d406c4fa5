import type { Disk, File, KeyValueStore } from '@varve/runtime';

export interface DiskChange {
  readonly kind: 'create' | 'write' | 'sync' | 'rename' | 'remove' | 'commit';
  readonly path: string;
  /** Of a write. */
  readonly position?: number;
}

/** Is handed each change as it begins, with its outcome to come. */
export type DiskWatcher = (change: DiskChange, outcome: Promise<unknown>) => void;

type Watch = <T>(change: DiskChange, outcome: Promise<T>) => Promise<T>;

/** The same disk, with every change shown to `watcher`, and a commit's success held up by `commitLag`. */
export function watchedDisk(disk: Disk, watcher: DiskWatcher, commitLag: () => Promise<void>): Disk {
  const watch: Watch = async (change, outcome) => {
    watcher(change, outcome);
    const result = await outcome;
    if (change.kind === 'commit') await commitLag();
    return result;
  };
  return {
    makeDirectory: (path) => disk.makeDirectory(path),
    list: (directory) => disk.list(directory),
    space: (path) => disk.space(path),
    lock: (directory) => disk.lock(directory),
    allocateAligned: (bytes) => disk.allocateAligned(bytes),
    syncDirectory: (path) => watch({ kind: 'sync', path }, disk.syncDirectory(path)),
    rename: (from, path) => watch({ kind: 'rename', path }, disk.rename(from, path)),
    remove: (path) => watch({ kind: 'remove', path }, disk.remove(path)),
    open: async (path, options) => {
      const opening = disk.open(path, options);
      if (options?.create) watcher({ kind: 'create', path }, opening);
      return watchedFile(await opening, path, watch);
    },
    openKeyValueStore: async (path) => watchedStore(await disk.openKeyValueStore(path), path, watch),
  };
}

function watchedFile(file: File, path: string, watch: Watch): File {
  return {
    direct: file.direct,
    read: (target, position) => file.read(target, position),
    size: () => file.size(),
    close: () => file.close(),
    write: (source, position) => watch({ kind: 'write', path, position }, file.write(source, position)),
    sync: () => watch({ kind: 'sync', path }, file.sync()),
  };
}

function watchedStore(store: KeyValueStore, path: string, watch: Watch): KeyValueStore {
  return {
    get: (key) => store.get(key),
    range: (range) => store.range(range),
    close: () => store.close(),
    commit: (changes) => watch({ kind: 'commit', path }, store.commit(changes)),
  };
}
