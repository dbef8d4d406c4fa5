import { readdirSync, readFileSync } from 'node:fs';
import { LAYERS, layerFaults, type Manifest } from './layers.ts';

const manifests = new Map<string, Manifest>(
  LAYERS.map((layer) => [layer, JSON.parse(readFileSync(`${layer}/package.json`, 'utf8'))]),
);
const paths = LAYERS.flatMap((layer) =>
  readdirSync(layer, { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.tsx?$/.test(path) && !path.includes('node_modules'))
    .map((path) => `${layer}/${path}`),
);

const faults = paths.flatMap((path) => layerFaults(path, readFileSync(path, 'utf8'), manifests));
// Two names that differ only in case would be one file on a Mac.
const folded = paths.map((path) => path.toLowerCase());
faults.push(
  ...folded.filter((path, index) => folded.indexOf(path) < index).map((path) => `${path}: clashes by case`),
);

for (const fault of faults) console.error(fault);
console.log(`Checked the imports of ${paths.length} files: ${faults.length} faults`);
process.exitCode = faults.length > 0 ? 1 : 0;
