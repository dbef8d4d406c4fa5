import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import type { Comparison } from './peer-figures.ts';

const CAPTION = "Varve's rate over the peer's";
const ROW_PIXELS = 18;
const MARGINS = { marginTop: 44, marginBottom: 10, marginLeft: 250, marginRight: 20 };
const AHEAD = '#2a7f62';
const BEHIND = '#c4533a';

/** An SVG with a bar for each comparison. The scale is logarithmic, so a loss is as long as the like win. */
export function chartOf(comparisons: readonly Comparison[]): string {
  const peers = [...new Set(comparisons.map(({ peer }) => peer))];
  const rows = peers.flatMap((wanted) => comparisons.filter(({ peer }) => peer === wanted));
  const wins = rows.filter(({ ratio }) => ratio >= 1);
  const losses = rows.filter(({ ratio }) => ratio < 1);
  const ticks = powersOfTwoAround(rows.map(({ ratio }) => ratio));
  const figure = { x: 'ratio', y: titleOf, text: ({ ratio }: Comparison) => ratio.toPrecision(2) };
  const chart = Plot.plot({
    document: parseHTML('<html></html>').document,
    ...MARGINS,
    width: 760,
    height: rows.length * ROW_PIXELS + MARGINS.marginTop + MARGINS.marginBottom,
    x: {
      type: 'log',
      base: 2,
      axis: 'top',
      domain: [Math.min(...ticks), Math.max(...ticks)],
      ticks,
      tickFormat: (ratio: number) => `${ratio}×`,
      grid: true,
      label: CAPTION,
      labelAnchor: 'center',
      labelArrow: 'none',
    },
    y: { domain: rows.map(titleOf), label: null, tickSize: 0 },
    marks: [
      Plot.barX(wins, { x1: 1, x2: 'ratio', y: titleOf, fill: AHEAD }),
      Plot.barX(losses, { x1: 1, x2: 'ratio', y: titleOf, fill: BEHIND }),
      Plot.text(wins, { ...figure, textAnchor: 'start', dx: 4 }),
      Plot.text(losses, { ...figure, textAnchor: 'end', dx: -4 }),
      Plot.ruleX([1]),
    ],
  });
  // Its rules are for a chart that is inline in a page.
  chart.querySelector('style')?.remove();
  chart.setAttribute('role', 'img');
  chart.setAttribute('aria-label', CAPTION);
  chart.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  chart.setAttribute('font-size', '12');
  // A dark page would hide the text.
  chart.setAttribute('style', 'background: white; color: black');
  return `${chart.outerHTML}\n`;
}

function titleOf({ peer, workload }: Comparison): string {
  return `${peer}: ${workload}`;
}

/** With room beyond the longest bars for their figures. */
function powersOfTwoAround(ratios: readonly number[]): number[] {
  const least = Math.floor(Math.log2(Math.min(1, ...ratios) / 1.3));
  const greatest = Math.ceil(Math.log2(Math.max(1, ...ratios) * 1.3));
  return Array.from({ length: greatest - least + 1 }, (_, index) => 2 ** (least + index));
}
