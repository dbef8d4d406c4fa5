import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unpackFromApt } from './apt.ts';
import { cached } from './cache.ts';
import { ProvisionError, runOrFail, succeeds } from './commands.ts';

/**
 * The program on the path, or else the one in the distribution's package of that name. Nothing is installed.
 * @param probe an argument with which it succeeds at once
 */
export async function aptProgram(name: string, probe: string): Promise<string> {
  if (await succeeds(name, [probe])) return name;
  const [problem, remedy] = [`cannot get ${name}`, `put ${name} on the path`];
  if (!(await succeeds('dpkg-deb', ['--version']))) throw new ProvisionError(problem, remedy);
  const directory = await cached(name, ['apt'], async (target) => {
    await unpackFromApt(target, { problem, remedy }, (packages) => packages.unpackWithDependencies(name));
    await writeLauncher(target, name);
    await runOrFail({ program: join(target, name), args: [probe] }, problem, remedy);
  });
  return join(directory, name);
}

async function writeLauncher(target: string, name: string): Promise<void> {
  const files = await readdir(target, { recursive: true });
  const libraryFolders = files.filter((path) => /^(usr\/)?lib\/[^/]+$/.test(path));
  const libraryPath = libraryFolders.map((folder) => `$here/${folder}`).join(':');
  const program = files.find((path) => [`usr/bin/${name}`, `usr/sbin/${name}`].includes(path));
  const script = [
    '#!/bin/sh',
    'here=$(dirname "$0")',
    `LD_LIBRARY_PATH="${libraryPath}" exec "$here/${program}" "$@"`,
  ];
  await writeFile(join(target, name), `${script.join('\n')}\n`, { mode: 0o755 });
}
