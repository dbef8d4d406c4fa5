import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, realpath, rm, symlink } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { COMMAND_TIMEOUT_MS } from './commands.ts';

const DEFAULT_CACHE = join(import.meta.dirname, '..', '..', '.cache');
const POLL_MS = 100;
/** No build runs this long, so an attempt of this age is dead even if its process id is in use again. */
const LONGEST_ATTEMPT_MS = 3 * COMMAND_TIMEOUT_MS;

/**
 * The directory that `build` fills for these `inputs`, built at most once as a rule.
 *
 * Each attempt has a directory of its own, which is never moved, since a Python environment cannot be. The
 * entry is a link to the first attempt that finished. Making a link is atomic, so nobody sees half a build.
 */
export async function cached(
  kind: string,
  inputs: readonly string[],
  build: (directory: string) => Promise<void>,
): Promise<string> {
  const cache = resolve(process.env.VARVE_TEST_CACHE || DEFAULT_CACHE);
  const identity = JSON.stringify([cache, process.platform, process.arch, inputs]);
  const entry = join(cache, `${kind}-${createHash('sha256').update(identity).digest('hex').slice(0, 12)}`);
  if (existsSync(entry)) return realpath(entry);

  await mkdir(cache, { recursive: true });
  const attempt = await mkdtemp(`${entry}.${Date.now()}.${process.pid}.`);
  let published = false;
  try {
    while (!existsSync(entry) && (await hasEarlierAttempt(cache, basename(entry), basename(attempt)))) {
      await sleep(POLL_MS);
    }
    if (!existsSync(entry)) {
      await build(attempt);
      published = await publish(entry, attempt);
    }
  } finally {
    if (!published) await rm(attempt, { recursive: true, force: true });
  }
  if (published) await removeDeadAttempts(cache, basename(entry), basename(attempt));
  return realpath(entry);
}

async function publish(entry: string, attempt: string): Promise<boolean> {
  try {
    await symlink(basename(attempt), entry);
    return true;
  } catch (error) {
    if (!(error instanceof Error && 'code' in error && error.code === 'EEXIST')) throw error;
  }
  if (existsSync(entry)) return false;
  // The link leads to a directory that somebody has deleted.
  await rm(entry, { force: true });
  return publish(entry, attempt);
}

async function hasEarlierAttempt(cache: string, entry: string, own: string): Promise<boolean> {
  const attempts = await attemptsAt(cache, entry);
  return attempts.some((attempt) => attempt < own && isUnderWay(attempt));
}

async function removeDeadAttempts(cache: string, entry: string, own: string): Promise<void> {
  for (const attempt of await attemptsAt(cache, entry)) {
    if (attempt === own || isUnderWay(attempt)) continue;
    await rm(join(cache, attempt), { recursive: true, force: true });
  }
}

async function attemptsAt(cache: string, entry: string): Promise<string[]> {
  const names = await readdir(cache);
  return names.filter((name) => name.startsWith(`${entry}.`));
}

function isUnderWay(attempt: string): boolean {
  const [, startedAt, pid] = attempt.split('.');
  return Date.now() - Number(startedAt) < LONGEST_ATTEMPT_MS && isAlive(Number(pid));
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
