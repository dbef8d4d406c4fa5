import { inThisThread, MiB, type Workers } from '@varve/runtime';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Block } from '../block.ts';
import type { LogContext } from '../log-context.ts';
import type { Bucket } from '../objects/bucket.ts';
import type { Stretch } from '../objects/object-format.ts';
import { Keeper } from './keeper.ts';
import { Layouts } from './layouts.ts';
import { PARQUET_JOB } from './parquet/job.ts';
import { blockOf } from './parquet/parcel.ts';

const CONVERSIONS_AT_ONCE = 2;

/** Two, so that no reader waits behind a conversion. */
export interface TableWorkers {
  readonly converting: Workers;
  readonly replaying: Workers;
}

export interface TableTuning {
  /** Of a stretch's entries, uncompressed. A reader is given a whole one at a time. */
  readonly groupBytes: number;
}

export interface TableOptions {
  readonly workers?: TableWorkers | undefined;
  readonly tuning?: TableTuning | undefined;
}

/** What the partitions of a process share for their tables. docs/tables.md tells how the pieces work together. */
export class Tables {
  readonly workers: TableWorkers;
  readonly tuning: TableTuning;
  readonly layouts = new Layouts();
  readonly keeper: Keeper;
  readonly conversions: LimitFunction = pLimit(CONVERSIONS_AT_ONCE);

  /** @param context has no guards, since any broker keeps any table */
  constructor(context: LogContext & { readonly bucket: Bucket }, options: TableOptions = {}) {
    this.workers = options.workers ?? { converting: inThisThread, replaying: inThisThread };
    this.tuning = options.tuning ?? { groupBytes: 2 * MiB };
    this.keeper = new Keeper(context, this.workers.converting);
  }

  get conversionCount(): number {
    return this.conversions.activeCount + this.conversions.pendingCount;
  }

  /** The entries of a sound stretch of a Parquet file. */
  async replay(bytes: Buffer, { greatestTimestamp }: Stretch, staysCompressed: boolean): Promise<Block> {
    const work = this.workers.replaying.start(PARQUET_JOB);
    try {
      // A view would take all that was fetched with it to the worker.
      const stretch = bytes.length < bytes.buffer.byteLength ? new Uint8Array(bytes) : bytes;
      return blockOf(await work.call('replay', { stretch, staysCompressed }), greatestTimestamp);
    } finally {
      work.end();
    }
  }
}
