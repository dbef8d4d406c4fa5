import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** A hash of each file below the directory, by path, but for those of its locks. */
export function fingerprintOf(directory: string): Record<string, string> {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const paths = files
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => !path.includes('/lock/'));
  const hashOf = (path: string): string => createHash('sha1').update(readFileSync(path)).digest('hex');
  return Object.fromEntries(paths.map((path) => [path, hashOf(path)]));
}
