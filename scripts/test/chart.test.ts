import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { chartOf } from '../peer-chart.ts';
import { comparisonsIn } from '../peer-figures.ts';

const table = (...rows) => ['| Workload | Side | MiB/s |', '|---|---|---|', ...rows].join('\n');
const doc = (name) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');

test('each peer is set against the row of Varve above it', () => {
  const markdown = table(
    '| `batched` | Varve | 1,200 (1,100 to 1,300) |',
    '| | Slow | 600 (1 to 700) |',
    '| | Fast | 2,400 |',
    '| `latency` | Varve | 24 |',
    '| | Slow | 24 |',
  );
  expect(comparisonsIn(markdown)).toEqual([
    { peer: 'Slow', workload: 'batched', ratio: 2 },
    { peer: 'Fast', workload: 'batched', ratio: 0.5 },
  ]);
});

test('a row that cannot be read is refused', () => {
  expect(() => comparisonsIn(table('| `batched` | Varve | none |'))).toThrow('is not a rate');
  expect(() => comparisonsIn(table('| | Slow | 1 |'))).toThrow('no row of Varve');
});

test('every tick of a wide chart has its label', () => {
  const chart = chartOf([
    { peer: 'Slow', workload: 'batched', ratio: 8.2 },
    { peer: 'Fast', workload: 'batched', ratio: 0.5 },
  ]);
  expect(chart.match(/[\d.]+(?=×)/g).map(Number)).toEqual([0.25, 0.5, 1, 2, 4, 8, 16]);
});

test('the chart shows the figures of the manual, as "npm run chart" draws them', () => {
  expect(doc('peers.svg')).toBe(chartOf(comparisonsIn(doc('performance.md'))));
});
