import { join } from 'node:path';
import { cached } from './cache.ts';
import { runOrFail, succeeds } from './commands.ts';

/** The path of a program from one of conda-forge's packages, or nothing if there is no micromamba to get it with. */
export async function condaForgeProgram(name: string, condaPackage: string): Promise<string | undefined> {
  if (!(await succeeds('micromamba', ['--version']))) return undefined;
  const directory = await cached(name, [condaPackage], (target) => {
    const args = ['create', '-y', '-p', join(target, 'prefix'), '-c', 'conda-forge', condaPackage];
    return runOrFail({ program: 'micromamba', args }, `cannot get ${name}`, 'install it on the path');
  });
  return join(directory, 'prefix', 'bin', name);
}
