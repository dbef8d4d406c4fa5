import type { BuildOptions } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };

/** For any bundle of the workspaces that Node is to run. */
export const BUNDLE_OPTIONS: BuildOptions = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  sourcemap: 'linked',
  // The root's dependencies are the packages with prebuilt native code, which cannot be bundled.
  external: Object.keys(manifest.dependencies),
  // The CommonJS packages in the bundle still call require.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
};
