import type { Report } from './violation.ts';

/** A null value deletes its key. */
export interface Row {
  readonly key: string;
  readonly value: string | null;
}

/** What one reader got, from the start of a compacted topic to where it then ended. */
export interface Scan {
  readonly rows: readonly (Row & { readonly offset: number })[];
  readonly endOffset: number;
}

/** Holds what is read from a compacted topic against all that was written to it. */
export class CompactionChecker {
  private readonly written: Row[] = [];

  constructor(private readonly report: Report) {}

  get endOffset(): number {
    return this.written.length;
  }

  /** There is one writer, so its batches have the offsets in turn. */
  receipted(offset: number, rows: readonly Row[]): void {
    if (offset !== this.endOffset)
      this.report('C3', `a batch was given offset ${offset}, not ${this.endOffset}`);
    this.written.push(...rows);
  }

  /** To be called once all that the scan can have met has its receipt. */
  judge({ rows, endOffset }: Scan): void {
    for (const [at, { offset, key, value }] of rows.entries()) {
      const row = this.written[offset];
      if (row?.key !== key || row.value !== value) this.report('C1', `offset ${offset} has changed`);
      if (offset <= (rows[at - 1]?.offset ?? -1)) this.report('C1', `offset ${offset} came out of order`);
    }
    const seen = new Set(rows.map(({ offset }) => offset));
    const missing = this.liveOffsets(endOffset).find((offset) => !seen.has(offset));
    if (missing !== undefined)
      this.report('C1', `a scan up to ${endOffset} lacks offset ${missing}, its key's latest`);
  }

  /** An offset that the scan has, and that compaction should have removed by the time it has finished. */
  findSurplus({ rows }: Scan): number | undefined {
    const live = new Set(this.liveOffsets(this.endOffset));
    return rows.find(({ offset }) => !live.has(offset))?.offset;
  }

  private liveOffsets(endOffset: number): number[] {
    const latest = new Map<string, number>();
    for (const [offset, { key, value }] of this.written.slice(0, endOffset).entries()) {
      if (value === null) latest.delete(key);
      else latest.set(key, offset);
    }
    return [...latest.values()];
  }
}
