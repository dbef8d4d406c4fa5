// Bundles the workspaces into dist/, which starts several times faster than thousands of modules do.
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { build, type Plugin } from 'esbuild';
import { writePublicDeclarations } from '../client/pack/declarations.ts';
import { licencesOf } from '../client/pack/licences.ts';
import { bundleConsole } from './bundle-console.ts';
import { BUNDLE_OPTIONS } from './bundle-options.ts';

/** zod's index names all of its translations, which are half of its size. It imports its English by itself. */
const withoutZodLocales: Plugin = {
  name: 'without-zod-locales',
  setup: ({ onLoad }) => onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export {}' })),
};

/** Fastify requires these only for JSON Schemas and `inject()`. Varve uses neither, yet would parse them at each start. */
const withoutFastifyExtras: Plugin = {
  name: 'without-fastify-extras',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^(@fastify\/(ajv|fast-json-stringify)-compiler|light-my-request)$/ }, () => ({
      external: true,
    })),
};

rmSync('dist', { recursive: true, force: true });

const { metafile } = await build({
  ...BUNDLE_OPTIONS,
  entryPoints: {
    varve: 'cli/src/main.ts',
    index: 'cli/src/index.ts',
    client: 'client/src/index.ts',
    ledger: 'cli/src/ledger.ts',
    worker: 'cli/src/worker.ts',
  },
  outdir: 'dist',
  splitting: true,
  plugins: [withoutZodLocales, withoutFastifyExtras],
  metafile: true,
});

const consoleInputs = await bundleConsole('dist/console');
writeFileSync('dist/LICENSES.txt', licencesOf([...Object.keys(metafile.inputs), ...consoleInputs]));

execFileSync('tsc', ['-p', 'cli/tsconfig.declarations.json'], { stdio: 'inherit' });
writePublicDeclarations('dist/client');
