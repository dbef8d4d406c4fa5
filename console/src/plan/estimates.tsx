import { scaleLinear } from 'd3-scale';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Estimate, Plan } from '../api/views.ts';
import type { Point } from '../charts/history.ts';
import { type Axis, LineChart } from '../charts/line-chart.tsx';
import { StackedBars } from '../charts/stacked-bars.tsx';
import { Panel } from '../parts/panel.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { NONE, whole } from '../words.ts';
import { briefDollars, bytes, dollars, rate } from './units.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const DESIGNS = { kafka: 'Kafka', ledger: 'Ledger', tiered: 'Tiered', diskless: 'Diskless' };
const COSTS = [
  ['nodes', 'Nodes'],
  ['disks', 'Disks'],
  ['objects', 'Objects'],
  ['requests', 'Requests'],
  ['betweenZones', 'Between zones'],
] as const;

const DESIGN_COLUMN: Column<Estimate> = { title: 'Design', cell: ({ design }) => DESIGNS[design] };

const COST_COLUMNS: Column<Estimate>[] = [
  DESIGN_COLUMN,
  ...[...COSTS, ['total', 'A month'] as const].map(([key, title]) => ({
    title,
    isNumber: true,
    cell: ({ cost }: Estimate) => (cost[key] > 0 ? dollars(cost[key]) : NONE),
  })),
];

const LOAD_COLUMNS: Column<Estimate>[] = [
  DESIGN_COLUMN,
  { title: 'Brokers', isNumber: true, cell: ({ nodes }) => whole(nodes.brokers) },
  { title: 'Bookies', isNumber: true, cell: ({ nodes }) => whole(nodes.bookies || undefined) },
  { title: 'On disks', isNumber: true, cell: ({ storedBytes }) => bytes(storedBytes.disks) },
  { title: 'In objects', isNumber: true, cell: ({ storedBytes }) => bytes(storedBytes.objects) },
  { title: 'Disk write', isNumber: true, cell: ({ load }) => rate(load.diskWrite) },
  { title: 'Disk read', isNumber: true, cell: ({ load }) => rate(load.diskRead) },
  { title: 'Network', isNumber: true, cell: ({ load }) => rate(load.network) },
  { title: 'Between zones', isNumber: true, cell: ({ load }) => rate(load.betweenZones) },
];

export function Estimates({ plan }: { readonly plan: Plan }): VNode {
  const [readsInZone, setReadsInZone] = useState(false);
  const estimates = plan.estimates.filter((estimate) => estimate.readsInZone === readsInZone);
  const bars = estimates.map(({ design, cost }) => ({
    name: DESIGNS[design],
    amounts: COSTS.map(([key]) => cost[key]),
  }));
  const series = estimates.map((estimate) => {
    const index = plan.estimates.indexOf(estimate);
    const points = plan.byRetention.map(
      ({ retentionMs, totals }): Point => [retentionMs, totals[index] ?? 0],
    );
    return { name: DESIGNS[estimate.design], points };
  });
  return (
    <>
      <label class="check">
        <input
          type="checkbox"
          checked={readsInZone}
          onChange={(event) => setReadsInZone(event.currentTarget.checked)}
        />
        Consumers read in their own zone
      </label>
      <div class="pair">
        <Panel title="Cost for a month">
          <StackedBars parts={COSTS.map(([, title]) => title)} bars={bars} format={dollars} />
        </Panel>
        <Panel title="Cost by retention">
          <LineChart
            label="Cost for a month, by retention"
            series={series}
            axis={retentionAxis(plan.byRetention.at(-1)?.retentionMs ?? DAY_MS)}
            mark={Number(plan.assumptions.retention)}
            format={briefDollars}
          />
        </Panel>
      </div>
      <Panel title="Costs">
        <Table label="Costs" columns={COST_COLUMNS} rows={estimates} ifEmpty="" />
      </Panel>
      <Panel title="Size and load">
        <Table label="Size and load" columns={LOAD_COLUMNS} rows={estimates} ifEmpty="" />
      </Panel>
    </>
  );
}

function retentionAxis(longestMs: number): Axis {
  const [unit, unitMs] = longestMs > 3 * DAY_MS ? ['d', DAY_MS] : ['h', HOUR_MS];
  const inUnits = scaleLinear([0, longestMs / unitMs], [0, 1]);
  return {
    domain: [0, longestMs],
    ticks: (count) => inUnits.ticks(count).map((tick) => tick * unitMs),
    format: (ms) => `${Number((ms / unitMs).toFixed(1))}${unit}`,
  };
}
