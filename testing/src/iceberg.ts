import { inflateRawSync } from 'node:zlib';
import avsc from 'avsc';

const DELETED = 2;
const OFFSET_COLUMN = 2;
const SYNC = { type: 'fixed', name: 'Sync', size: 16 };
const HEADER = typeOf([
  { name: 'magic', type: { type: 'fixed', name: 'Magic', size: 4 } },
  { name: 'meta', type: { type: 'map', values: 'string' } },
  { name: 'sync', type: SYNC },
]);
const BLOCK = typeOf([
  { name: 'count', type: 'long' },
  { name: 'data', type: 'bytes' },
  { name: 'sync', type: SYNC },
]);
const types = new Map<string, avsc.Type>();

type Bounds = { key: number; value: Buffer }[];

interface ManifestEntry {
  readonly status: number;
  readonly data_file: { file_path: string; record_count: number; lower_bounds: Bounds; upper_bounds: Bounds };
}

export interface SnapshotFile {
  readonly key: string;
  /** The least and the greatest offset that it has. */
  readonly first: number;
  readonly last: number;
  readonly rowCount: number;
}

/** By key, in a bucket whose URL has no folder. */
export type Objects = ReadonlyMap<string, { readonly content: Buffer }>;

/**
 * The data files of a snapshot of Varve's, read from its manifests as an engine would, but with no I/O. It throws if one is
 * missing, or if two have the same record.
 */
export function filesOfSnapshot(objects: Objects, manifestListUrl: string): SnapshotFile[] {
  const manifests = itemsOf<{ manifest_path: string }>(contentOf(objects, manifestListUrl));
  const entries = manifests.flatMap(({ manifest_path }) =>
    itemsOf<ManifestEntry>(contentOf(objects, manifest_path)),
  );
  const files = entries
    .filter(({ status }) => status !== DELETED)
    .map(fileOf)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  const partitionOf = ({ key }: SnapshotFile): string | undefined => key.split('/').at(-2);
  for (const [at, file] of files.entries()) {
    contentOf(objects, file.key);
    const before = files[at - 1];
    if (before && partitionOf(before) === partitionOf(file) && before.last >= file.first)
      throw new Error(`offset ${file.first} is in both ${before.key} and ${file.key}`);
  }
  return files;
}

function fileOf({ data_file: file }: ManifestEntry): SnapshotFile {
  const offsetIn = (bounds: Bounds): number =>
    Number(bounds.find(({ key }) => key === OFFSET_COLUMN)?.value.readBigInt64LE());
  return {
    key: keyOf(file.file_path),
    first: offsetIn(file.lower_bounds),
    last: offsetIn(file.upper_bounds),
    rowCount: file.record_count,
  };
}

function keyOf(keyOrUrl: string): string {
  return keyOrUrl.replace(/^s3:\/\/[^/]+\//, '');
}

function contentOf(objects: Objects, keyOrUrl: string): Buffer {
  const object = objects.get(keyOf(keyOrUrl));
  if (!object) throw new Error(`a snapshot has ${keyOrUrl}, which is missing`);
  return object.content;
}

function itemsOf<Item>(file: Buffer): Item[] {
  const { value: header, offset } = HEADER.decode(file);
  if (offset === file.length) return [];
  const schema: string = header.meta['avro.schema'];
  const type = types.get(schema) ?? avsc.Type.forSchema(JSON.parse(schema));
  types.set(schema, type);
  const { count, data } = BLOCK.fromBuffer(file.subarray(offset));
  const plain = inflateRawSync(data);
  const items: Item[] = [];
  for (let at = 0; items.length < count; ) {
    const decoded = type.decode(plain, at);
    items.push(decoded.value);
    at = decoded.offset;
  }
  return items;
}

function typeOf(fields: object[]): avsc.Type {
  return avsc.Type.forSchema({ type: 'record', name: 'Part', fields } as avsc.Schema);
}
