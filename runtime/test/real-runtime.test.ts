import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { directoryUnusable } from '../src/directory-errors.ts';
import { SetupError } from '../src/index.ts';
import { createDisk, realClock, realDisk } from '../src/real/index.ts';
import { inTemporaryDirectory } from './support/worlds.ts';

/** Runs statements in another process, with the real runtime as `real`. */
function spawnScript(statements: string): ChildProcessWithoutNullStreams {
  const entry = new URL('../src/real/index.ts', import.meta.url).href;
  const script = `const real = await import(${JSON.stringify(entry)}); ${statements}`;
  return spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', script]);
}

describe('the real clock', () => {
  afterEach(() => vi.useRealTimers());

  it('waits out a delay too long for one timer, and can be cancelled part of the way', () => {
    vi.useFakeTimers();
    const delayMs = 3 * 2 ** 31;
    const kept = vi.fn();
    const cancelled = vi.fn();
    realClock.after(delayMs, kept);
    const timer = realClock.after(delayMs, cancelled);
    vi.advanceTimersByTime(delayMs - 1);
    timer.cancel();
    expect(kept).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(kept).toHaveBeenCalledOnce();
    expect(cancelled).not.toHaveBeenCalled();
  });
});

describe('a real process', () => {
  it('logs JSON lines at its level, and exits with status 1 as it halts', async () => {
    const child = spawnScript(`
      real.createLogger({ level: 'silent' }).error({}, 'silenced');
      const logger = real.createLogger({ level: 'warn' }).child({ role: 'bookie' });
      logger.info({}, 'below the level');
      real.createRuntime({ logger }).halt(new Error('fsync failed'));
      logger.error({}, 'after the halt');`);
    const [log, [status]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    expect(status).toBe(1);
    expect(JSON.parse(log)).toMatchObject({
      level: 'error',
      role: 'bookie',
      err: { message: 'fsync failed' },
    });
  });

  it('logs a repeated error once, each of its causes once, and a stack only for a bug', async () => {
    const child = spawnScript(`
      const logger = real.createLogger({ level: 'warn' });
      const fenced = new Error('ledger 7 is fenced', { cause: new Error('it was deleted') });
      const stopped = new Error('the log has stopped: ledger 7 is fenced', { cause: fenced });
      for (let i = 0; i < 3; i++) logger.warn({ err: Object.assign(stopped, { code: 'STOPPED' }) }, 'expected');
      logger.warn({ err: new Error('the log has stopped', { cause: new TypeError('oops') }) }, 'a bug');`);
    const lines = (await text(child.stderr)).trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).err)).toEqual([
      { code: 'STOPPED', message: 'the log has stopped: ledger 7 is fenced: it was deleted' },
      { message: 'the log has stopped: oops', stack: expect.stringMatching(/^TypeError: oops\n +at /) },
    ]);
  });

  it('holds a directory until it dies, even after it tries to lock it twice', () =>
    inTemporaryDirectory(async (directory) => {
      const child = spawnScript(`
        globalThis.lock = await real.realDisk.lock(${JSON.stringify(directory)});
        await real.realDisk.lock(${JSON.stringify(directory)}).catch(() => console.log('held'));
        process.stdin.resume();`);
      const exited = once(child, 'exit');
      try {
        await once(child.stdout, 'data');
        await expect(realDisk.lock(directory)).rejects.toThrow(`${directory} is in use by another process`);
      } finally {
        child.kill('SIGKILL');
        await exited;
      }
      await (await realDisk.lock(directory)).release();
    }));
});

describe('the real disk', () => {
  it.each([
    ['garbled', (path) => writeFileSync(path, 'nonsense, and plenty of it')],
    ['missing', (path) => rmSync(path)],
  ])("locks a directory even if the lock's own manifest is %s", (_, damage) =>
    inTemporaryDirectory(async (directory) => {
      await (await realDisk.lock(directory)).release();
      const manifest = readdirSync(`${directory}/lock`).find((name) => name.startsWith('MANIFEST'));
      damage(`${directory}/lock/${manifest}`);
      const lock = await realDisk.lock(directory);
      await expect(realDisk.lock(directory)).rejects.toThrow('is in use');
      await lock.release();
    }),
  );

  it('can be made to do without direct I/O', () =>
    inTemporaryDirectory(async (directory) => {
      const file = await createDisk({ directIo: false }).open(`${directory}/file`, {
        create: true,
        direct: true,
      });
      expect(file.direct).toBe(false);
      await file.close();
    }));

  it.each([
    ["EACCES: permission denied, mkdir '/data'", 'is not writable; give this user write access'],
    ['IO error: /data/lock/LOCK: Permission denied', 'is not writable; give this user write access'],
    ["EROFS: read-only file system, mkdir '/data'", 'is on a read-only file system; mount it writable'],
    ['IO error: /data/lock/LOCK: Read-only file system', 'is on a read-only file system; mount it writable'],
    ["ENOSPC: no space left on device, mkdir '/data'", 'is on a full disk; free some space'],
    ['IO error: /data/lock/000003.log: No space left on device', 'is on a full disk; free some space'],
    ['something\nelse', 'cannot be used (something else); check its disk'],
  ])('explains %j in one line', (cause, explanation) => {
    const error = directoryUnusable('/data', new Error(cause));
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toBe(`the directory /data ${explanation} or choose another directory`);
  });
});
