import { loadTableCode } from '@varve/log';
import { filesOfSnapshot } from '@varve/testing/iceberg';
import { expect } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { loadSchemaTools } from '../../src/schemas/schema-parser.ts';
import { orphansOf } from '../recovery/bucket.ts';
import { withRig } from '../recovery/rig.ts';

// A simulation cannot wait for a real import.
await Promise.all([loadTableCode(), loadSchemaTools()]);

export const T = parseTopicName('t');
export const SNAPSHOT_MS = 20_000;
const TABLE = {
  'storage.class': 'tiered',
  'local.retention.ms': 0,
  'table.enable': true,
  'table.freshness.ms': 2000,
  'table.snapshot.retention.ms': SNAPSHOT_MS,
};

/** The story is given the rig, and the table of its topic `t`. */
export function withTable(settings, story) {
  return withRig({ bookies: 1, quorums: [1, 1, 1], settings: { ...TABLE, ...settings } }, (rig) =>
    story(rig, new Table(rig)),
  );
}

class Table {
  constructor(rig) {
    this.rig = rig;
  }

  async metadata() {
    return (await this.rig.broker.tableCatalog.load(T)).metadata;
  }

  /** @param snapshot by default the last */
  async files(snapshot = undefined) {
    const list = (snapshot ?? (await this.metadata()).snapshots.at(-1))?.['manifest-list'];
    return list ? filesOfSnapshot(this.rig.bucket.objects, list) : [];
  }

  /** Resolves when it has so many rows, and what it has passes the test. */
  reaches(rowCount, holds = () => true) {
    return this.rig.until(async () => {
      const files = await this.files();
      return files.reduce((sum, file) => sum + file.rowCount, 0) === rowCount && holds(files) && files;
    }, `${rowCount} rows`);
  }

  keys(pattern) {
    return [...this.rig.bucket.objects.keys()].filter((key) => pattern.test(key)).sort();
  }

  /** Once all that is superseded has gone, the bucket has just the files that the index and the table list. */
  async expectTidy() {
    await this.rig.pass(2 * SNAPSHOT_MS + 10_000);
    await this.files();
    expect(this.keys(/\.seg$/)).toEqual([]);
    const deletions = [...(await this.rig.recordsUnder('/object-deletions')).values()];
    expect(deletions.filter(({ againAt }) => againAt === undefined)).toEqual([]);
    expect([...(await this.rig.recordsUnder('/table-notices')).keys()]).toEqual([]);
    expect(await orphansOf(this.rig)).toEqual([]);
  }
}
