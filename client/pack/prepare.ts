// Builds dist/: one bundle with no dependencies, its types, and the licences of the packages in it.
import { rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writePublicDeclarations } from './declarations.ts';
import { licencesOf } from './licences.ts';
import { swapInPublishedManifest } from './manifest.ts';

rmSync('dist', { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: ['src/index.ts'],
  outdir: 'dist',
  bundle: true,
  splitting: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  alias: { '@node-rs/crc32': './pack/crc32c.ts' },
  // The CommonJS packages in the bundle still call require.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
  metafile: true,
  logLevel: 'warning',
});
writeFileSync('dist/LICENSES.txt', licencesOf(Object.keys(metafile.inputs)));

writePublicDeclarations('dist');
swapInPublishedManifest();
