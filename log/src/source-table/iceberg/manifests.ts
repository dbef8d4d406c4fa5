import { z } from 'zod';
import { primitiveWriter } from '../rows/primitives.ts';
import type { Field } from '../source-records.ts';
import { recordsIn } from './avro-container.ts';

const STATUS = { added: 1, deleted: 2 } as const;
const DATA = 0;

const count = z.bigint().nonnegative().transform(Number).pipe(z.int());
const id = z.bigint().transform(String);

const manifestSchema = z.object({
  manifest_path: z.string(),
  partition_spec_id: z.int(),
  content: z.int().default(DATA),
  sequence_number: count.default(0),
  added_snapshot_id: id.nullish(),
});
export type Manifest = z.infer<typeof manifestSchema>;

const entrySchema = z.object({
  status: z.int(),
  snapshot_id: id.nullish(),
  sequence_number: count.nullish(),
  data_file: z.object({
    content: z.int().default(DATA),
    file_path: z.string(),
    file_format: z.string(),
    partition: z.custom<object>((value) => typeof value === 'object' && value !== null),
    record_count: count,
    file_size_in_bytes: count,
  }),
});

/** A file that a snapshot has. */
export interface ListedFile {
  readonly url: string;
  readonly format: string;
  readonly holdsDeletes: boolean;
  readonly rowCount: number;
  readonly bytes: number;
  /** The snapshot that added it. */
  readonly snapshotId: string | undefined;
  readonly isAdded: boolean;
  readonly sequence: number;
  readonly constants: Record<string, string>;
}

export interface ManifestToRead {
  readonly bytes: Uint8Array;
  readonly manifest: Manifest;
  /** For each field of its partition spec, the column that it is the identity of, if any. */
  readonly identities: readonly (Field | undefined)[];
}

export async function manifestsIn(list: Uint8Array): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for await (const record of recordsIn(Buffer.from(list))) manifests.push(checked(manifestSchema, record));
  return manifests;
}

/** In the manifest's order. What an entry leaves out, it inherits from the manifest. */
export async function filesIn({ bytes, manifest, identities }: ManifestToRead): Promise<ListedFile[]> {
  const files: ListedFile[] = [];
  for await (const record of recordsIn(Buffer.from(bytes))) {
    const { data_file: file, ...entry } = checked(entrySchema, record);
    if (entry.status === STATUS.deleted) continue;
    files.push({
      url: file.file_path,
      format: file.file_format.toUpperCase(),
      holdsDeletes: manifest.content !== DATA || file.content !== DATA,
      rowCount: file.record_count,
      bytes: file.file_size_in_bytes,
      snapshotId: entry.snapshot_id ?? manifest.added_snapshot_id ?? undefined,
      isAdded: entry.status === STATUS.added,
      sequence: entry.sequence_number ?? manifest.sequence_number,
      constants: constantsOf(Object.values(file.partition), identities),
    });
  }
  return files;
}

function constantsOf(
  values: readonly unknown[],
  identities: ManifestToRead['identities'],
): Record<string, string> {
  const constants: Record<string, string> = {};
  for (const [at, field] of identities.entries()) {
    const value = values[at];
    if (field && value !== null && value !== undefined)
      constants[field.id] = primitiveWriter(field.type)(value);
  }
  return constants;
}

function checked<Value>(schema: z.ZodType<Value>, record: unknown): Value {
  const parsed = schema.safeParse(record);
  if (parsed.success) return parsed.data;
  throw new Error(`its field ${parsed.error.issues[0]?.path.join('.')} is missing or invalid`);
}
