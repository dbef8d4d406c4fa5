import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { ProvisionError, runOrFail, succeeds } from './commands.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const PROBLEM = 'cannot get Chromium';
const REMEDY = 'put chromium on the path, or name a build of it in VARVE_TEST_CHROMIUM';

/** Its full path. Debian's build runs only where it is installed, so as root this installs it if it is missing. */
export async function chromiumProgram(): Promise<string> {
  const found = process.env.VARVE_TEST_CHROMIUM || onPath();
  if (found) return found;
  if (process.getuid?.() !== 0 || !(await succeeds('apt-get', ['--version']))) {
    throw new ProvisionError(PROBLEM, REMEDY);
  }
  const apt = (...args: string[]): Promise<void> =>
    runOrFail({ program: 'apt-get', args: ['-o', 'DPkg::Lock::Timeout=300', ...args] }, PROBLEM, REMEDY);
  await apt('update');
  await apt('install', '--yes', '--no-install-recommends', 'chromium', 'fonts-liberation');
  const installed = onPath();
  if (installed) return installed;
  throw new ProvisionError(PROBLEM, REMEDY);
}

function onPath(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== '');
  return NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
