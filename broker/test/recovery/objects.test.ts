import { KiB } from '@varve/runtime';
import { SimulatedBucket } from '@varve/runtime/simulated';
import { describe, expect, test } from 'vitest';
import { parseNamespaceName, parseTopicName } from '../../src/catalog/names.ts';
import { DEFAULT_SETTINGS } from '../../src/catalog/topic-settings.ts';
import { restoreFromObjects } from '../../src/index.ts';
import { describeSettings, parseConfigs } from '../../src/kafka/admin/topic-configs.ts';
import { configure, produce, statsOf } from '../serving/cluster-rig.ts';
import { offloaded, orphansOf, restoreFromBucket, withStore } from './bucket.ts';
import { range, withRig } from './rig.ts';

const T = parseTopicName('t');
const full = (topic) => `persistent://public/default/${topic}`;
const tiered = (settings, story) => withRig({ settings: { 'storage.class': 'tiered', ...settings } }, story);
const EVICTING = { 'local.retention.ms': 0 };

const keysOf = (rig) => [...rig.bucket.objects.keys()].filter((key) => key.endsWith('.seg')).sort();
const offsetOf = (key) => Number(/(\d{16})-/.exec(key)[1]);
const missingOf = async (rig, verify = false) =>
  (await rig.broker.admin.storage.audit(T, { fromOffset: 0, verify })).missing;

describe('a restore of an old backup', () => {
  test.each([
    ['before the store was first used', 0],
    ['with segments on both tiers', 100],
  ])('taken %s finds in objects what has left the bookies', (_, countBefore) =>
    tiered({}, async (rig) => {
      await rig.write('t', 1 + countBefore);
      await rig.pass(2000);
      const backup = await rig.backUp();
      await configure(rig.broker, 't', EVICTING);
      await rig.write('t', 400 - countBefore);
      await rig.broker.admin.topics.create(parseTopicName('new'), 2, EVICTING);
      await rig.write('new-partition-1', 30);
      await Promise.all(['t', 'new-partition-1'].map((topic) => offloaded(rig, topic)));
      await configure(rig.broker, 't', { 'local.retention.ms': -1 });
      await rig.write('t', 25);
      await rig.pass(3000);

      rig.metadata.wipe();
      await rig.pass(3000);
      await expect(rig.restore(backup)).rejects.toThrow("run the restore with the brokers' --object-store");
      const wrong = { store: new SimulatedBucket(rig.sim).storeFor(rig.console.runtime) };
      await expect(rig.restore(backup, wrong)).rejects.toThrow(/object store/);
      const report = await rig.restore(backup, withStore(rig));
      await rig.pass(1000);
      await rig.brokerHost.ready();

      expect(report).toMatchObject({ newTopics: [full('new')], lost: [], awaited: [], unplacedObjects: [] });
      expect(await rig.read('t')).toEqual(range(0, 426));
      expect(await rig.read('new-partition-1')).toEqual(range(0, 30));
      expect(await rig.write('t', 1)).toEqual([426]);
      await rig.broker.admin.settings.change(
        { level: 'tenant', name: 'public' },
        { 'retention.paused': null },
      );
      await configure(rig.broker, 't', EVICTING);
      await offloaded(rig, 't');
      expect([await missingOf(rig, true), await orphansOf(rig)]).toEqual([[], []]);
    }),
  );

  test('keeps an object that the backup knows only as an upload', () =>
    tiered(EVICTING, async (rig) => {
      rig.bucket.latencyMs = 2000;
      await rig.write('t', 5);
      const isUploading = async () =>
        [...(await rig.recordsUnder('/partitions')).values()][0].tier?.uploads.length;
      await rig.until(isUploading, 'an upload');
      const backup = await rig.backUp();
      await offloaded(rig, 't');
      rig.bucket.latencyMs = 10;
      await rig.pass(3000);
      expect((await rig.wipeAndRestore(backup, withStore(rig))).lost).toEqual([]);
      await rig.write('t', 1);
      await rig.pass(15 * 60_000);
      await rig.crashBroker();
      expect(await rig.read('t')).toEqual(range(0, 6));
    }));

  test('tells what retention has deleted from an object that is lost', () =>
    tiered({}, async (rig) => {
      await rig.write('t', 100);
      const backup = await rig.backUp();
      await configure(rig.broker, 't', EVICTING);
      await offloaded(rig, 't');
      await rig.broker.admin.topics.truncate(T, { offset: offsetOf(keysOf(rig)[3]) });
      await rig.pass(5000);
      const [first, second] = keysOf(rig);
      rig.bucket.objects.delete(first);
      const { lost } = await rig.wipeAndRestore(backup, withStore(rig));
      expect(lost).toMatchObject([{ firstOffset: offsetOf(first), endOffset: offsetOf(second) }]);
      expect(await rig.read('t')).toEqual(range(offsetOf(second), 100));
    }));
});

describe('a restore with no backup', () => {
  test('rebuilds topics from the bucket alone, with their ids and settings, and reuses no offset', () =>
    tiered(EVICTING, async (rig) => {
      await rig.broker.admin.tenants.create('shop', {});
      await rig.broker.admin.namespaces.create(parseNamespaceName('shop/eu'), { bundles: 2 });
      const orders = parseTopicName('shop/eu/orders');
      await rig.broker.admin.topics.create(orders, 2, { 'retention.bytes': 1e9 });
      await rig.write('shop/eu/orders-partition-1', 30);
      await rig.write('t', 400);
      await Promise.all(['t', 'shop/eu/orders-partition-1'].map((topic) => offloaded(rig, topic)));
      const keys = keysOf(rig).filter((key) => key.includes('/plain/'));
      await rig.broker.admin.topics.truncate(T, { offset: offsetOf(keys[2]) });
      await rig.pass(5000);
      rig.bucket.objects.get(keys[5]).content.fill(0);
      const { id } = await rig.broker.catalog.topic(orders);

      await rig.loseAllButTheBucket();
      const options = { without: [], waitMs: 0, by: 'tester', progress() {} };
      await expect(
        restoreFromObjects(rig.console, withStore(rig, { ...options, clusterId: 'other' })),
      ).rejects.toThrow('--cluster');
      const report = await restoreFromObjects(rig.console, withStore(rig, options));
      await Promise.all(rig.bookies.map((host) => host.start().ready()));
      await rig.brokerHost.start().ready();

      expect(report.newTopics).toEqual([full('t'), 'persistent://shop/eu/orders']);
      expect(report.unplacedObjects).toEqual([expect.stringContaining(keys[5])]);
      expect(report.lost.filter(({ topic }) => topic === full('t'))).toMatchObject([
        { firstOffset: offsetOf(keys[5]), endOffset: offsetOf(keys[6]) },
        { firstOffset: 400, resumeOffset: expect.any(Number) },
      ]);
      expect(await rig.broker.catalog.topic(orders)).toMatchObject({
        id,
        partitions: 2,
        settings: { 'retention.bytes': 1e9 },
      });
      expect(await rig.read('shop/eu/orders-partition-1')).toEqual(range(0, 30));
      expect(await rig.read('t')).toEqual([
        ...range(offsetOf(keys[2]), offsetOf(keys[5])),
        ...range(offsetOf(keys[6]), 400),
      ]);
      expect((await rig.write('t', 1))[0]).toBeGreaterThan(2 ** 32);
      await rig.write('fresh', 1);
      expect((await rig.broker.catalog.topic(parseTopicName('fresh'))).id).toBeGreaterThan(id);
    }));
});

describe('a damaged object', () => {
  test('is found, skipped, and then passed by readers and searches', () =>
    tiered({ ...EVICTING, 'segment.bytes': 8 * KiB }, async (rig) => {
      await rig.write('t', 150);
      await offloaded(rig, 't');
      const [first, second, third] = keysOf(rig);
      const { content } = rig.bucket.objects.get(first);
      content[content.indexOf(rig.receipts.get('t').get(0))] ^= 1;
      rig.bucket.objects.delete(second);
      await rig.crashBroker();

      rig.bucket.isDown = true;
      await expect(rig.find('t')).rejects.toThrow('503');
      rig.bucket.isDown = false;
      const ranges = [
        { firstOffset: 0, endOffset: 1 },
        { firstOffset: offsetOf(second), endOffset: offsetOf(third) },
      ];
      expect((await rig.find('t')).ranges).toMatchObject(ranges);
      await rig.skip('t', { ranges });
      await rig.pass(100);
      expect(await rig.read('t')).toEqual([...range(1, offsetOf(second)), ...range(offsetOf(third), 150)]);
      expect((await rig.broker.admin.topics.read(T, { timestamp: 0 }, 1)).offset).toBe(1);
      expect((await rig.find('t')).ranges).toEqual([]);
    }));

  test('is no loss while the bookies have the segment', () =>
    tiered({}, async (rig) => {
      await rig.write('t', 30);
      await rig.pass(2000);
      rig.bucket.objects.delete(keysOf(rig)[0]);
      expect((await rig.find('t')).ranges).toEqual([]);
      expect(await missingOf(rig)).toMatchObject([{ kind: 'object', firstOffset: 0, hasSoundCopy: true }]);
    }));
});

describe('an audit', () => {
  test('reports what is missing, damaged or orphaned, on either tier', () =>
    tiered(EVICTING, async (rig) => {
      await rig.write('t', 150);
      await offloaded(rig, 't');
      await configure(rig.broker, 't', { 'storage.class': 'ledger' });
      await rig.pass(100);
      await rig.write('t', 30);
      const [gone, rotten, copied] = keysOf(rig);
      const { objects } = rig.bucket;
      const twin = copied.replace(/-\w{16}/, `-${'0'.repeat(16)}`);
      const stranger = `${copied.split('/', 2).join('/')}/my notes.txt`;
      objects.delete(gone);
      objects.get(rotten).content[9] ^= 1;
      objects.set(twin, objects.get(copied)).set(stranger, { content: Buffer.from('x'), storedAt: 0 });
      const { ledgers } = rig.broker.admin.context;
      const { ledgerId, label } = (await rig.ledgersOf('t')).find(({ state }) => state === 'closed');
      await ledgers.delete(ledgerId);
      const leaked = await ledgers.create({ label });
      await ledgers.create({ label: "a program's own" });

      const lostObject = {
        kind: 'object',
        name: `s3://simulated/${gone}`,
        firstOffset: 0,
        hasSoundCopy: false,
      };
      const lostLedger = { kind: 'ledger', name: String(ledgerId), hasSoundCopy: false };
      expect(await missingOf(rig)).toMatchObject([lostObject, lostLedger]);
      expect(await missingOf(rig, true)).toMatchObject([
        lostObject,
        { problem: expect.stringContaining(`${rotten} is damaged`) },
        lostLedger,
      ]);
      expect((await orphansOf(rig)).map(({ name }) => name)).toEqual([
        String(leaked.ledgerId),
        `s3://simulated/${twin}`,
        `s3://simulated/${stranger}`,
      ]);
    }));

  test('finds nothing while segments are being copied, evicted and deleted', () =>
    tiered({ ...EVICTING, 'retention.ms': 1500 }, async (rig) => {
      rig.bucket.latencyMs = 60;
      let isWriting = true;
      const writing = (async () => {
        for (let round = 0; round < 40; round++) await rig.write('t', 6).then(() => rig.pass(250));
        isWriting = false;
      })();
      await rig.pass(1000);
      let audits = 0;
      for (; isWriting; audits++) expect([await missingOf(rig), await orphansOf(rig)]).toEqual([[], []]);
      await writing;
      expect(audits).toBeGreaterThan(10);
    }));
});

test('with the store hanging, producers get past a backlog quota, and a broker stops in good time', () =>
  tiered({ ...EVICTING, 'backlog.bytes': 1e9, 'message.ttl.ms': 3_600_000 }, async (rig) => {
    await rig.write('t', 30);
    await rig.broker.admin.subscriptions.create(T, 's', { offset: 0 });
    await offloaded(rig, 't');
    rig.bucket.latencyMs = 3_000_000;
    await rig.crashBroker();
    const startMs = rig.sim.clock.monotonic();
    (await rig.until(() => produce(rig.broker, 't'), 'a producer')).close();
    expect(await rig.write('t', 1)).toEqual([30]);
    expect((await statsOf(rig.broker, 't')).endOffset).toBe(31);
    await rig.brokerHost.stop();
    expect(rig.sim.clock.monotonic() - startMs).toBeLessThan(30_000);
  }));

test("Kafka's remote.storage.enable is the storage class", () =>
  tiered({ 'storage.class': 'ledger' }, async (rig) => {
    const { settings } = parseConfigs([{ name: 'remote.storage.enable', value: 'TRUE' }], DEFAULT_SETTINGS);
    await rig.broker.admin.topics.create(T, 0, { ...settings, ...EVICTING });
    await rig.write('t', 30);
    await offloaded(rig, 't');
    const shown = describeSettings(await rig.broker.admin.settings.get({ level: 'topic', name: T }), {});
    expect(shown.find(({ name }) => name === 'remote.storage.enable')).toMatchObject({
      value: 'true',
      configSource: 1,
    });
    expect((await rig.broker.admin.topics.explain(T)).findings[0].text).toContain(
      'Only 0 bytes of that is on bookies',
    );
  }));

test.each(['ledger', 'tiered'])(
  'a %s topic that was deleted after the backup gives no offset out twice',
  (name) =>
    tiered({ ...EVICTING, 'storage.class': name }, async (rig) => {
      await rig.write('t', 30);
      await rig.pass(7 * 60_000);
      const backup = await rig.backUp();
      await rig.write('t', 20);
      await rig.pass(5000);
      await rig.broker.admin.topics.delete(T, { force: true });
      await rig.pass(10 * 60_000);
      const { lost } = await rig.wipeAndRestore(backup, withStore(rig));
      expect(lost).toContainEqual(expect.objectContaining({ topic: full('t') }));
      expect((await statsOf(rig.broker, 't')).endOffset).toBeGreaterThan(2 ** 32);
    }),
);

test('what was truncated stays so after a restore from the bucket', () =>
  tiered({ 'segment.bytes': 64 * KiB, 'local.retention.ms': 20_000 }, async (rig) => {
    await rig.write('t', 30);
    await rig.broker.admin.topics.truncate(T, { offset: 20 });
    await offloaded(rig, 't');
    await restoreFromBucket(rig);
    expect(await rig.read('t')).toEqual(range(20, 30));
  }));

test('an object whose description is damaged is never called an orphan', () =>
  tiered(EVICTING, async (rig) => {
    await rig.write('t', 3);
    await offloaded(rig, 't');
    const [key] = keysOf(rig);
    const { content } = rig.bucket.objects.get(key);
    content[content.indexOf('partitionKey')] ^= 1;
    await rig.crashBroker();
    expect(await rig.read('t')).toEqual(range(0, 3));
    expect(await missingOf(rig, true)).toMatchObject([
      { problem: expect.stringContaining('its description') },
    ]);
    const page = await rig.broker.admin.storage.orphanedObjects();
    expect(page).toMatchObject({ orphans: [], unidentified: [expect.stringContaining(key)] });
  }));

test("a flipped bit in an object's version is damage, and stops no audit or restore", () =>
  tiered(EVICTING, async (rig) => {
    await rig.write('t', 60);
    await offloaded(rig, 't');
    const [, key] = keysOf(rig);
    const { content } = rig.bucket.objects.get(key);
    content[content.length - 10] ^= 2;
    expect(await missingOf(rig)).toMatchObject([{ name: expect.stringContaining(key) }]);
    expect((await restoreFromBucket(rig)).unplacedObjects).toEqual([expect.stringContaining(key)]);
  }));

describe('a slow backfill', () => {
  async function begin(rig, paceMs) {
    await rig.write('t', 30);
    await rig.pass(7 * 60_000);
    rig.broker.admin.context.bucket.backfill.pace = () => rig.pass(paceMs);
    await configure(rig.broker, 't', { 'storage.class': 'tiered' });
  }
  const offloadedBytes = async (rig) => (await statsOf(rig.broker, 't')).storage.offloadedBytes;

  test('gets on while its status is polled, which loads and unloads the partition', () =>
    tiered({ 'storage.class': 'ledger', 'segment.bytes': 64 * KiB }, async (rig) => {
      await begin(rig, 150_000);
      let bytes = 0;
      for (let polls = 0; polls < 6; polls++) {
        await rig.pass(90_000);
        bytes = await offloadedBytes(rig);
      }
      expect(bytes).toBeGreaterThan(0);
    }));

  test('holds up no segment of a client that comes meanwhile', () =>
    tiered({ 'storage.class': 'ledger' }, async (rig) => {
      await begin(rig, 600_000);
      await rig.pass(10_000);
      await produce(rig.broker, 't');
      await rig.pass(40_000);
      await rig.write('t', 60);
      await rig.pass(300_000);
      expect(await offloadedBytes(rig)).toBeGreaterThan(0);
    }));
});
