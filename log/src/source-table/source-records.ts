import { z } from 'zod';

/** A data file of another engine's table. Varve never writes or deletes it. */
export const sourceCopySchema = z.object({
  kind: z.literal('source'),
  url: z.string(),
  /** Where its Parquet footer starts, and that footer's checksum, by which another file of the same name is told. */
  footerAt: z.int().nonnegative(),
  checksum: z.int().nonnegative(),
  /** The JSON of its identity partition values, by field id. */
  constants: z.record(z.string(), z.string()),
});
export type SourceCopy = z.infer<typeof sourceCopySchema>;

/** A column, or a part of one. A list has one child, and a map two. */
export interface Field {
  readonly id: number;
  readonly name: string;
  /** Iceberg's name for a primitive type, or else `struct`, `list` or `map`. */
  readonly type: string;
  /** What it is called in files that have no field ids. */
  readonly aliases?: readonly string[] | undefined;
  readonly children?: readonly Field[] | undefined;
}

const fieldSchema: z.ZodType<Field> = z.object({
  id: z.int(),
  name: z.string(),
  type: z.string(),
  aliases: z.array(z.string()).optional(),
  children: z.lazy(() => z.array(fieldSchema)).optional(),
});

const positionSchema = z.object({
  tableUuid: z.string(),
  /** Ids have 64 bits, so they are kept as text. */
  snapshotId: z.string(),
  /** Zero in format version 1. */
  sequence: z.int(),
  /** Set until all of the snapshot is indexed. `isWhole` means all of its files, and not just those that it added. */
  progress: z.object({ fileCount: z.int(), isWhole: z.boolean() }).optional(),
});
export type Position = z.infer<typeof positionSchema>;

export const sourceMarksSchema = z.object({
  /** It changes in the commit that files a segment, so no file is given offsets twice. */
  position: positionSchema.optional(),
  /** The segments from each offset up to the next are read with those columns, whatever the table has by now. */
  schemas: z.array(z.object({ firstOffset: z.int().nonnegative(), fields: z.array(fieldSchema) })),
  /** The value of `table.source.after`, once it has been acted on. */
  obeyedAfter: z.string().optional(),
  /** Why following has stopped. It is here so that it outlasts an unload. */
  stop: z.string().optional(),
});

/** Where a partition stands in the table that it follows. */
export type SourceMarks = z.infer<typeof sourceMarksSchema>;
export const NOT_BEGUN: SourceMarks = { schemas: [] };
