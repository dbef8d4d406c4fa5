import { aptProgram } from './apt-program.ts';
import { succeeds } from './commands.ts';
import { condaForgeProgram } from './conda-forge.ts';

const NAME = 'redis-server';

/** The one on the path, or else conda-forge's if there is micromamba, or else the distribution's, which is older. */
export async function redisProgram(): Promise<string> {
  if (await succeeds(NAME, ['--version'])) return NAME;
  return (await condaForgeProgram(NAME, 'redis-server=8')) ?? aptProgram(NAME, '--version');
}
