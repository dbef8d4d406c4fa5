import { firstIndexWhere } from '../../bisect.ts';
import type { KeyRange, KeyValue, KeyValueChange } from '../../key-value-store.ts';

interface Row {
  /** Latin-1 text sorts as its bytes do, compares faster, and cannot be changed by whoever gave it. */
  readonly key: string;
  readonly value: string;
}

/** The durable contents of one key-value store. */
export class SortedTable {
  usedBytes = 0;
  private readonly rows: Row[] = [];

  get(key: Buffer): Buffer | undefined {
    const text = key.toString('latin1');
    const row = this.rows[this.firstAtOrAbove(text)];
    return row?.key === text ? Buffer.from(row.value, 'latin1') : undefined;
  }

  range({ from, to, limit, reverse }: KeyRange): KeyValue[] {
    const start = this.firstAtOrAbove(from.toString('latin1'));
    const end = this.firstAtOrAbove(to.toString('latin1'));
    const rows = reverse
      ? this.rows.slice(Math.max(start, end - limit), end).reverse()
      : this.rows.slice(start, Math.min(end, start + limit));
    return rows.map((row) => ({
      key: Buffer.from(row.key, 'latin1'),
      value: Buffer.from(row.value, 'latin1'),
    }));
  }

  apply(change: KeyValueChange): void {
    const key = change.key.toString('latin1');
    const index = this.firstAtOrAbove(key);
    const added = change.kind === 'put' ? [{ key, value: change.value.toString('latin1') }] : [];
    const removed = this.rows.splice(index, this.rows[index]?.key === key ? 1 : 0, ...added);
    this.usedBytes += bytesOf(added) - bytesOf(removed);
  }

  private firstAtOrAbove(key: string): number {
    return firstIndexWhere(this.rows, (row) => row.key >= key);
  }
}

function bytesOf(rows: readonly Row[]): number {
  return rows.reduce((sum, { key, value }) => sum + key.length + value.length, 0);
}
