import { FormatError } from '@varve/runtime';

/** A few bytes can stand for many parts, such as a long list of empty records. */
export const MAX_VALUE_PARTS = 100_000;

/** Counts what one value unfolds to, on its way to or from JSON. */
export class Tally {
  partCount = 0;
  /** Of its strings and its fields' names, so its JSON is about this long or longer. */
  characterCount = 0;

  /** Throws `TOO_LARGE` past the limit. */
  countPart(): void {
    if (++this.partCount > MAX_VALUE_PARTS)
      throw new FormatError('TOO_LARGE', `it has over ${MAX_VALUE_PARTS} parts`);
  }
}
