import { STYLE_COUNT } from '@varve/protocol/table';

// A row's way says how its value is made again. Stored files have these numbers.

/** Its value is in the `value` column. */
export const RAW = 0;

/** @param framing its place in the legend */
export function wayOf(framing: number, style: number): number {
  return 1 + framing * STYLE_COUNT + style;
}

export function framingOf(way: number): number {
  return Math.floor((way - 1) / STYLE_COUNT);
}

export function styleOf(way: number): number {
  return (way - 1) % STYLE_COUNT;
}
