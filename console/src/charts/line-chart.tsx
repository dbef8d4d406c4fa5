import { scaleLinear } from 'd3-scale';
import { line } from 'd3-shape';
import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Point } from './history.ts';
import { hue, Legend } from './legend.tsx';
import { useWidth } from './use-width.ts';

const HEIGHT = 190;
const MARGIN = { top: 10, right: 28, bottom: 24, left: 72 };
const PIXELS_PER_TICK = 110;

export interface Series {
  readonly name: string;
  /** In the order of x. A `y` of NaN breaks the line. */
  readonly points: readonly Point[];
}

export interface Axis {
  readonly domain: readonly [number, number];
  ticks(count: number): readonly number[];
  format(x: number): string;
}

interface LineChartProps {
  readonly label: string;
  readonly series: readonly Series[];
  readonly axis: Axis;
  /** Where the legend's values are read while nothing is pointed at. By default, at the end. */
  readonly mark?: number;
  format(y: number): string;
}

export function LineChart({ label, series, axis, mark, format }: LineChartProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const width = useWidth(frame);
  const [pointed, setPointed] = useState<number | undefined>();
  const values = series.flatMap(({ points }) => points.map(([, value]) => value || 0));
  const x = scaleLinear(axis.domain, [MARGIN.left, Math.max(width - MARGIN.right, MARGIN.left)]).clamp(true);
  const y = scaleLinear([0, Math.max(4, ...values)], [HEIGHT - MARGIN.bottom, MARGIN.top]).nice(4);
  const path = line<Point>(
    ([at]) => x(at),
    ([, value]) => y(value),
  ).defined(([, value]) => !Number.isNaN(value));
  const ruleAt = pointed ?? mark;
  const readings = series.map(({ points }) => nearest(points, ruleAt ?? axis.domain[1]));

  return (
    <div class="chart" ref={frame}>
      <svg
        role="img"
        aria-label={label}
        height={HEIGHT}
        onPointerMove={(event) =>
          setPointed(x.invert(event.clientX - event.currentTarget.getBoundingClientRect().x))
        }
        onPointerLeave={() => setPointed(undefined)}
      >
        {y.ticks(4).map((tick) => (
          <g key={tick} transform={`translate(0 ${y(tick)})`}>
            <line class="grid" x1={x.range()[0]} x2={x.range()[1]} />
            <text x={MARGIN.left - 8} dy="0.32em" text-anchor="end">
              {format(tick)}
            </text>
          </g>
        ))}
        {axis.ticks(Math.max(2, width / PIXELS_PER_TICK)).map((tick) => (
          <text key={tick} x={x(tick)} y={HEIGHT - 6} text-anchor="middle">
            {axis.format(tick)}
          </text>
        ))}
        {ruleAt !== undefined && (
          <line class="rule" x1={x(ruleAt)} x2={x(ruleAt)} y1={MARGIN.top} y2={y(0)} />
        )}
        {series.map(({ name, points }, index) => {
          const reading = readings[index];
          return (
            <g key={name} class={hue(index)}>
              <path class="line" d={path(points) ?? ''} />
              {reading && <circle class="dot" r="3" cx={x(reading[0])} cy={y(reading[1])} />}
            </g>
          );
        })}
      </svg>
      <div class="chart-foot">
        <Legend
          items={series.map(({ name }, index) => ({
            name,
            hue: hue(index),
            value: format(readings[index]?.[1] ?? 0),
          }))}
        />
        {ruleAt !== undefined && <span class="quiet">at {axis.format(readings[0]?.[0] ?? ruleAt)}</span>}
      </div>
    </div>
  );
}

function nearest(points: readonly Point[], x: number): Point | undefined {
  const drawn = points.filter(([, value]) => !Number.isNaN(value));
  return drawn.sort(([a], [b]) => Math.abs(a - x) - Math.abs(b - x))[0];
}
