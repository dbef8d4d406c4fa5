import { inflateRawSync } from 'node:zlib';
import { sleep } from '@varve/runtime';
import avsc from 'avsc';
import { readRecords } from './aftermath/survey.ts';
import type { Deployment } from './deployment.ts';
import { dataOf } from './observer.ts';

const LOOK_MS = 400;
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
  readonly data_file: { file_path: string; lower_bounds: Bounds; upper_bounds: Bounds };
}

interface TableRecord {
  readonly snapshots: readonly { listKey: string; operation: string }[];
  readonly delta: { readonly firstVersion: number };
}

function typeOf(fields: object[]): avsc.Type {
  return avsc.Type.forSchema({ type: 'record', name: 'Part', fields } as avsc.Schema);
}

/** Reads tables as an engine would, from their manifests, all through the faults. */
export class TableWitness {
  private isWatching = true;
  private readonly seen = new Set<string>();

  constructor(private readonly deployment: Deployment) {
    void this.watch();
  }

  /** The keys of the data files of every table's last snapshot. It reports one that is missing, or a record that is in two. */
  async files(): Promise<string[]> {
    const { console, world } = this.deployment;
    await console.records.sync();
    const keys: string[] = [];
    for (const [path, bytes] of await readRecords(console.records, '/tables/states')) {
      const snapshot = dataOf<TableRecord>(bytes).snapshots.at(-1);
      if (!snapshot) continue;
      if (!this.seen.has(snapshot.listKey))
        world.coverage.count(
          snapshot.operation === 'append' ? 'files added to a table' : 'files taken from a table',
        );
      this.seen.add(snapshot.listKey);
      try {
        keys.push(...this.filesIn(snapshot.listKey));
      } catch (error) {
        // A broker whose clock is ahead deletes a snapshot's files as soon as another has followed it.
        await console.records.sync();
        const isStillLast = (await console.records.node(path))?.value.equals(bytes);
        if (isStillLast) world.report('O7', `in ${path}, ${error}`);
      }
    }
    return keys;
  }

  stop(): void {
    this.isWatching = false;
  }

  private async watch(): Promise<void> {
    while (this.isWatching) {
      await sleep(this.deployment.console.runtime.clock, LOOK_MS);
      await this.files();
    }
  }

  private filesIn(listKey: string): string[] {
    const keyOf = (url: string): string => url.split('/').slice(3).join('/');
    const offsetIn = (bounds: Bounds): number =>
      Number(bounds.find(({ key }) => key === OFFSET_COLUMN)?.value.readBigInt64LE());
    const entries = this.read<{ manifest_path: string }>(listKey).flatMap(({ manifest_path }) =>
      this.read<ManifestEntry>(keyOf(manifest_path)),
    );
    const files = entries
      .filter(({ status }) => status !== DELETED)
      .map(({ data_file }) => ({
        key: keyOf(data_file.file_path),
        first: offsetIn(data_file.lower_bounds),
        last: offsetIn(data_file.upper_bounds),
      }))
      .sort((a, b) => (a.key < b.key ? -1 : 1));
    for (const [at, { key, first }] of files.entries()) {
      this.contentOf(key);
      const before = files[at - 1];
      const isSamePartition = before?.key.split('/').at(-2) === key.split('/').at(-2);
      if (before && isSamePartition && before.last >= first)
        throw new Error(`offset ${first} is in both ${before.key} and ${key}`);
    }
    return files.map(({ key }) => key);
  }

  private read<Item>(key: string): Item[] {
    const file = this.contentOf(key);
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

  private contentOf(key: string): Buffer {
    const object = this.deployment.bucket.objects.get(key);
    if (!object) throw new Error(`the last snapshot has ${key}, which is missing`);
    return object.content;
  }
}
