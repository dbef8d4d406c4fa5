import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { MiB } from '@varve/runtime';
import { goTool } from '@varve/testing';

export const CHART = fileURLToPath(new URL('../../../helm', import.meta.url));
export const DISKLESS_PROFILE = `${CHART}/values-diskless.yaml`;
export const KIND_PROFILE = `${CHART}/values-kind.yaml`;

/** Resolves to its output. A failure's message has what it wrote to standard error. */
export function run(program: string, args: readonly string[], input: string | Buffer = ''): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 64 * MiB }, (error, stdout) => {
      if (error) reject(new Error(`${error.message}${stdout}`));
      else resolve(stdout);
    });
    // A program that ends without reading its input says why by its status.
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** @param values come after any others, and so win */
export async function helm(args: readonly string[], values: object = {}): Promise<string> {
  const hasValues = Object.keys(values).length > 0;
  return run(await goTool('helm'), hasValues ? [...args, '--values', '-'] : args, JSON.stringify(values));
}
