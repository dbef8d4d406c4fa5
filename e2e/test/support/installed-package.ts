import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { temporaryDirectory } from '@varve/testing';

export const REPOSITORY = fileURLToPath(new URL('../../..', import.meta.url));

export interface Manifest {
  readonly name: string;
  readonly bin?: Readonly<Record<string, string>>;
  readonly exports?: Readonly<Record<string, string | Readonly<Record<string, string>>>>;
  readonly scripts?: Readonly<Record<string, string>>;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly optionalDependencies?: Readonly<Record<string, string>>;
}

export function manifestIn(directory: string): Manifest {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
}

/** What `npm publish` would send. */
export function packedFiles(): string[] {
  const args = ['pack', '--dry-run', '--json', '--ignore-scripts', '--offline'];
  const report = execFileSync('npm', args, { cwd: REPOSITORY, encoding: 'utf8' });
  const [packed]: { files: { path: string }[] }[] = JSON.parse(report);
  return packed?.files.map(({ path }) => path) ?? [];
}

/** The folders of the packages that installing Varve on this machine brings along, by name. */
export function productionPackages(): Map<string, string> {
  const found = new Map<string, string>();
  const visit = ({ dependencies = {}, optionalDependencies = {} }: Manifest): void => {
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
      const directory = join(REPOSITORY, 'node_modules', name);
      if (found.has(name) || (name in optionalDependencies && !existsSync(directory))) continue;
      found.set(name, directory);
      visit(manifestIn(directory));
    }
  };
  visit(manifestIn(REPOSITORY));
  return found;
}

/** A user's project, as `npm install --ignore-scripts varve` would leave it. Returns its folder. */
export function installVarve(): string {
  const project = temporaryDirectory();
  const modules = join(project, 'node_modules');
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  for (const file of packedFiles()) cpSync(join(REPOSITORY, file), join(modules, 'varve', file));
  // A compiler would have left its output in `build`, from sources in `deps`.
  const filter = (path: string): boolean => !['build', 'deps'].includes(basename(path));
  for (const [name, directory] of productionPackages()) {
    cpSync(directory, join(modules, name), {
      recursive: true,
      filter: (path) => path === directory || filter(path),
    });
  }
  return project;
}

export function commandIn(project: string): string {
  return join(project, 'node_modules/varve/bin/varve.js');
}
