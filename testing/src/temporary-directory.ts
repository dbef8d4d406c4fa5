import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

let parent: string | undefined;

/** A new, empty directory, which goes when this process does. */
export function temporaryDirectory(): string {
  if (parent === undefined) {
    parent = mkdtempSync(join(tmpdir(), 'varve-test-'));
    removeAfterExit(parent);
  }
  return mkdtempSync(join(parent, 'd-'));
}

/** Test workers are ended by a signal, which runs no exit handler. A shell sees its input close instead. */
function removeAfterExit(directory: string): void {
  const remover = spawn('/bin/sh', ['-c', 'read _; rm -rf -- "$0"', directory], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  remover.unref();
  if (remover.stdin instanceof Socket) remover.stdin.unref();
}
