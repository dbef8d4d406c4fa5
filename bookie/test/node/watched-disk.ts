import type { Disk, File, KeyValueStore } from '@varve/runtime';

export interface DiskCall {
  readonly name: string;
  readonly path: string;
}

/** Goes around every disk call, and must call `proceed` for it to happen. */
export type Interceptor = <T>(call: DiskCall, proceed: () => Promise<T>) => Promise<T>;

export function watchedDisk(intercept: Interceptor): (disk: Disk) => Disk {
  const watchFile = (file: File, path: string): File => ({
    direct: file.direct,
    read: (target, position) => intercept({ name: 'read', path }, () => file.read(target, position)),
    write: (source, position) => intercept({ name: 'write', path }, () => file.write(source, position)),
    sync: () => intercept({ name: 'sync', path }, () => file.sync()),
    size: () => file.size(),
    close: () => intercept({ name: 'close', path }, () => file.close()),
  });
  const watchStore = (store: KeyValueStore, path: string): KeyValueStore => ({
    get: (key) => intercept({ name: 'get', path }, () => store.get(key)),
    range: (range) => intercept({ name: 'range', path }, () => store.range(range)),
    commit: (changes) => intercept({ name: 'commit', path }, () => store.commit(changes)),
    close: () => store.close(),
  });
  return (disk) => ({
    makeDirectory: (path) => intercept({ name: 'makeDirectory', path }, () => disk.makeDirectory(path)),
    list: (path) => disk.list(path),
    open: async (path, options) =>
      watchFile(await intercept({ name: 'open', path }, () => disk.open(path, options)), path),
    rename: (from, path) => intercept({ name: 'rename', path }, () => disk.rename(from, path)),
    remove: (path) => intercept({ name: 'remove', path }, () => disk.remove(path)),
    syncDirectory: (path) => intercept({ name: 'syncDirectory', path }, () => disk.syncDirectory(path)),
    space: (path) => disk.space(path),
    lock: (path) => disk.lock(path),
    openKeyValueStore: async (path) => watchStore(await disk.openKeyValueStore(path), path),
    allocateAligned: (bytes) => disk.allocateAligned(bytes),
  });
}

/** Notes each call in `calls` as it completes. */
export function recordingDisk(calls: DiskCall[]): (disk: Disk) => Disk {
  return watchedDisk(async (call, proceed) => {
    const result = await proceed();
    calls.push(call);
    return result;
  });
}

const CHANGES = ['write', 'sync', 'commit', 'makeDirectory', 'rename', 'remove', 'syncDirectory'];

/** Calls `crash` in place of one change to the disk: the first for which `isDue` says so. */
export function crashingDisk(isDue: () => boolean, crash: () => void): (disk: Disk) => Disk {
  return watchedDisk((call, proceed) => {
    if (CHANGES.includes(call.name) && isDue()) crash();
    return proceed();
  });
}
