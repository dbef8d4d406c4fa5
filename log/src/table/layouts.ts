import { ConflictError, change, type Records } from '@varve/metadata';
import { MiB, type RunningJob } from '@varve/runtime';
import { LRUCache } from 'lru-cache';
import type { ParquetWork } from './parquet/job.ts';
import type { TopicSchema } from './parquet/plan.ts';
import { FIRST_LAYOUT, type TableLayout } from './table-file.ts';
import { layoutPath, layoutRecord, tableSchemaRecord } from './table-records.ts';

export interface Adopted {
  readonly layout: TableLayout;
  /** Oldest first. */
  readonly schemas: TopicSchema[];
}

/** Gives all the partitions of a topic, at any broker, the same columns for the same fields. */
export class Layouts {
  /** By path. They never change. */
  private readonly schemas = new LRUCache<string, TopicSchema>({
    maxSize: 8 * MiB,
    sizeCalculation: (schema) => JSON.stringify(schema).length,
  });

  /** @param current those that the topic has now, oldest first. Each that is new to the table evolves its layout. */
  async adopt(
    records: Records,
    topicId: number,
    current: readonly TopicSchema[],
    work: RunningJob<ParquetWork>,
  ): Promise<Adopted> {
    const path = layoutPath(topicId);
    for (;;) {
      const { value: layout, version } = await records.getOrCreate(layoutRecord, path, () => FIRST_LAYOUT);
      const known = await records.children(path);
      const schema = current.find((each) => !known.includes(String(each.version)));
      // The layout is read again, since another broker may have adopted one between those two reads.
      if (!schema && (await records.latestVersion(path)) === version)
        return { layout, schemas: await this.schemasOf(records, path, known, current) };
      if (!schema) continue;
      const columns = await work.call('evolve', { columns: layout, schemas: [schema] });
      const isSame = JSON.stringify(columns.columns) === JSON.stringify(layout.columns);
      await commitUnlessOvertaken(records, path, [
        change.put(
          layoutRecord,
          path,
          isSame ? layout : { ...columns, revision: layout.revision + 1 },
          version,
        ),
        change.create(tableSchemaRecord, `${path}/${schema.version}`, schema),
      ]);
    }
  }

  private async schemasOf(
    records: Records,
    path: string,
    versions: readonly string[],
    current: readonly TopicSchema[],
  ): Promise<TopicSchema[]> {
    const byVersion = new Map(current.map((schema) => [String(schema.version), schema]));
    const read = async (version: string): Promise<TopicSchema[]> => {
      const key = `${path}/${version}`;
      const schema =
        byVersion.get(version) ?? this.schemas.get(key) ?? (await records.get(tableSchemaRecord, key))?.value;
      if (!byVersion.has(version)) this.schemas.set(key, schema);
      return schema ? [schema] : [];
    };
    return (await Promise.all(versions.map(read))).flat().sort((a, b) => a.version - b.version);
  }
}

async function commitUnlessOvertaken(
  records: Records,
  path: string,
  changes: Parameters<Records['commit']>[0],
): Promise<void> {
  try {
    await records.commit(changes);
  } catch (error) {
    if (!(error instanceof ConflictError && error.path.startsWith(path))) throw error;
    await records.sync();
  }
}
