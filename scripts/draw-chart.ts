import { readFileSync, writeFileSync } from 'node:fs';
import { chartOf } from './peer-chart.ts';
import { comparisonsIn } from './peer-figures.ts';

writeFileSync('docs/peers.svg', chartOf(comparisonsIn(readFileSync('docs/performance.md', 'utf8'))));
