// Leaves behind all that a test process can, reports it, and dies without running any handler.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached } from '../../src/cache.ts';
import { eventually, TetheredProcess, temporaryDirectory } from '../../src/index.ts';

const directory = temporaryDirectory();
const pidFile = join(directory, 'pid');
new TetheredProcess('sh', ['-c', 'sleep 600 & echo $! > "$0"; wait', pidFile]);
const grandchild = await eventually(() => Number(readFileSync(pidFile, 'utf8')), 'the grandchild');

await cached('tool', ['1'], async (attempt) => {
  writeFileSync(join(attempt, 'half'), '');
  writeFileSync(String(process.argv[2]), JSON.stringify({ directory, grandchild }));
  process.kill(process.pid, 'SIGKILL');
});
