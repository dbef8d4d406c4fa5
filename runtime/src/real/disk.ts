import { readdir, rename, unlink } from 'node:fs/promises';
import { KiB } from '../bytes.ts';
import { alignedBuffer } from '../direct-io.ts';
import type { Disk } from '../disk.ts';
import { makeDirectory, syncDirectory } from './directories.ts';
import { openFile } from './file.ts';
import { openLevelStore } from './level-store.ts';
import { lock } from './lock.ts';
import { space } from './space.ts';

/** Node has this global, but only the browser's type library declares it. */
declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => { readonly buffer: ArrayBuffer };
};

const WASM_PAGE_BYTES = 64 * KiB;

export interface DiskOptions {
  /** False takes the path of a system that has no direct I/O. */
  readonly directIo: boolean;
}

export function createDisk({ directIo }: DiskOptions): Disk {
  return {
    makeDirectory,
    list: async (directory) => (await readdir(directory)).sort(),
    open: (path, options = {}) => openFile(path, options, directIo),
    rename,
    remove: unlink,
    syncDirectory,
    space,
    lock,
    openKeyValueStore: (directory) => openLevelStore(directory, directory),
    allocateAligned,
  };
}

export const realDisk: Disk = createDisk({ directIo: true });

/** WebAssembly memory starts on a page boundary, which `Buffer.alloc` does not promise. */
function allocateAligned(bytes: number): Buffer {
  const pages = Math.ceil(bytes / WASM_PAGE_BYTES);
  return alignedBuffer(new WebAssembly.Memory({ initial: pages, maximum: pages }).buffer, bytes);
}
