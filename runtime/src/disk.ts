import type { KeyValueStore } from './key-value-store.ts';

/** The unit of direct I/O: positions, lengths and memory addresses must be multiples of it. */
export const BLOCK_BYTES = 4096;

export interface OpenOptions {
  /** Creates the file if it is missing. Its name is durable only after `syncDirectory`. */
  readonly create?: boolean;
  /**
   * Bypasses the page cache where the system can. The caller must then use whole blocks and memory from
   * `allocateAligned`, whether or not the system can.
   */
  readonly direct?: boolean;
  /** Each write is durable when it resolves. */
  readonly writeThrough?: boolean;
}

export interface File {
  /** False when direct I/O was not asked for, or the system has none. */
  readonly direct: boolean;
  /** Fills `target` unless the file ends first, and resolves to the bytes read. */
  read(target: Buffer, position: number): Promise<number>;
  /** Writes all of `source`, which the caller must leave unchanged until then. */
  write(source: Buffer, position: number): Promise<void>;
  /** Makes durable every write that resolved before the call, and the file's size. */
  sync(): Promise<void>;
  size(): Promise<number>;
  close(): Promise<void>;
}

export interface DirectoryLock {
  release(): Promise<void>;
}

export interface DiskSpace {
  /** The size of the file, or of all that is in and below the directory. */
  readonly usedBytes: number;
  /** What its file system has left for an unprivileged process. */
  readonly freeBytes: number;
  /** The size of its file system. */
  readonly totalBytes: number;
}

/** Paths use `/`. Failures are errors with the system's `code`, such as `ENOENT`, `ENOSPC` or `EIO`. */
export interface Disk {
  /** Creates the directory and its missing parents, durably. */
  makeDirectory(path: string): Promise<void>;
  /** Sorted names. */
  list(directory: string): Promise<string[]>;
  open(path: string, options?: OpenOptions): Promise<File>;
  /** Atomic, replaces `to`, and is durable only after `syncDirectory`. */
  rename(from: string, to: string): Promise<void>;
  /** Durable only after `syncDirectory`. */
  remove(path: string): Promise<void>;
  syncDirectory(path: string): Promise<void>;
  /** Looks at every file below `path`, without opening any. */
  space(path: string): Promise<DiskSpace>;
  /**
   * Creates the directory if need be, and keeps other processes out until release or death. It leaves an
   * entry named `lock` there. Rejects with a `SetupError` when the directory is held or is not writable.
   */
  lock(directory: string): Promise<DirectoryLock>;
  /** Opens or creates the store that lives in `directory`. */
  openKeyValueStore(directory: string): Promise<KeyValueStore>;
  /** Zeroed memory fit for direct I/O. It is costly: allocate once and reuse. */
  allocateAligned(bytes: number): Buffer;
}
