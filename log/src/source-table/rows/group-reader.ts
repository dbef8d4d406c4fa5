import { encodeRecordBatch, type KafkaRecord } from '@varve/protocol/kafka';
import { invariant, KiB } from '@varve/runtime';
import { type Column, leavesOf } from './column-tree.ts';
import { chunksOf, type FileToRead, type GroupPlace, layoutOf, rangeOf } from './file-layout.ts';
import { LeafCursor } from './leaf-cursor.ts';
import { compressorsFor } from './page-codecs.ts';
import { checkRowSize, rowWriter, type Writer } from './row-writer.ts';

// Pulsar's message ids follow from where batches end. So these two, and the JSON of a row, are a stored format.
const BATCH_ROWS = 256;
const BATCH_CHARACTERS = 64 * KiB;

export interface GroupToRead {
  readonly file: FileToRead;
  readonly place: GroupPlace;
  readonly timestamp: number;
}

/** A record batch of Kafka's. Rows count from the start of the file. */
export interface Batch {
  readonly firstRow: number;
  readonly endRow: number;
  readonly bytes: Uint8Array;
}

/** Turns a row group into batches of JSON records. They are always cut from its first row on, wherever a read starts. */
export class GroupReader {
  private filledBytes = 0;
  private nextRow: number;

  private constructor(
    private readonly group: GroupToRead,
    private readonly stored: Uint8Array,
    private readonly writeRow: Writer,
  ) {
    this.nextRow = group.place.firstRow;
  }

  static async open(group: GroupToRead): Promise<GroupReader> {
    const { file, place } = group;
    const { root, groups } = layoutOf(file.footer);
    const rowGroup = groups[place.number];
    invariant(rowGroup, 'a survey names row groups that the file has');
    const chunks = chunksOf(rowGroup, root);
    const compressors = await compressorsFor(chunks.map(({ codec }) => codec));
    const stored = new Uint8Array(place.end - place.start);
    const leaves = leavesOf(root);
    const cursors = new Map<Column, LeafCursor>();
    for (const [at, metadata] of chunks.entries()) {
      const leaf = leaves[at] as Column;
      const { start, end } = rangeOf(metadata);
      const bytes = stored.subarray(start - place.start, end - place.start);
      const { schemaPath, definition: maxDefinition, repetition: maxRepetition } = leaf;
      cursors.set(
        leaf,
        new LeafCursor({ bytes, metadata, schemaPath, maxDefinition, maxRepetition, compressors }),
      );
    }
    const cursorOf = (leaf: Column): LeafCursor => cursors.get(leaf) as LeafCursor;
    return new GroupReader(
      group,
      stored,
      rowWriter(file.fields, root, { constants: file.constants, cursorOf }),
    );
  }

  fill(piece: Uint8Array): void {
    this.stored.set(piece, this.filledBytes);
    this.filledBytes += piece.length;
  }

  /** At least the batch that has `fromRow`, which no earlier read may have passed. */
  read(fromRow: number, maxBytes: number): Batch[] {
    const batches: Batch[] = [];
    for (let total = 0; total < maxBytes && this.nextRow < this.group.place.endRow; ) {
      const firstRow = this.nextRow;
      const rows = this.nextRows();
      if (this.nextRow <= fromRow) continue;
      const bytes = encodeRecordBatch(rows.map((row, offsetDelta) => this.recordOf(row, offsetDelta)));
      // A small buffer is a view of a pool, and would take all of that out of the worker.
      batches.push({ firstRow, endRow: this.nextRow, bytes: new Uint8Array(bytes) });
      total += bytes.length;
    }
    return batches;
  }

  private nextRows(): string[] {
    const most = Math.min(BATCH_ROWS, this.group.place.endRow - this.nextRow);
    const rows: string[] = [];
    for (let characters = 0; rows.length < most && characters < BATCH_CHARACTERS; this.nextRow++) {
      const row = this.writeRow();
      rows.push(row);
      characters += row.length;
    }
    return rows;
  }

  private recordOf(row: string, offsetDelta: number): KafkaRecord {
    const value = Buffer.from(row);
    checkRowSize(value.length);
    return { offsetDelta, timestamp: this.group.timestamp, key: null, value, headers: [] };
  }
}
