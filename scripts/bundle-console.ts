import { build } from 'esbuild';

/** Makes the four files that `broker/src/http/console-routes.ts` serves. Resolves to the paths of their sources. */
export async function bundleConsole(outdir: string): Promise<string[]> {
  const { metafile } = await build({
    entryPoints: {
      index: 'console/src/index.html',
      icon: 'console/src/icon.svg',
      app: 'console/src/main.tsx',
      style: 'console/src/styles/index.css',
    },
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir,
    bundle: true,
    format: 'esm',
    target: ['chrome123', 'firefox121', 'safari17.5'],
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });
  return Object.keys(metafile.inputs);
}
