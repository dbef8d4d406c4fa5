import { gunzipSync } from 'node:zlib';
import { toError } from '@varve/runtime';
import { z } from 'zod';
import { MAX_METADATA_BYTES } from '../allowed-files.ts';
import { unreadable } from '../source-error.ts';

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
/** These have 64 bits, which `JSON.parse` would round. Within a string the quotes would be escaped, and not match. */
const SNAPSHOT_IDS = /("(?:current-|parent-)?snapshot-id"\s*:\s*)(-?\d+)/g;
const NO_SNAPSHOT = '-1';

const snapshotSchema = z.object({
  'snapshot-id': z.string(),
  'parent-snapshot-id': z.string().nullish(),
  'sequence-number': z.int().default(0),
  'timestamp-ms': z.int().nonnegative(),
  'manifest-list': z.string().nullish(),
  'schema-id': z.int().nullish(),
  summary: z.record(z.string(), z.unknown()).nullish(),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

const schemaSchema = z.object({ 'schema-id': z.int().default(0), fields: z.array(z.unknown()) });
const specFieldsSchema = z.array(z.object({ 'source-id': z.int(), transform: z.string() }));
export type SpecFields = z.infer<typeof specFieldsSchema>;

const metadataSchema = z.object({
  'format-version': z.literal([1, 2], 'only versions 1 and 2 can be followed'),
  'table-uuid': z.string().max(64).default(''),
  'current-snapshot-id': z.string().nullish(),
  snapshots: z.array(snapshotSchema).default([]),
  'current-schema-id': z.int().optional(),
  schemas: z.array(schemaSchema).default([]),
  'partition-specs': z.array(z.object({ 'spec-id': z.int(), fields: specFieldsSchema })).default([]),
  properties: z.record(z.string(), z.unknown()).default({}),
  // Version 1 may have these in place of the lists.
  schema: schemaSchema.optional(),
  'partition-spec': specFieldsSchema.optional(),
});
export type TableMetadata = z.infer<typeof metadataSchema>;

/** Of a metadata file, or of a catalog's reply, which has the same under `metadata`. */
export function parseMetadata(url: string, bytes: Buffer): TableMetadata {
  let document: { metadata?: unknown } | null;
  try {
    const isZipped = bytes.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC);
    const text = (isZipped ? gunzipSync(bytes, { maxOutputLength: MAX_METADATA_BYTES }) : bytes).toString();
    document = JSON.parse(text.replace(SNAPSHOT_IDS, '$1"$2"'));
  } catch (error) {
    // The parser's own message would quote the file to whoever named it.
    throw unreadable(url, error instanceof SyntaxError ? 'it is not JSON' : toError(error).message);
  }
  const parsed = metadataSchema.safeParse(document?.metadata ?? document);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw unreadable(url, `as Iceberg metadata, ${issue?.path.join('.')} is invalid: ${issue?.message}`);
}

/** The current snapshot and those of its ancestors that have not expired, oldest first. */
export function lineageOf(metadata: TableMetadata): Snapshot[] {
  const unvisited = new Map(metadata.snapshots.map((snapshot) => [snapshot['snapshot-id'], snapshot]));
  const lineage: Snapshot[] = [];
  let snapshot = unvisited.get(metadata['current-snapshot-id'] ?? NO_SNAPSHOT);
  while (snapshot) {
    lineage.push(snapshot);
    unvisited.delete(snapshot['snapshot-id']);
    snapshot = unvisited.get(snapshot['parent-snapshot-id'] ?? NO_SNAPSHOT);
  }
  return lineage.reverse();
}

export function specOf(metadata: TableMetadata, specId: number): SpecFields | undefined {
  const listed = metadata['partition-specs'].find((spec) => spec['spec-id'] === specId);
  return listed?.fields ?? metadata['partition-spec'];
}
