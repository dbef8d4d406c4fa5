import { OffsetSet } from './offset-set.ts';

export type AcknowledgedOffsets = Pick<OffsetSet, 'mark' | 'has' | 'nextMissing' | 'nextPresent'>;

/** What a subscription has acknowledged. Callers name only confirmed offsets (C4). */
export interface Cursor {
  readonly acknowledged: AcknowledgedOffsets;
  /** Acknowledges the offsets from `start` up to `end`. */
  acknowledge(start: number, end: number): void;
  /** Leaves exactly the offsets below `offset` acknowledged. */
  seek(offset: number): void;
  /** Resolves when every change so far would survive a crash. */
  flush(): Promise<void>;
}

/** A reader's cursor: it is not stored, and holds no data back. */
export class TransientCursor implements Cursor {
  acknowledged: OffsetSet;

  constructor(startOffset: number) {
    this.acknowledged = new OffsetSet(startOffset);
  }

  acknowledge(start: number, end: number): void {
    this.acknowledged.add(start, end);
  }

  seek(offset: number): void {
    this.acknowledged = new OffsetSet(offset);
  }

  async flush(): Promise<void> {}
}
