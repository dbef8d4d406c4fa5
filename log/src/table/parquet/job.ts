import type { Columns } from '@varve/protocol/table/terms';
import { invariant, type Job } from '@varve/runtime';
import type { Action } from '../delta/actions.ts';
import { loadParquet } from '../loading.ts';
import type { FileEnding, FileWriter, WrittenStretch } from './file-writer.ts';
import type { Parcel } from './parcel.ts';
import type { FilePlan, TopicSchema } from './plan.ts';

/** The bulk work of tables. Each call loads what it needs, so that a process with no table loads none of it. */
export class ParquetWork {
  private file: FileWriter | undefined;

  /** A schema that cannot be decoded by, or would make too many columns, adds none. */
  async evolve(given: { columns: Columns; schemas: readonly TopicSchema[] }): Promise<Columns> {
    const { columnsAfter } = await loadParquet();
    return given.schemas.reduce(columnsAfter, given.columns);
  }

  async begin(plan: FilePlan): Promise<void> {
    const { FileWriter } = await loadParquet();
    this.file = new FileWriter(plan);
  }

  add(parcel: Parcel): Promise<WrittenStretch[]> {
    invariant(this.file, 'a file is begun first');
    return this.file.add(parcel);
  }

  finish(): Promise<FileEnding> {
    invariant(this.file, 'a file is begun first');
    return this.file.finish();
  }

  /** @param given.staysCompressed each batch gets its codec again, even if it is small enough to do without */
  async replay(given: { stretch: Uint8Array; staysCompressed: boolean }): Promise<Parcel> {
    const { replay } = await loadParquet();
    return replay(given.stretch, given.staysCompressed);
  }

  async checkpoint(actions: readonly Action[]): Promise<Uint8Array> {
    const { encodeCheckpoint } = await loadParquet();
    return encodeCheckpoint(actions);
  }
}

export const PARQUET_JOB: Job<ParquetWork> = { name: 'parquet', create: () => new ParquetWork() };
