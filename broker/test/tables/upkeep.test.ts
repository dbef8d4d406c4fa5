import { expect, test } from 'vitest';
import { offloaded, orphansOf } from '../recovery/bucket.ts';
import { range } from '../recovery/rig.ts';
import { configure, statsOf } from '../serving/cluster-rig.ts';
import { SNAPSHOT_MS, T, withTable } from './rig.ts';

const MINUTE_MS = 60_000;
const missingOf = async ({ broker }) =>
  (await broker.admin.storage.audit(T, { fromOffset: 0, verify: false })).missing;

test.each(['tiered', 'diskless'])(
  'a record of a %s topic is in the table within its freshness, and then has no other copy',
  (name) =>
    withTable(
      {
        'storage.class': name,
        'table.freshness.ms': MINUTE_MS,
        'local.retention.ms': 50_000,
        'segment.bytes': 1e6,
      },
      async (rig, table) => {
        for (const rowCount of [1, 2, 3]) {
          const startMs = rig.sim.clock.monotonic();
          await rig.write('t', 1);
          await table.reaches(rowCount);
          expect(rig.sim.clock.monotonic() - startMs).toBeLessThan(MINUTE_MS);
        }
        await table.expectTidy();
        await rig.crashBroker();
        expect([await rig.read('t'), await rig.ledgersOf('t')]).toEqual([[0, 1, 2], []]);
      },
    ),
);

test('turning it on converts the history, pages of the index too, and merges small files', () =>
  withTable({ 'table.enable': false }, async (rig, table) => {
    await rig.write('t', 1000);
    await offloaded(rig, 't');
    const [{ length: segmentCount }, { storage }] = [table.keys(/\.seg$/), await statsOf(rig.broker, 't')];
    await expect(table.metadata()).rejects.toThrow(
      'is not a table: a whole topic is one if it has table.enable',
    );
    await configure(rig.broker, 't', { 'table.enable': true });
    await table.reaches(1000, (files) => files.length <= 8);
    expect(segmentCount).toBeGreaterThan(32);
    await table.expectTidy();
    await rig.crashBroker();
    expect(await rig.read('t')).toEqual(range(0, 1000));
    expect((await statsOf(rig.broker, 't')).storage.offloadedBytes).toBe(storage.offloadedBytes);
  }));

test('a query that begins as its snapshot expires finds its files for as long again, whatever retention deletes', () =>
  withTable({}, async (rig, table) => {
    await rig.write('t', 30);
    await table.reaches(30);
    const snapshot = (await table.metadata()).snapshots.at(-1);
    const isOffered = async () =>
      (await table.metadata()).snapshots.some((each) => each['snapshot-id'] === snapshot['snapshot-id']);
    await configure(rig.broker, 't', { 'retention.ms': 1000 });
    await table.reaches(0);
    await rig.pass(SNAPSHOT_MS - 3000);
    expect(await isOffered()).toBe(true);
    await rig.until(async () => !(await isOffered()), 'the snapshot to expire');
    await rig.pass(SNAPSHOT_MS - 1000);
    expect((await table.files(snapshot)).at(-1).last).toBe(29);
    await table.expectTidy();
    expect(table.keys(/metadata\//)).toHaveLength(3);
  }));

test('a truncation in the middle of a file takes just those rows', () =>
  withTable({ 'segment.bytes': 1e6 }, async (rig, table) => {
    await rig.write('t', 30);
    await table.reaches(30);
    await rig.broker.admin.topics.truncate(T, { offset: 11 });
    expect(await table.reaches(19)).toMatchObject([{ first: 11, last: 29 }]);
    await table.expectTidy();
    await rig.crashBroker();
    expect(await rig.read('t')).toEqual(range(11, 30));
  }));

test.each([true, false])('compaction reaches the table, if that is turned on first (%s) or after', (isOn) =>
  withTable(
    { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0, 'table.enable': isOn },
    async (rig, table) => {
      await rig.write('t', 60, (number) => `key-${number % 7}`);
      await rig.pass(10_000);
      await configure(rig.broker, 't', { 'table.enable': true });
      await table.reaches(7);
      await table.expectTidy();
      await rig.crashBroker();
      expect(await rig.read('t')).toEqual(range(53, 60));
    },
  ),
);

test('a damaged file is an error that names it, and once that is skipped the table can be read again', () =>
  withTable({}, async (rig, table) => {
    await rig.write('t', 20);
    const [{ key, last }] = await table.reaches(20);
    rig.bucket.objects.get(key).content.fill(0, 10, 20);
    await rig.crashBroker();
    await expect(rig.broker.admin.topics.read(T, { offset: 0 }, 1)).rejects.toThrow(`${key} is damaged`);
    await rig.skip('t', { ranges: [{ firstOffset: 0, endOffset: last + 1 }] });
    await table.reaches(19 - last);
    await table.expectTidy();
  }));

test('while the store is down the cause shows, and a lost manifest has the table published anew', () =>
  withTable({ 'table.delta.enable': true }, async (rig, table) => {
    await rig.write('t', 20);
    await table.reaches(20);
    rig.bucket.isDown = true;
    await rig.broker.admin.topics.truncate(T, { offset: 1 });
    await rig.until(
      async () => (await statsOf(rig.broker, 't')).storage.failure?.includes('503'),
      'the failure to show',
    );
    for (const key of table.keys(/-m\d+\.avro$/)) rig.bucket.objects.delete(key);
    rig.bucket.isDown = false;
    await rig.crashBroker();
    await rig.pass(MINUTE_MS);
    await table.reaches(19);
    await table.expectTidy();
  }));

test.each([
  ['a manifest', /-m\d+\.avro$/],
  ["a version of Delta's log", /_delta_log\/0+\.json$/],
])('the loss of %s shows in an audit, and the next change mends it', (_, pattern) =>
  withTable({ 'table.delta.enable': true }, async (rig, table) => {
    for (const rowCount of [1, 2]) await rig.write('t', 1).then(() => table.reaches(rowCount));
    await table.expectTidy();
    const [key] = table.keys(pattern);
    rig.bucket.objects.delete(key);
    expect(await missingOf(rig)).toMatchObject([{ name: expect.stringContaining(key), hasSoundCopy: true }]);
    await rig.write('t', 1);
    await rig.pass(5000);
    await table.reaches(3);
    expect(await missingOf(rig)).toEqual([]);
    await table.expectTidy();
  }),
);

test("Delta's log is begun on request, kept short by checkpoints, and deleted when it is turned off", () =>
  withTable({}, async (rig, table) => {
    const versions = () => table.keys(/_delta_log/).map((key) => key.replace(/.*\/0*(?=\d)/, ''));
    await rig.write('t', 1);
    await table.reaches(1);
    expect(versions()).toEqual([]);
    await configure(rig.broker, 't', { 'table.delta.enable': true });
    await rig.until(() => versions().join() === '0.checkpoint.parquet,0.json', 'the log');
    for (let rowCount = 2; rowCount < 26; rowCount++)
      await rig.write('t', 1).then(() => table.reaches(rowCount));
    await table.expectTidy();
    expect(versions().slice(0, 3)).toEqual(['20.checkpoint.parquet', '20.json', '21.json']);
    await configure(rig.broker, 't', { 'table.delta.enable': false });
    await table.expectTidy();
    expect(versions()).toEqual([]);
  }));

test("a query that runs while its topic is deleted finds every partition's files", () =>
  withTable({}, async (rig, table) => {
    await rig.broker.admin.topics.create(T, 4);
    for (const partition of range(0, 4)) await rig.write(`t-partition-${partition}`, 5);
    const keys = (await table.reaches(20)).map(({ key }) => key);
    await rig.broker.admin.topics.delete(T, { force: true });
    await rig.pass(SNAPSHOT_MS - 2000);
    expect(table.keys(/\.parquet$/)).toEqual(expect.arrayContaining(keys));
    await rig.pass(SNAPSHOT_MS + 10_000);
    expect(table.keys(/segments/)).toEqual([]);
  }));

test('deleting the topic leaves nothing of the table', () =>
  withTable({ 'table.delta.enable': true }, async (rig, table) => {
    await rig.broker.schemas.upload(T, { definition: { format: 'string', text: '' }, properties: [] });
    await rig.write('t', 40);
    await table.reaches(40);
    await rig.broker.admin.topics.delete(T, { force: true });
    await rig.pass(2 * SNAPSHOT_MS + 10_000);
    expect(table.keys(/segments/)).toEqual([]);
    for (const folder of ['/tables', '/table-notices', '/object-deletions'])
      expect([...(await rig.recordsUnder(folder)).keys()]).toEqual([]);
    expect(await orphansOf(rig)).toEqual([]);
  }));
