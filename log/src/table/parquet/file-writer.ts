import { loadCodec } from '@varve/protocol/compression';
import { leafCountOf } from '@varve/protocol/table';
import type { RowGroup } from 'hyparquet';
import { NO_TIMESTAMP } from '../../segments/segment.ts';
import type { ColumnStatistics } from '../table-file.ts';
import { type OpenedEntry, openEntry } from './opened-entry.ts';
import { entriesIn, type Parcel } from './parcel.ts';
import { parquetSchemaOf } from './parquet-schema.ts';
import type { FilePlan } from './plan.ts';
import { encodeFooter, movedBy, PARQUET_MAGIC } from './row-group.ts';
import { statisticsOf } from './statistics.ts';
import { StretchWriter } from './stretch-writer.ts';

/** Each cell takes memory, whether or not it is null. */
const WEIGHT_OF_CELL = 2;
const WEIGHT_OF_ENTRY = 64;

export interface WrittenStretch {
  readonly bytes: Uint8Array;
  readonly endOffset: number;
  /** That of the file so far. */
  readonly greatestTimestamp: number;
}

export interface FileEnding {
  readonly stretches: WrittenStretch[];
  readonly footer: Uint8Array;
  readonly rowCount: number;
  readonly statistics: ColumnStatistics[];
}

/** Makes the bytes of a segment's Parquet file, front to back. */
export class FileWriter {
  private readonly groups: RowGroup[] = [];
  private stretches: StretchWriter | undefined;
  private waiting: OpenedEntry[] = [];
  private weight = 0;
  private bytes = 0;
  private greatestTimestamp = NO_TIMESTAMP;

  constructor(private readonly plan: FilePlan) {}

  async add(parcel: Parcel): Promise<WrittenStretch[]> {
    const { truncatedOffset, groupBytes, columns } = this.plan;
    const weightOfRow = WEIGHT_OF_CELL * leafCountOf(columns);
    const written: WrittenStretch[] = [];
    for (const entry of entriesIn(parcel)) {
      const opened = await openEntry(entry, truncatedOffset);
      this.waiting.push(opened);
      this.weight += WEIGHT_OF_ENTRY + opened.plain.length + weightOfRow * opened.records.length;
      this.greatestTimestamp = Math.max(this.greatestTimestamp, entry.timestamp);
      if (this.weight >= groupBytes) written.push(...(await this.flush()));
    }
    return written;
  }

  async finish(): Promise<FileEnding> {
    const stretches = await this.flush();
    const { groups } = this;
    const schema = parquetSchemaOf(this.plan.columns, 'footer');
    const rowCount = groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
    return {
      stretches,
      footer: encodeFooter(groups, schema),
      rowCount,
      statistics: statisticsOf(groups, schema),
    };
  }

  private async flush(): Promise<WrittenStretch[]> {
    const { waiting, greatestTimestamp } = this;
    const last = waiting.at(-1);
    if (!last) return [];
    [this.waiting, this.weight] = [[], 0];
    this.stretches ??= new StretchWriter(this.plan, await loadCodec('zstd'));
    const stretch = await this.stretches.write(waiting);
    const bytes = this.bytes === 0 ? Buffer.concat([PARQUET_MAGIC, stretch.bytes]) : stretch.bytes;
    this.bytes += bytes.length;
    for (const group of stretch.groups)
      this.groups.push(detached(movedBy(group, this.bytes - stretch.bytes.length)));
    return [{ bytes, endOffset: last.entry.endOffset, greatestTimestamp }];
  }
}

/** A bound that is bytes would keep in memory the whole batch that it came in. */
function detached(group: RowGroup): RowGroup {
  for (const { meta_data: { statistics } = {} } of group.columns) {
    if (!(statistics?.min_value instanceof Uint8Array)) continue;
    statistics.min_value = Uint8Array.from(statistics.min_value);
    statistics.max_value = Uint8Array.from(statistics.max_value as Uint8Array);
  }
  return group;
}
