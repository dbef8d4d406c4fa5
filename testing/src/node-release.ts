import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from './cache.ts';
import { ProvisionError, runOrFail } from './commands.ts';

/** The path of the Node binary of an exact version, such as `26.10.0`. The user's npm settings apply. */
export async function nodeRelease(version: string): Promise<string> {
  if (!/^\d+\.\d+\.\d+$/.test(version)) {
    throw new ProvisionError(`${version} is not an exact Node version`, 'write it as MAJOR.MINOR.PATCH');
  }
  const name = platformPackage();
  const binaryIn = (directory: string): string => join(directory, 'node_modules', name, 'bin', 'node');

  const built = await cached('node', [version], async (directory) => {
    await writeFile(join(directory, 'package.json'), '{ "private": true }\n');
    // The prefix keeps npm from taking the repository around the cache for the project.
    const flags = ['--prefix', directory, '--ignore-scripts', '--no-audit', '--no-fund', '--no-package-lock'];
    await runOrFail(
      { program: 'npm', args: ['install', ...flags, `${name}@${version}`], cwd: directory },
      `npm could not install ${name}@${version}`,
      "check the version, the network and npm's registry setting",
    );
    await runOrFail(
      { program: binaryIn(directory), args: ['--version'] },
      `Node ${version} does not run on this system`,
      'install the libraries that it names, such as libatomic1',
    );
  });
  return binaryIn(built);
}

/** The package `node` holds no binary: its install script fetches this one. Asking for it needs no script. */
function platformPackage(): string {
  const { platform, arch } = process;
  const prefix = platform === 'darwin' && arch === 'arm64' ? 'node-bin' : 'node';
  return `${prefix}-${platform}-${arch}`;
}
