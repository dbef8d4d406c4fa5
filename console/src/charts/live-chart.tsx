import { scaleTime } from 'd3-scale';
import type { VNode } from 'preact';
import { PACE_MS } from '../api/use-api.ts';
import { type Point, withReading } from './history.ts';
import { type Axis, LineChart } from './line-chart.tsx';

const SHORTEST_SPAN_MS = 30_000;
const LONGEST_GAP_MS = 3 * PACE_MS.slow;

export interface Reading {
  /** Names its history, among those of every page. */
  readonly id: string;
  readonly name: string;
  readonly value: number;
}

interface LiveChartProps {
  readonly label: string;
  /** When the readings were taken. */
  readonly time: number;
  readonly readings: readonly Reading[];
  format(value: number): string;
}

/** Draws the readings that it has been given over time. */
export function LiveChart({ label, time, readings, format }: LiveChartProps): VNode {
  const series = readings.map(({ id, name, value }) => ({
    name,
    points: withGaps(withReading(id, time, value)),
  }));
  const start = Math.min(time - SHORTEST_SPAN_MS, ...series.map(({ points }) => points[0]?.[0] ?? time));
  const axis: Axis = {
    domain: [start, time],
    ticks: (count) => scaleTime([start, time], [0, 1]).ticks(count).map(Number),
    format: (at) => new Date(at).toLocaleTimeString('en-GB'),
  };
  return <LineChart label={label} series={series} axis={axis} format={format} />;
}

/** No line is drawn through a time when nobody was looking. */
function withGaps(points: readonly Point[]): Point[] {
  return points.flatMap((point, index): Point[] => {
    const [previous] = points[index - 1] ?? point;
    return point[0] - previous > LONGEST_GAP_MS ? [[previous, Number.NaN], point] : [point];
  });
}
