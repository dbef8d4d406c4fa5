import { FormatError } from '@varve/runtime';
import type { Typed } from './columns.ts';

/** A few bytes can stand for many cells, since each element of a list has one in every column below it, null or not. */
export const MAX_VALUE_CELLS = 1_000_000;

/** Counts the cells of one value before they are made. */
export class Allowance {
  spent = 0;

  /** Throws `TOO_LARGE` past the limit. */
  spend(cellCount: number): void {
    this.spent += cellCount;
    if (this.spent > MAX_VALUE_CELLS) throw tooManyCells();
  }
}

export function tooManyCells(): FormatError {
  return new FormatError('TOO_LARGE', `a value has over ${MAX_VALUE_CELLS} cells`);
}

interface Tree extends Typed<Tree> {}

/** How many cells one value of each takes, if its lists and maps are empty. */
export function leafCountOf(trees: readonly Tree[]): number {
  return trees.reduce((sum, { children }) => sum + (children ? leafCountOf(children) : 1), 0);
}
