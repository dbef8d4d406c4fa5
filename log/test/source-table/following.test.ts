import { describe, expect, test } from 'vitest';
import { auditCopies, FollowedLog, LogCache, PartitionDamage, SOURCE_JOB } from '../../src/index.ts';
import { restorePartition } from '../../src/salvage/restored-partition.ts';
import { StateTable } from '../../src/state/state-table.ts';
import { reload, segmentsOf, until } from '../tiered-rig.ts';
import { AVRO_CODECS, numbersOf, range, rowsOf, SOURCE, TABLE, withLake } from './lake.ts';

// The simulation does not wait for a module to load.
for (const method of ['manifests', 'files', 'survey', 'open']) await SOURCE_JOB.create()[method]({});

const POLL_MS = 2 * SOURCE.pollMs;
const dataFilesOf = (lake) => [...lake.files.keys()].filter((url) => url.endsWith('.parquet'));
const resettle = (rig, partition, changes) => {
  rig.settings = { ...rig.settings, source: { ...SOURCE, ...changes } };
  partition.reconfigure(rig.settings);
  return rig.pass(POLL_MS);
};

/** A partition that has the table's first three rows. */
async function begun(rig, lake) {
  lake.commit([3]);
  const partition = await rig.load();
  await rig.pass(POLL_MS);
  return partition;
}

test.each(Object.keys(AVRO_CODECS))(
  'rows come in order, the existing ones first, from manifests in %s',
  (codec) =>
    withLake(async (rig, lake) => {
      lake.avroCodec = codec;
      lake.commit([2, 3]);
      lake.commit([1]);
      const { log } = await rig.load();
      await rig.pass(POLL_MS);
      lake.commit([4, 1]);
      lake.commit([]);
      lake.commit([2]);
      await rig.pass(POLL_MS);
      expect(await rowsOf(log)).toEqual(range(0, 13).map((n) => ({ n, region: 'e/u' })));
      expect(await Promise.all([1000, 1500, 3000, 3001, 9000].map((at) => log.offsetAt(at)))).toEqual([
        0, 5, 6, 11, 13,
      ]);
      expect(await rig.ledgers()).toEqual([]);
    }),
);

test.each(['powerCycle', 'takeOver'])('each row gets one offset, wherever a %s comes', (upset) =>
  withLake(async (rig, lake) => {
    const ends = new Set();
    lake.commit(Array(20).fill(2));
    for (let round = 0; round < 12; round++) {
      lake.commit([1, 2, 3]);
      const { log } = await rig.load();
      const { endOffset } = log;
      await until(rig, () => log.endOffset > endOffset, 0.1);
      await rig.pass(round / 3);
      ends.add(lake.rowCount - log.endOffset);
      await rig[upset]();
    }
    const { log } = await rig.load();
    await rig.pass(POLL_MS);
    expect(await numbersOf(log)).toEqual(range(0, lake.rowCount));
    expect(Math.max(...ends), 'some upset came with files still to index').toBeGreaterThan(0);
  }),
);

test('it goes on while the partition is unloaded, and after an outage of the store', () =>
  withLake(async (rig, lake) => {
    await rig.unload(await rig.load());
    lake.isDown = true;
    lake.commit([5]);
    await rig.pass(10_000);
    lake.isDown = false;
    await rig.pass(40_000);
    const reader = await FollowedLog.open(
      { ...rig.context, cache: new LogCache() },
      { key: 'p', failed: () => {} },
    );
    expect(await numbersOf(reader)).toEqual(range(0, 5));
  }));

test('manifests that take longer than a step to read are not read again for each file', () =>
  withLake(async (rig, lake) => {
    for (let count = 0; count < 30; count++) lake.commit([1]);
    const read = lake.read.bind(lake);
    lake.read = async (url, bytes) => {
      await new Promise((resolve) => rig.context.runtime.clock.after(500, resolve));
      return read(url, bytes);
    };
    const { log } = await rig.load();
    await rig.pass(70_000);
    expect(log.endOffset).toBe(30);
  }));

test('entries are the same wherever a read starts, and a row group is fetched once for a scan', () =>
  withLake(async (rig, lake) => {
    lake.commit([3000], { rowGroupSize: 1400 });
    const { log } = await rig.load();
    await rig.pass(POLL_MS);
    lake.reads.length = 0;
    const entries = [];
    for await (const entry of log.scan(0)) entries.push(entry);
    expect(lake.reads.filter((url) => url.endsWith('.parquet'))).toHaveLength(2 * 3);
    expect(await numbersOf(log)).toEqual(range(0, 3000));
    for (const offset of [2999, 1400, 1399, 700, 256]) {
      const [entry] = await (await reload(rig)).log.read(offset);
      expect(entry).toEqual(entries.find(({ endOffset }) => endOffset > offset));
    }
  }));

test('a renamed column changes only the records that come later', () =>
  withLake(async (rig, lake) => {
    await begun(rig, lake);
    lake.name = 'm';
    lake.commit([1]);
    await rig.pass(POLL_MS);
    const rows = await rowsOf((await reload(rig)).log);
    expect(rows.map((row) => Object.keys(row)[0])).toEqual(['n', 'n', 'n', 'm']);
  }));

test('a compaction adds no rows, and expiry of what has been read is harmless', () =>
  withLake(async (rig, lake) => {
    const partition = await begun(rig, lake);
    lake.snapshots = [];
    lake.commit([3], { operation: 'replace' });
    lake.commit([1]);
    await rig.pass(POLL_MS);
    expect(await numbersOf(partition.log)).toEqual([0, 1, 2, 6]);
    expect(partition.tieringFailure).toBeUndefined();
  }));

describe('following stops, says why, and goes on when told where', () => {
  const spoil = (lake, bytes) => {
    lake.commit([2]);
    const url = dataFilesOf(lake).at(-1);
    lake.files.set(url, bytes(lake.files.get(url)));
  };
  test.each([
    ['its operation is overwrite', (lake) => lake.commit([2], { operation: 'overwrite' })],
    ['its operation is delete', (lake) => lake.commit([], { operation: 'delete' })],
    ['has the delete file', (lake) => lake.commit([2], { content: 1 })],
    ['which is not Parquet', (lake) => lake.commit([2], { format: 'ORC' })],
    ['is not among the places', (lake) => lake.commit([2], { folder: `${TABLE}-private` })],
    ['is not among the places', (lake) => lake.commit([2], { folder: `${TABLE}/../private` })],
    ['it is not Parquet', (lake) => spoil(lake, ({ length }) => Buffer.alloc(length))],
    ['bytes that its manifest says', (lake) => spoil(lake, (bytes) => bytes.subarray(1))],
    ['it is not Avro', (lake) => lake.files.set(lake.commit([2]).list, Buffer.from('nonsense'))],
    ['has been rolled back', (lake) => Object.assign(lake, { current: undefined }).commit([2])],
    ['has been replaced by second', (lake) => Object.assign(lake, { uuid: 'second' }).commit([2])],
    [
      'it has expired',
      (lake) => {
        lake.commit([1]);
        lake.snapshots = [];
        lake.commit([1]);
      },
    ],
  ])('%s', (cause, upset) =>
    withLake(async (rig, lake) => {
      await begun(rig, lake);
      upset(lake);
      const after = String(lake.current.id);
      lake.commit([1]);
      await rig.pass(POLL_MS);
      const partition = await reload(rig);
      expect(partition.tieringFailure.message).toContain(cause);
      expect(partition.log.endOffset).toBe(3);
      expect(lake.reads.filter((url) => url.includes('private'))).toEqual([]);

      await resettle(rig, partition, { after });
      expect(await numbersOf(partition.log)).toEqual([0, 1, 2, lake.rowCount - 1]);
      expect(partition.tieringFailure).toBeUndefined();
    }),
  );
});

test('changes can be passed over by policy, and no setting leads back over rows that were read', () =>
  withLake(async (rig, lake) => {
    const partition = await begun(rig, lake);
    const after = String(lake.current.id);
    lake.commit([2], { operation: 'overwrite' });
    lake.commit([1]);
    await resettle(rig, partition, { skipsChanges: true });
    await resettle(rig, partition, { skipsChanges: true, after });
    expect(await numbersOf(partition.log)).toEqual([0, 1, 2, 5]);
    await resettle(rig, partition, { after: '77' });
    expect(partition.tieringFailure.message).toContain(
      'table.source.after is 77, which is not in the history',
    );
  }));

test('the same snapshot can be named again after a second rollback to it', () =>
  withLake(async (rig, lake) => {
    const partition = await begun(rig, lake);
    const base = lake.current;
    const rollBack = async () => {
      lake.commit([1]);
      await rig.pass(POLL_MS);
      Object.assign(lake, { current: base }).publish();
      await rig.pass(POLL_MS);
    };
    await rollBack();
    await resettle(rig, partition, { after: String(base.id) });
    await rollBack();
    expect(partition.tieringFailure.message).toContain(`to name ${base.id} again, first unset it`);
    await resettle(rig, partition, {});
    lake.commit([1]);
    await resettle(rig, partition, { after: String(base.id) });
    expect(await numbersOf(partition.log)).toEqual(range(0, 6));
  }));

test('of two metadata files of one version neither is read, until the next commit tells which counted', () =>
  withLake(async (rig, lake) => {
    const partition = await begun(rig, lake);
    const committed = lake.current;
    lake.commit([2]);
    Object.assign(lake, { current: committed, snapshots: [committed] }).publish('b', 2);
    await rig.pass(POLL_MS);
    expect(partition.tieringFailure.message).toContain('only one can have been committed');
    lake.commit([1]);
    await rig.pass(POLL_MS);
    expect(await numbersOf(partition.log)).toEqual([0, 1, 2, 5]);
  }));

test.each([
  ['is missing', (lake, url) => lake.files.delete(url)],
  ['has changed since it was indexed', (lake, url) => lake.files.set(url, lake.files.get(url).subarray(1))],
])('a file that %s is named by reads and audits, and can be skipped', (problem, upset) =>
  withLake(async (rig, lake) => {
    lake.commit([2, 3, 1]);
    const { log } = await rig.load();
    await rig.pass(POLL_MS);
    const [, url] = dataFilesOf(lake);
    upset(lake, url);
    await expect(log.read(2)).rejects.toThrow(url);
    const context = { ...rig.context, cache: new LogCache() };
    const { missing } = await auditCopies(context, 'p', { fromOffset: 0, verify: false });
    expect(missing).toMatchObject([{ name: url, firstOffset: 2, problem: expect.stringContaining(problem) }]);

    const damage = await PartitionDamage.examine(context, 'p', 0);
    await context.records.commit((await damage.writeOff(damage.holes)).changes);
    expect(await numbersOf((await reload(rig)).log)).toEqual([0, 1, 5]);
  }),
);

test('retention, truncation and deletion drop only the index', () =>
  withLake(
    async (rig, lake) => {
      lake.commit(Array(40).fill(1));
      const before = new Map(lake.files);
      const partition = await rig.load();
      await rig.pass(POLL_MS);
      await partition.truncate(35);
      expect(await numbersOf(partition.log)).toEqual(range(35, 40));
      await rig.pass(70_000);
      expect([partition.log.startOffset, partition.log.endOffset]).toEqual([40, 40]);
      await rig.unload(partition);
      await rig.erase();
      expect(lake.files).toEqual(before);
      expect(await rig.context.records.children('/object-deletions')).toEqual([]);
    },
    { retentionMs: 60_000 },
  ));

test('a terminated topic follows no more', () =>
  withLake(async (rig, lake) => {
    const partition = await begun(rig, lake);
    await partition.terminate();
    lake.commit([1]);
    await rig.pass(POLL_MS);
    expect(partition.log.endOffset).toBe(3);
  }));

test('a hint that names a metadata file keeps a later one from being read', () =>
  withLake(async (rig, lake) => {
    const partition = await begun(rig, lake);
    const hint = (name) => lake.files.set(`${TABLE}/metadata/version-hint.text`, Buffer.from(name));
    hint('00001-a');
    lake.commit([2]);
    await rig.pass(POLL_MS);
    expect(partition.log.endOffset).toBe(3);
    hint('00002-a.metadata.json\n');
    await rig.pass(POLL_MS);
    expect(partition.log.endOffset).toBe(5);
  }));

test("a restore keeps the backup's segments, of which neither bookies nor the store know", () =>
  withLake(async (rig, lake) => {
    const partition = await begun(rig, lake);
    const filed = await segmentsOf(partition);
    const { pieces, endOffset } = await restorePartition({
      ...{ key: 'p', head: partition.log.index.head, filed, hasBackup: true, state: new StateTable() },
      ...{ ledgers: [], stored: { segments: [], gaps: [] }, compactedEnd: 0, absent: [], offsetMargin: 10 },
    });
    expect([pieces, endOffset]).toEqual([[{ segment: filed[0] }], 3]);
  }));
