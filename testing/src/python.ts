import { join } from 'node:path';
import { cached } from './cache.ts';
import { ProvisionError, runOrFail } from './commands.ts';

const PINNED_REQUIREMENT = /^\w[\w.-]*(\[[\w,-]+\])?==\w[\w.+!-]*$/;

export interface PythonEnvironment {
  readonly python: string;
  /** The path of a program that one of the packages installed. */
  bin(name: string): string;
}

/** A virtual environment with the packages, each given as `name==version`. The user's pip settings apply. */
export async function pythonWith(requirements: readonly string[]): Promise<PythonEnvironment> {
  const loose = requirements.find((requirement) => !PINNED_REQUIREMENT.test(requirement));
  if (loose !== undefined) throw new ProvisionError(`${loose} is not pinned`, 'write it as name==version');

  const built = await cached('python', [...requirements].sort(), async (directory) => {
    await runOrFail(
      { program: 'python3', args: ['-m', 'venv', directory] },
      'python3 could not create a virtual environment',
      'install Python 3.10 or later with its venv module (python3-venv on Debian)',
    );
    if (requirements.length === 0) return;
    const install = ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...requirements];
    await runOrFail(
      { program: environmentIn(directory).python, args: install },
      `pip could not install ${requirements.join(', ')}`,
      "check the network and pip's index settings",
    );
  });
  return environmentIn(built);
}

function environmentIn(directory: string): PythonEnvironment {
  const bin = (name: string): string => join(directory, 'bin', name);
  return { python: bin('python'), bin };
}
