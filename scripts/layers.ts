import { posix } from 'node:path';

/** Each package imports only from those before it. */
export const LAYERS = [
  'testing',
  'runtime',
  'protocol',
  'metadata',
  'bookie',
  'log',
  'client',
  'console',
  'broker',
  'cli',
  'e2e',
];

/** The only source that may touch the world other than through a `Runtime`. */
const REAL_ADAPTERS = [
  'runtime/src/real/',
  'runtime/src/grpc/',
  'runtime/src/s3/',
  'metadata/src/zookeeper/',
  'client/',
  'broker/src/connectors/real/',
  'console/',
  'broker/src/http/',
  'cli/',
  'e2e/',
  'testing/',
];
/** The simulation's own machinery, which takes its turns from the real event loop. */
const SIMULATOR = 'runtime/src/simulated/';

const IMPORT = /(?:\bfrom\s+|\bimport\s*\(?\s*)'([^']+)'/g;
const WORLD =
  /\b(Date\.now|new Date(?=\(\))|performance\.now|Math\.random|setTimeout|setInterval|setImmediate)\s*\(/g;
const REAL_ENTRY_POINTS =
  /^(node:(?!(buffer|zlib)$)|@varve\/runtime\/(real|grpc|s3)$|@varve\/metadata\/zookeeper$|@varve\/broker\/(http|far-sides)$)/;

export interface Manifest {
  readonly exports?: Readonly<Record<string, string>>;
  readonly dependencies?: Readonly<Record<string, string>>;
}

/** What is wrong with one file, whose path is relative to the repository's root. */
export function layerFaults(
  path: string,
  source: string,
  manifests: ReadonlyMap<string, Manifest>,
): string[] {
  const [own = '', folder] = path.split('/');
  const isSource = folder === 'src';
  const mustUseRuntime = isSource && ![SIMULATOR, ...REAL_ADAPTERS].some((prefix) => path.startsWith(prefix));

  const faultOf = (specifier: string): string | undefined => {
    if (specifier.startsWith('.')) {
      const target = posix.join(posix.dirname(path), specifier);
      return target.startsWith(`${own}/`) || target === 'package.json'
        ? undefined
        : 'reaches outside its package';
    }
    if (mustUseRuntime && REAL_ENTRY_POINTS.test(specifier)) return 'bypasses the Runtime';
    if (specifier.startsWith('node:')) return undefined;
    const [, name = '', subpath = ''] = /^((?:@[^/]+\/)?[^/]+)(.*)$/.exec(specifier) ?? [];
    const layer = name.startsWith('@varve/') ? name.slice('@varve/'.length) : undefined;
    if (layer && LAYERS.indexOf(layer) > LAYERS.indexOf(own)) return 'is in a later layer';
    if (layer && !manifests.get(layer)?.exports?.[`.${subpath}`]) return 'is not an entry point';
    if (layer === 'testing' && isSource && own !== 'e2e') return 'is for tests only';
    const declared = layer === own || manifests.get(own)?.dependencies?.[name];
    return isSource && !declared ? "is not among its package's dependencies" : undefined;
  };

  const faults = [...source.matchAll(IMPORT)].flatMap(([, specifier = '']) => {
    const fault = faultOf(specifier);
    return fault ? [`${path}: ${specifier} ${fault}`] : [];
  });
  if (!mustUseRuntime) return faults;
  return [
    ...faults,
    ...[...source.matchAll(WORLD)].map(([, call]) => `${path}: ${call} bypasses the Runtime`),
  ];
}
