import { deflateRawSync } from 'node:zlib';
import { loadCodec } from '@varve/protocol/compression';
import { loadBatchCodec, recordsOf } from '@varve/protocol/kafka';
import { MiB, ObjectError } from '@varve/runtime';
import avsc from 'avsc';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { SourceTables } from '../../src/index.ts';
import { KEEP_ALL, withRig } from '../machine-rig.ts';

export const TABLE = 's3://lake/events';
export const SOURCE = { url: TABLE, pollMs: 1000, skipsChanges: false };
/** Neighbours are the same number as doubles. */
const FIRST_ID = 2n ** 62n + 1n;

const LONG = avsc.types.LongType.__with({
  fromBuffer: (bytes) => bytes.readBigInt64LE(),
  toBuffer: (value) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value) => ['bigint', 'number'].includes(typeof value),
  compare: (a, b) => Number(a - b),
});
const record = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const MANIFEST = record('manifest_file', {
  manifest_path: 'string',
  partition_spec_id: 'int',
  content: 'int',
  sequence_number: 'long',
  added_snapshot_id: 'long',
});
const ENTRY = record('manifest_entry', {
  status: 'int',
  data_file: record('r2', {
    file_path: 'string',
    file_format: 'string',
    partition: record('r102', { region: 'string' }),
    record_count: 'long',
    file_size_in_bytes: 'long',
  }),
});
const [zstd, plain] = await Promise.all(['zstd', 'none', 'snappy'].map(loadBatchCodec));
const { compress: rawSnappy } = await loadCodec('snappy');
export const AVRO_CODECS = {
  null: (data) => data,
  deflate: deflateRawSync,
  snappy: (data) => Buffer.concat([rawSnappy(data), Buffer.alloc(4)]),
  zstandard: (data) => zstd.compress(data),
};

/** Another engine's table in memory. Its rows are `{ n, region }`, and the region is only in the manifests. */
export class Lake {
  files = new Map();
  reads = [];
  isDown = false;
  avroCodec = 'deflate';
  uuid = 'first';
  name = 'n';
  snapshots = [];
  current = undefined;
  rowCount = 0;
  #version = 0;
  #sequence = 0;

  constructor() {
    this.publish();
  }

  /** @param sizes how many rows each new file has */
  commit(
    sizes,
    { operation = 'append', format = 'PARQUET', content = 0, folder = TABLE, rowGroupSize } = {},
  ) {
    const sequence = ++this.#sequence;
    const id = FIRST_ID + BigInt(sequence);
    const entries = sizes.map((size, at) => {
      const url = `${folder}/data/region=e%2Fu/${sequence}-${at}.parquet`;
      const bytes = this.#parquetOf(size, rowGroupSize);
      this.files.set(url, bytes);
      const sizes = { record_count: size, file_size_in_bytes: bytes.length };
      return {
        status: 1,
        data_file: { file_path: url, file_format: format, partition: { region: 'e/u' }, ...sizes },
      };
    });
    const manifest_path = `${TABLE}/metadata/${sequence}-m.avro`;
    this.files.set(manifest_path, this.#avroOf(ENTRY, entries));
    const manifest = {
      manifest_path,
      partition_spec_id: 0,
      content,
      sequence_number: sequence,
      added_snapshot_id: id,
    };
    const manifests = [manifest, ...(this.current?.manifests ?? [])];
    const list = `${TABLE}/metadata/snap-${id}.avro`;
    this.files.set(list, this.#avroOf(MANIFEST, manifests));
    this.current = { id, parentId: this.current?.id, sequence, operation, list, manifests };
    this.snapshots.push(this.current);
    this.publish();
    return this.current;
  }

  publish(writer = 'a', version = this.#version++) {
    const fields = [
      { id: 1, name: this.name, type: 'long' },
      { id: 2, name: 'region', type: 'string' },
    ];
    const metadata = {
      'format-version': 2,
      'table-uuid': this.uuid,
      'current-schema-id': 0,
      schemas: [{ 'schema-id': 0, fields }],
      'partition-specs': [{ 'spec-id': 0, fields: [{ 'source-id': 2, transform: 'identity' }] }],
      'current-snapshot-id': this.current?.id ?? -1,
      snapshots: this.snapshots.map(({ id, parentId, sequence, operation, list }) => ({
        'snapshot-id': id,
        'parent-snapshot-id': parentId,
        'sequence-number': sequence,
        'timestamp-ms': 1000 * sequence,
        'manifest-list': list,
        summary: { operation },
      })),
    };
    const text = JSON.stringify(metadata, (_, value) => (typeof value === 'bigint' ? `#${value}` : value));
    const url = `${TABLE}/metadata/${String(version).padStart(5, '0')}-${writer}.metadata.json`;
    this.files.set(url, Buffer.from(text.replace(/"#(\d+)"/g, '$1')));
    return url;
  }

  async read(url, { start, end }) {
    this.reads.push(url);
    if (this.isDown) throw new ObjectError('OBJECT_STORE_UNAVAILABLE', 'the lake is down');
    if (!this.files.has(url)) throw new ObjectError('OBJECT_MISSING', `the object ${url} is missing`);
    return this.files.get(url).subarray(start, end);
  }

  async namesIn(folder) {
    const urls = [...this.files.keys()].filter((url) => url.startsWith(`${folder}/`));
    return urls.map((url) => url.slice(folder.length + 1));
  }

  #parquetOf(size, rowGroupSize) {
    const data = Array.from({ length: size }, () => BigInt(this.rowCount++));
    const schema = [
      { name: 'root', num_children: 1 },
      { name: 'written_as', type: 'INT64', repetition_type: 'REQUIRED', field_id: 1 },
    ];
    const columnData = [{ name: 'written_as', data }];
    return Buffer.from(
      parquetWriteBuffer({ schema, columnData, pageSize: 2000, rowGroupSize: rowGroupSize ?? size }),
    );
  }

  #avroOf(schema, items) {
    const type = avsc.Type.forSchema(schema, { registry: { long: LONG } });
    const encode = (of, value) => avsc.Type.forSchema(of).toBuffer(value);
    const sync = Buffer.alloc(16, 7);
    const properties = { 'avro.schema': JSON.stringify(schema), 'avro.codec': this.avroCodec };
    const header = [Buffer.from('Obj\x01'), encode({ type: 'map', values: 'string' }, properties), sync];
    const blocks = items.map((item) => [
      encode('long', 1),
      encode('bytes', AVRO_CODECS[this.avroCodec](type.toBuffer(item))),
      sync,
    ]);
    return Buffer.concat([...header, ...blocks.flat()]);
  }
}

/** Runs a story on a machine whose partitions follow a lake. */
export function withLake(story, settings = {}) {
  const lake = new Lake();
  const sourcesFor = ({ clock }) => new SourceTables(clock, { files: lake, prefixes: [TABLE] });
  return withRig({ settings: { ...KEEP_ALL, source: SOURCE, ...settings }, sourcesFor }, (rig) =>
    story(rig, lake),
  );
}

export function rowsIn({ payload }) {
  return [...recordsOf(payload, plain, MiB)].map(({ value }) => JSON.parse(value));
}

export async function rowsOf(log, offset = 0) {
  const rows = [];
  for await (const entry of log.scan(offset)) rows.push(...rowsIn(entry));
  return rows;
}

export async function numbersOf(log, offset = 0) {
  return (await rowsOf(log, offset)).map(({ n }) => n);
}

export function range(from, to) {
  return Array.from({ length: to - from }, (_, index) => from + index);
}
