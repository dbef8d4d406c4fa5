import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const SOURCE = new URL('../src/access/signing.ts', import.meta.url).href;

test('a key is made though garbage is collected at any point of its making', async () => {
  const program = `
    import { createSigningKey } from '${SOURCE}';
    const secrets = new Set();
    while (secrets.size < 10_000) {
      // Garbage of uneven size moves each collection to another point.
      globalThis.litter = new Array(Math.floor(Math.random() * 200)).fill(0);
      secrets.add((await createSigningKey()).d);
    }
    console.log(String(secrets.size));`;
  const flags = ['--max-semi-space-size=1', '--import', 'tsx', '--input-type=module', '--eval', program];
  const { stdout } = await promisify(execFile)(process.execPath, flags, {
    timeout: 50_000,
    killSignal: 'SIGKILL',
  });
  expect(stdout).toBe('10000\n');
});
