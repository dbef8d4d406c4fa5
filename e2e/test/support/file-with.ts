import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryDirectory } from '@varve/testing';

/** The path of a new file, in a folder of its own. */
export function fileWith(contents, name = 'input') {
  const path = join(temporaryDirectory(), name);
  writeFileSync(path, contents);
  return path;
}
