import { type Column, FIRST_COLUMNS, KINDS } from '@varve/protocol/table/terms';
import { z } from 'zod';

const columnSchema: z.ZodType<Column> = z.object({
  id: z.int().positive(),
  name: z.string(),
  storedName: z.string(),
  fields: z.array(z.string()),
  kind: z.enum(KINDS),
  precision: z.int().optional(),
  scale: z.int().optional(),
  isRequired: z.boolean().optional(),
  children: z.array(z.lazy(() => columnSchema)).optional(),
});

export const layoutSchema = z.object({
  /** It rises with each change, so the files alone tell which came last. */
  revision: z.int().nonnegative(),
  columns: z.array(columnSchema).readonly(),
  lastId: z.int(),
});
/** A table's columns at one time. */
export type TableLayout = z.infer<typeof layoutSchema>;
export const FIRST_LAYOUT: TableLayout = { revision: 0, ...FIRST_COLUMNS };

const statisticsSchema = z.object({
  id: z.int(),
  nullCount: z.int(),
  nanCount: z.int().optional(),
  /** In Base64, as Iceberg's manifests have them. */
  lowerBound: z.string().optional(),
  upperBound: z.string().optional(),
});
export type ColumnStatistics = z.infer<typeof statisticsSchema>;

export const tableFileSchema = z.object({
  layout: layoutSchema,
  rowCount: z.int().nonnegative(),
  /** How many of its segment's offsets had been truncated or lost, and so have no row. */
  omittedCount: z.int().nonnegative(),
  /** Of the columns that are within no list or map. */
  statistics: z.array(statisticsSchema),
  footerChecksum: z.int(),
});
/** What a segment's Parquet file says of itself, beyond what any segment's object does. */
export type TableFile = z.infer<typeof tableFileSchema>;
