import type { ByteRange } from './object-store.ts';

/** Files that others own, by URL. It has no way to write or delete. Every call rejects with an `ObjectError`. */
export interface ForeignFiles {
  /** As much of the range as the file has. */
  read(url: string, range: ByteRange): Promise<Buffer>;
  /** Of the files that are directly in a folder. None if there is no such folder. */
  namesIn(folderUrl: string): Promise<string[]>;
  /** The body of an HTTP reply. It follows no redirect. */
  ask(url: string, maxBytes: number): Promise<Buffer>;
}
