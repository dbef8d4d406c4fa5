import { describe, expect, it } from 'vitest';
import {
  BLOCK_BYTES,
  type Disk,
  type File,
  type KeyValueChange,
  type KeyValueStore,
  MiB,
  SetupError,
} from '../src/index.ts';
import { realWorld, simulatedWorld } from './support/worlds.ts';

const bytes = (text: string): Buffer => Buffer.from(text, 'latin1');
const put = (key: string, value = ''): KeyValueChange => ({
  kind: 'put',
  key: bytes(key),
  value: bytes(value),
});

async function contentsOf(file: File): Promise<string> {
  const target = Buffer.alloc(await file.size(), '?');
  await file.read(target, 0);
  return target.toString('latin1');
}

async function createFile(disk: Disk, path: string, text = ''): Promise<void> {
  const file = await disk.open(path, { create: true });
  await file.write(bytes(text), 0);
  await file.close();
}

async function readFile(disk: Disk, path: string): Promise<string> {
  const file = await disk.open(path);
  const contents = await contentsOf(file);
  await file.close();
  return contents;
}

async function keysIn(
  store: KeyValueStore,
  from: string,
  to: string,
  limit: number,
  reverse = false,
): Promise<string[]> {
  const rows = await store.range({ from: bytes(from), to: bytes(to), limit, reverse });
  return rows.map(({ key }) => key.toString('latin1'));
}

async function expectCode(operation: Promise<unknown>, code: string): Promise<void> {
  await expect(operation).rejects.toMatchObject({ code });
}

describe.each([
  ['real, with direct I/O', realWorld({ directIo: true })],
  ['real, without direct I/O', realWorld({ directIo: false })],
  ['simulated', simulatedWorld],
])('a disk that is %s', (_name, world) => {
  const test = (name: string, scenario: (disk: Disk, directory: string) => Promise<void>) =>
    it(name, () => world(({ disk }, directory) => scenario(disk, directory)));

  describe('space', () => {
    test('counts a file, or all below a directory, stores included', async (disk, directory) => {
      await disk.makeDirectory(`${directory}/a/b`);
      await createFile(disk, `${directory}/a/one`, 'abc');
      await createFile(disk, `${directory}/a/b/two`, 'defgh');
      await createFile(disk, `${directory}/apart`, 'ij');
      expect((await disk.space(`${directory}/a/one`)).usedBytes).toBe(3);
      expect((await disk.space(`${directory}/a`)).usedBytes).toBe(8);
      const store = await disk.openKeyValueStore(`${directory}/a/store`);
      await store.commit([put('key', 'x'.repeat(1000))]);
      expect((await disk.space(`${directory}/a`)).usedBytes).toBeGreaterThan(1000);
      await store.close();
    });

    test('tells what the file system has left, and refuses a missing path', async (disk, directory) => {
      await createFile(disk, `${directory}/file`, 'abc');
      const { freeBytes, totalBytes } = await disk.space(directory);
      expect(freeBytes).toBeGreaterThan(MiB);
      expect(totalBytes).toBeGreaterThanOrEqual(freeBytes);
      await expectCode(disk.space(`${directory}/missing`), 'ENOENT');
    });
  });

  describe('files', () => {
    test('reads the latest write to each byte, and zeros in a hole', async (disk, directory) => {
      const file = await disk.open(`${directory}/file`, { create: true });
      await file.write(bytes('hello'), 0);
      await file.sync();
      await file.write(bytes('LL'), 2);
      await file.write(bytes('!'), 7);
      expect(await contentsOf(file)).toBe('heLLo\0\0!');
      await file.close();
    });

    test('reads short only at the end of the file', async (disk, directory) => {
      await createFile(disk, `${directory}/file`, 'abcdef');
      const file = await disk.open(`${directory}/file`);
      const target = bytes('....');
      expect(await file.read(target, 4)).toBe(2);
      expect(target).toEqual(bytes('ef..'));
      expect(await file.read(target, 100)).toBe(0);
      await file.close();
    });

    test('keeps the contents of a file that is created again', async (disk, directory) => {
      await createFile(disk, `${directory}/file`, 'first');
      await createFile(disk, `${directory}/file`, 'F');
      expect(await readFile(disk, `${directory}/file`)).toBe('First');
    });

    test('keeps concurrent writes apart', async (disk, directory) => {
      const file = await disk.open(`${directory}/file`, { create: true, writeThrough: true });
      await Promise.all([...'abcdefgh'].map((letter, index) => file.write(bytes(letter), index)));
      expect(await contentsOf(file)).toBe('abcdefgh');
      await file.close();
    });

    test('moves whole blocks through aligned memory', async (disk, directory) => {
      const memory = disk.allocateAligned(2 * MiB);
      expect(memory.equals(Buffer.alloc(2 * MiB))).toBe(true);
      const source = memory.subarray(0, MiB).fill('varve');
      const target = memory.subarray(MiB);
      const file = await disk.open(`${directory}/file`, { create: true, direct: true, writeThrough: true });
      await file.write(source, BLOCK_BYTES);
      expect(await file.read(target, BLOCK_BYTES)).toBe(MiB);
      expect(target.equals(source)).toBe(true);
      await file.close();
    });

    test('reads directly from a file that ends within a block', async (disk, directory) => {
      await createFile(disk, `${directory}/file`, 'short');
      const file = await disk.open(`${directory}/file`, { direct: true });
      expect(await file.read(disk.allocateAligned(2 * BLOCK_BYTES), 0)).toBe(5);
      await file.close();
    });

    test('refuses direct I/O that is not aligned', async (disk, directory) => {
      const file = await disk.open(`${directory}/file`, { create: true, direct: true });
      const memory = disk.allocateAligned(2 * BLOCK_BYTES);
      await expectCode(file.write(memory, 512), 'EINVAL');
      await expectCode(file.write(memory.subarray(0, 512), 0), 'EINVAL');
      await expectCode(file.write(memory.subarray(1, 1 + BLOCK_BYTES), 0), 'EINVAL');
      await expectCode(file.read(Buffer.alloc(BLOCK_BYTES), 0), 'EINVAL');
      await file.close();
    });

    test('is not direct unless asked, and is useless once closed', async (disk, directory) => {
      const file = await disk.open(`${directory}/file`, { create: true });
      expect(file.direct).toBe(false);
      await file.close();
      await expectCode(file.write(bytes('late'), 0), 'EBADF');
      await expectCode(file.sync(), 'EBADF');
    });
  });

  describe('names', () => {
    test('lists files and directories in order', async (disk, directory) => {
      await createFile(disk, `${directory}/c`);
      await disk.makeDirectory(`${directory}/b/inner`);
      await disk.makeDirectory(`${directory}/b`);
      await createFile(disk, `${directory}/a`);
      expect(await disk.list(directory)).toEqual(['a', 'b', 'c']);
      expect(await disk.list(`${directory}/b`)).toEqual(['inner']);
    });

    test('replaces the target of a rename', async (disk, directory) => {
      await createFile(disk, `${directory}/draft`, 'new');
      await createFile(disk, `${directory}/final`, 'the old one');
      await disk.rename(`${directory}/draft`, `${directory}/final`);
      await disk.syncDirectory(directory);
      expect(await disk.list(directory)).toEqual(['final']);
      expect(await readFile(disk, `${directory}/final`)).toBe('new');
    });

    test('keeps a removed file readable while it is open', async (disk, directory) => {
      await createFile(disk, `${directory}/file`, 'still here');
      const file = await disk.open(`${directory}/file`);
      await disk.remove(`${directory}/file`);
      expect(await disk.list(directory)).toEqual([]);
      expect(await contentsOf(file)).toBe('still here');
      await file.close();
    });

    test('says ENOENT for what is missing', async (disk, directory) => {
      const missing = `${directory}/missing`;
      await expectCode(disk.open(missing), 'ENOENT');
      await expectCode(disk.open(`${missing}/file`, { create: true }), 'ENOENT');
      await expectCode(disk.list(missing), 'ENOENT');
      await expectCode(disk.remove(missing), 'ENOENT');
      await expectCode(disk.rename(missing, `${directory}/other`), 'ENOENT');
      await expectCode(disk.syncDirectory(missing), 'ENOENT');
    });

    test('tells files from directories', async (disk, directory) => {
      await createFile(disk, `${directory}/file`);
      await expectCode(disk.makeDirectory(`${directory}/file`), 'EEXIST');
      await expectCode(disk.makeDirectory(`${directory}/file/below`), 'ENOTDIR');
      await expectCode(disk.list(`${directory}/file`), 'ENOTDIR');
      await expectCode(disk.open(directory), 'EISDIR');
    });
  });

  describe('locks', () => {
    test('creates the directory, and has one holder at a time', async (disk, directory) => {
      const path = `${directory}/new/data`;
      const lock = await disk.lock(path);
      expect(await disk.list(path)).toEqual(['lock']);
      await expect(disk.lock(path)).rejects.toThrow(
        `${path} is in use by another process; stop that process`,
      );
      await lock.release();

      const next = await disk.lock(path);
      await lock.release();
      await expect(disk.lock(path)).rejects.toBeInstanceOf(SetupError);
      await next.release();
    });

    test('says when a file is in the way', async (disk, directory) => {
      await createFile(disk, `${directory}/file`);
      await expect(disk.lock(`${directory}/file`)).rejects.toThrow(
        /file cannot be made, because a file is in the way/,
      );
    });
  });

  describe('key-value stores', () => {
    test('applies changes in order, and keeps them when reopened', async (disk, directory) => {
      const store = await disk.openKeyValueStore(`${directory}/deep/store`);
      await store.commit([put('kept', 'old'), put('gone', 'x'), put('empty'), put('kept', 'new')]);
      await store.commit([
        { kind: 'delete', key: bytes('gone') },
        { kind: 'delete', key: bytes('never there') },
      ]);
      await store.commit([]);
      await store.close();

      const reopened = await disk.openKeyValueStore(`${directory}/deep/store`);
      expect(await reopened.get(bytes('kept'))).toEqual(bytes('new'));
      expect(await reopened.get(bytes('empty'))).toEqual(bytes(''));
      expect(await reopened.get(bytes('gone'))).toBeUndefined();
      await reopened.close();
    });

    test('scans half-open ranges in byte order, from either end', async (disk, directory) => {
      const store = await disk.openKeyValueStore(directory);
      await store.commit(['\xff', 'b', 'a\0', '\x80', 'a', '\0'].map((key) => put(key)));
      expect(await keysIn(store, 'a', '\xff', 10)).toEqual(['a', 'a\0', 'b', '\x80']);
      expect(await keysIn(store, 'a', '\xff', 2)).toEqual(['a', 'a\0']);
      expect(await keysIn(store, 'a', '\xff', 2, true)).toEqual(['\x80', 'b']);
      expect(await keysIn(store, '', 'a', Number.POSITIVE_INFINITY)).toEqual(['\0']);
      expect(await keysIn(store, 'a', '\xff', 0)).toEqual([]);
      expect(await keysIn(store, 'b', 'a', 10, true)).toEqual([]);
      await store.close();
    });

    test('shares no memory with its caller', async (disk, directory) => {
      const store = await disk.openKeyValueStore(directory);
      const value = bytes('value');
      const committed = store.commit([{ kind: 'put', key: bytes('key'), value }]);
      value.fill(0);
      await committed;
      (await store.get(bytes('key')))?.fill(0);
      expect(await store.get(bytes('key'))).toEqual(bytes('value'));
      await store.close();
    });

    test('is open once at a time, and finishes its commits before it closes', async (disk, directory) => {
      const store = await disk.openKeyValueStore(directory);
      await expect(disk.openKeyValueStore(directory)).rejects.toBeInstanceOf(SetupError);
      await Promise.all([store.commit([put('last', 'word')]), store.close()]);
      await expectCode(store.get(bytes('last')), 'EBADF');
      await expectCode(store.commit([put('late')]), 'EBADF');

      const reopened = await disk.openKeyValueStore(directory);
      expect(await reopened.get(bytes('last'))).toEqual(bytes('word'));
      await reopened.close();
    });
  });
});
