export type Point = readonly [x: number, y: number];

export const HISTORY_MS = 10 * 60_000;
const MAX_HISTORIES = 200;
const LEAST_SPACING_MS = 500;

/** Brokers keep no history, so the page keeps its own. The one that was last added to comes last. */
const histories = new Map<string, Point[]>();

/** Adds a reading, unless it has that one already, and gives all that it has of the series. */
export function withReading(series: string, time: number, value: number): readonly Point[] {
  const points = (histories.get(series) ?? []).filter(([at]) => at > time - HISTORY_MS);
  const [lastTime = Number.NEGATIVE_INFINITY] = points.at(-1) ?? [];
  if (time >= lastTime && time < lastTime + LEAST_SPACING_MS) points.pop();
  if (time >= lastTime) points.push([time, value]);
  histories.delete(series);
  histories.set(series, points);
  const [oldest = ''] = histories.keys();
  if (histories.size > MAX_HISTORIES) histories.delete(oldest);
  return points;
}

export function forgetHistories(): void {
  histories.clear();
}
