import { decommissionBookie } from '@varve/bookie/cluster';
import { isRestoring } from '@varve/metadata';
import { describe, expect, test } from 'vitest';
import { parseNamespaceName, parseTopicName } from '../../src/catalog/names.ts';
import { listLosses, tenantsWithPausedRetention } from '../../src/index.ts';
import { loadSchemaTools } from '../../src/schemas/schema-parser.ts';
import {
  acknowledge,
  configure,
  consume,
  ownerOf,
  produce,
  publish,
  statsOf,
} from '../serving/cluster-rig.ts';
import { range, withRig } from './rig.ts';

// A simulation cannot wait for a real import.
await loadSchemaTools();

const full = (topic) => `persistent://public/default/${topic}`;
const schemaOf = (fields) => {
  const record = {
    type: 'record',
    name: 'r',
    fields: fields.map((name) => ({ name, type: 'int', default: 0 })),
  };
  return { definition: { format: 'avro', text: JSON.stringify(record) }, properties: [] };
};

async function acknowledgeThrough(rig, topic, last) {
  const consumer = await rig.until(() => consume(rig.broker, topic, 'exclusive'), 'a consumer');
  await rig.until(() => consumer.client.inbox.at(-1)?.offset >= last, 'the backlog');
  for (const { offset } of consumer.client.inbox) if (offset <= last) await acknowledge(consumer, offset);
  await rig.pass(200);
  consumer.close('orderly');
}

/** As they look to a walk that comes to the folder just before it is filled. */
const hiding = (records, folder) =>
  Object.create(records, {
    children: { value: (path) => (path === folder ? Promise.resolve([]) : records.children(path)) },
  });

const backlogOf = (rig, topic) => rig.read(topic, undefined, { durable: true, subscription: 's' });
const heldBy = (rig) => Promise.all(rig.bookies.map(({ role }) => role.ledgerIds(-1, 10_000)));
const epochsOf = async (rig) =>
  [...(await rig.recordsUnder('/tenants/public/default/bundles')).values()].flatMap(
    ({ epoch }) => epoch ?? [],
  );

describe('a restore of an old backup', () => {
  test("recovers a group's latest offsets, and takes no group for a forgotten topic", () =>
    withRig({}, async (rig) => {
      const [namespace, topic] = [parseNamespaceName('public/default'), parseTopicName('t')];
      await rig.write('t', 20);
      await rig.broker.admin.groups.reset(namespace, 'old', topic, { record: 3 });
      const backup = await rig.backUp();
      await rig.broker.admin.groups.reset(namespace, 'old', topic, { record: 7 });
      await rig.broker.admin.groups.reset(namespace, 'new', topic, { record: 9 });

      expect(await rig.wipeAndRestore(backup)).toMatchObject({ forgottenTopics: [], lost: [] });
      expect(await rig.until(() => rig.broker.admin.groups.list(namespace), 'the groups')).toMatchObject([
        { name: 'new', partitions: [{ offset: 9 }] },
        { name: 'old', partitions: [{ offset: 7 }] },
      ]);
    }));

  test('recovers newer ledgers, topics, schemas and cursors, and reuses no number', () =>
    withRig({}, async (rig) => {
      await rig.write('old', 20);
      await acknowledgeThrough(rig, 'old', 4);
      const backup = await rig.backUp();

      await rig.write('old', 400);
      await acknowledgeThrough(rig, 'old', 99);
      await rig.broker.admin.tenants.create('shop', {});
      await rig.broker.admin.namespaces.create(parseNamespaceName('shop/eu'), { bundles: 2 });
      const orders = parseTopicName('shop/eu/orders');
      await rig.broker.admin.topics.create(orders, 3, { 'retention.bytes': 1e9 });
      await rig.broker.schemas.upload(orders, schemaOf(['a']));
      await rig.write('shop/eu/orders-partition-1', 5);
      const lostVersion = await rig.broker.schemas.upload(orders, schemaOf(['a', 'b']));
      const { id: topicId } = await rig.broker.catalog.topic(orders);
      const { next } = (await rig.recordsUnder('')).get('/ledger-counter');
      const epochs = await epochsOf(rig);
      const ledgers = await rig.ledgersOf('old');

      const report = await rig.wipeAndRestore(backup);

      expect(report).toMatchObject({ newTopics: ['persistent://shop/eu/orders'], lost: [], awaited: [] });
      expect(report).toMatchObject({ forgottenTopics: [], unclaimedLedgers: [] });
      expect(report.recovered).toEqual([
        { topic: full('old'), firstOffset: expect.any(Number), endOffset: 420 },
        { topic: 'persistent://shop/eu/orders-partition-1', firstOffset: 0, endOffset: 5 },
      ]);
      expect(await rig.read('old')).toEqual(range(0, 420));
      expect(await backlogOf(rig, 'old')).toEqual(range(100, 420));
      expect(await rig.read('shop/eu/orders-partition-1')).toEqual(range(0, 5));
      expect(await rig.broker.catalog.topic(orders)).toMatchObject({
        id: topicId,
        partitions: 3,
        settings: { 'retention.bytes': 1e9 },
      });
      expect(await rig.broker.schemas.versionOf(orders, schemaOf(['a']))).toBe(0);
      expect(await rig.broker.schemas.upload(orders, schemaOf(['a', 'c']))).toBeGreaterThan(lostVersion);

      expect(await rig.write('old', 1)).toEqual([420]);
      await rig.write('fresh', 1);
      expect((await rig.ledgersOf('old')).at(-1).ledgerId).toBeGreaterThan(next);
      expect(Math.min(...(await epochsOf(rig)))).toBeGreaterThan(Math.max(...epochs));
      await rig.repairIsDone();
      const written = ledgers.slice(0, -1).map(({ ledgerId }) => ledgerId);
      for (const held of await heldBy(rig)) expect(held).toEqual(expect.arrayContaining(written));
    }));

  test('keeps the ids of schemas, and gives out none a second time', () =>
    withRig({}, async (rig) => {
      const orders = parseTopicName('orders');
      const idsOf = async () =>
        (await rig.broker.schemas.forTable(orders)).map(({ registryId }) => registryId);
      await rig.broker.schemas.upload(orders, schemaOf(['a']));
      const backup = await rig.backUp();
      await rig.broker.schemas.upload(orders, schemaOf(['a', 'b']));
      await rig.write('orders', 5);
      await rig.broker.schemas.upload(orders, schemaOf(['a', 'lost']));
      expect(await idsOf()).toEqual([1, 2, 3]);

      await rig.wipeAndRestore(backup);

      const holderOf = async (id) => (await rig.broker.schemas.store.holderOf(orders, id))?.topic;
      expect([await holderOf(1), await holderOf(2), await holderOf(3)]).toEqual([
        'orders',
        'orders',
        undefined,
      ]);
      await rig.broker.schemas.upload(orders, schemaOf(['a', 'c']));
      const [first, second, next] = await idsOf();
      expect([first, second]).toEqual([1, 2]);
      expect(next).toBeGreaterThan(100_000);
    }));

  test('raises the epoch of a bundle that it has no record of, on whichever broker that is placed', () =>
    withRig({}, async (rig) => {
      const other = rig.newBroker('other');
      const placeBundles = async () => {
        await other.ready();
        await rig.pass(5000);
        const owners = new Set();
        for (const partition of range(0, 4))
          owners.add(await ownerOf(rig.broker, `t-partition-${partition}`));
        expect(owners).toEqual(new Set(['broker', 'other']));
      };
      const backup = await rig.backUp();
      await placeBundles();
      const epochs = await epochsOf(rig);

      await rig.wipeAndRestore(backup);
      await placeBundles();
      expect(Math.min(...(await epochsOf(rig)))).toBeGreaterThan(Math.max(...epochs));
    }));

  test("raises the epoch of a partition's exclusive producer", () =>
    withRig({}, async (rig) => {
      await rig.write('t', 1);
      const backup = await rig.backUp();
      const { epoch } = await produce(rig.broker, 't', { accessMode: 'exclusive' });
      await rig.wipeAndRestore(backup);
      await rig.write('t', 1);
      const next = await produce(rig.broker, 't', { accessMode: 'exclusive' });
      expect(next.epoch).toBeGreaterThan(epoch);
    }));

  test('finds a subscription that was put away with its partition since', () =>
    withRig({}, async (rig) => {
      await rig.write('t', 5);
      const backup = await rig.backUp();
      await rig.write('t', 25);
      await acknowledgeThrough(rig, 't', 11);
      await rig.pass(70_000);
      await rig.wipeAndRestore(backup);
      expect(await backlogOf(rig, 't')).toEqual(range(12, 30));
    }));

  test('goes on after the offsets that retention has deleted since, and calls none of them lost', () =>
    withRig({ settings: { 'retention.ms': 0 } }, async (rig) => {
      await rig.broker.admin.topics.create(parseTopicName('t'), 0);
      await rig.broker.admin.subscriptions.create(parseTopicName('t'), 's', { offset: 0 });
      await rig.write('t', 20);
      const backup = await rig.backUp();
      await rig.write('t', 40);
      await acknowledgeThrough(rig, 't', 59);
      await rig.until(async () => (await statsOf(rig.broker, 't')).startOffset === 60, 'the trim');
      await rig.pass(2000);

      expect((await rig.wipeAndRestore(backup)).lost).toEqual([]);
      expect(await rig.write('t', 1)).toEqual([60]);
      expect(await backlogOf(rig, 't')).toEqual([60]);
    }));

  test('names a newer topic that has a subscription and no message, which it cannot make again', () =>
    withRig({}, async (rig) => {
      const backup = await rig.backUp();
      for (const topic of ['empty', 'deleted'].map((name) => parseTopicName(name))) {
        await rig.broker.admin.topics.create(topic, 0);
        await rig.broker.admin.subscriptions.create(topic, 's', { offset: 0 });
      }
      await rig.broker.admin.topics.delete(parseTopicName('deleted'), true);
      await rig.pass(70_000);
      expect(await rig.wipeAndRestore(backup)).toMatchObject({ forgottenTopics: [full('empty')], lost: [] });
    }));

  test('keeps a retention that was lengthened since', () =>
    withRig({ settings: { 'retention.ms': 30_000 } }, async (rig) => {
      await rig.write('t', 20);
      const backup = await rig.backUp();
      await configure(rig.broker, 't', { 'retention.ms': -1 });
      await rig.write('t', 20);
      await rig.wipeAndRestore(backup, { trustRetention: true });
      await rig.pass(100_000);
      expect(await rig.read('t')).toEqual(range(0, 40));
    }));

  test('deletes nothing by a retention that may be out of date, until its operator has looked', () =>
    withRig({ settings: { 'retention.ms': 30_000, 'message.ttl.ms': 30_000 } }, async (rig) => {
      await rig.write('t', 20);
      await rig.broker.admin.subscriptions.create(parseTopicName('t'), 's', { offset: 0 });
      await rig.write('brief', 20);
      const backup = await rig.backUp();
      const forEver = { 'retention.ms': -1, 'message.ttl.ms': -1 };
      await configure(rig.broker, 't', forEver);
      expect((await rig.wipeAndRestore(backup)).pausedTenants).toEqual(['public']);
      await rig.pass(100_000);
      expect(await tenantsWithPausedRetention(rig.records)).toEqual(['public']);
      expect(await rig.read('brief')).toEqual(range(0, 20));

      await configure(rig.broker, 't', forEver);
      await rig.pass(70_000);
      await rig.broker.admin.settings.change(
        { level: 'tenant', name: 'public' },
        { 'retention.paused': null },
      );
      await rig.pass(10_000);
      expect((await statsOf(rig.broker, 'brief')).startOffset).toBe(20);
      expect(await backlogOf(rig, 't')).toEqual(range(0, 20));
    }));

  test('gives a topic that was deleted since none of its old offsets', () =>
    withRig({}, async (rig) => {
      await rig.write('t', 20);
      const backup = await rig.backUp();
      await rig.write('t', 20);
      await rig.broker.admin.topics.delete(parseTopicName('t'), true);
      await rig.pass(5000);
      const { lost } = await rig.wipeAndRestore(backup);
      expect(await rig.write('t', 1)).toEqual([lost[0].resumeOffset]);
    }));

  test('recovers a partition of which a live backup caught the closed ledgers and missed the record', () =>
    withRig({}, async (rig) => {
      await rig.write('t', 40);
      const backup = await rig.backUp(hiding(rig.records, '/partitions'));
      expect((await rig.wipeAndRestore(backup)).lost).toEqual([]);
      expect(await rig.read('t')).toEqual(range(0, 40));
    }));

  test('reports by topic and offset what went with a disk, and keeps that on record', () =>
    withRig({ bookies: 2, quorums: [1, 1, 1] }, async (rig) => {
      await rig.write('t', 40);
      const backup = await rig.backUp();
      await rig.write('t', 80);
      rig.metadata.wipe();
      rig.bookies[1].kill();
      rig.bookies[1].machine.disk.wipe('/data');
      const restoring = rig.restore(backup);
      await rig.pass(1000);
      rig.bookies[1].start();
      const { lost } = await restoring;
      await rig.pass(1000);
      await rig.brokerHost.ready();

      const [resumed] = await rig.write('t', 1);
      const isLost = (offset) =>
        lost.some(({ firstOffset, endOffset = resumed }) => firstOffset <= offset && offset < endOffset);
      expect(range(0, 120).filter(isLost).length).toBeGreaterThan(0);
      expect(await rig.read('t')).toEqual([...range(0, 120).filter((offset) => !isLost(offset)), resumed]);
      expect(await listLosses(rig.records)).toEqual(lost);
      await rig.repairIsDone();
    }));
});

describe('an entry of a newer ledger that has rotted unnoticed on every bookie', () => {
  /** Resolves to the offsets of that ledger, of which the one at `index` is spoiled, and to the report. */
  async function restoreAfterRot(rig, index) {
    await rig.write('t', 1);
    await rig.brokerHost.stop();
    const backup = await rig.backUp();
    await rig.brokerHost.start().ready();
    await rig.write('t', 40);
    const [, { end }] = await rig.ledgersOf('t');
    const offsets = range(1, end.lastEntryId + 2);
    await rig.brokerHost.stop();
    for (const host of rig.bookies) await host.stop();
    for (const host of rig.bookies) rig.rot(host, 't', offsets.at(index));
    rig.metadata.wipe();
    for (const host of rig.bookies) host.start();
    const report = await rig.restore(backup);
    await rig.brokerHost.start().ready();
    return { offsets, report };
  }

  test('is reported by the restore, if it is the last', () =>
    withRig({}, async (rig) => {
      const { offsets, report } = await restoreAfterRot(rig, -1);
      const last = offsets.at(-1);
      expect(report.lost).toMatchObject([{ firstOffset: last, endOffset: last + 1 }]);
      expect(await rig.read('t')).toEqual(range(0, 41).toSpliced(last, 1));
      await rig.repairIsDone();
    }));

  test('is found afterwards, if it is in the middle', () =>
    withRig({}, async (rig) => {
      const { offsets } = await restoreAfterRot(rig, 1);
      expect((await rig.find('t')).ranges).toMatchObject([
        { firstOffset: offsets[1], endOffset: offsets[2] },
      ]);
    }));

  test('costs the whole ledger, which is kept, if it is the one that says whose that is', () =>
    withRig({}, async (rig) => {
      const { offsets, report } = await restoreAfterRot(rig, 0);
      expect(report.lost[0]).toMatchObject({ firstOffset: 1, endOffset: offsets.at(-1) + 1 });
      expect(report.unclaimedLedgers).toHaveLength(1);
      expect(await rig.read('t')).toEqual(range(0, 41).toSpliced(1, offsets.length));
      await rig.repairIsDone();
    }));

  test.each(['old', 'new'])('is reported if it is the only one, of a topic that is %s', (topic) =>
    withRig({}, async (rig) => {
      await rig.write('old', 1);
      await rig.brokerHost.stop();
      const backup = await rig.backUp();
      await rig.brokerHost.start().ready();
      const [offset] = await rig.write(topic, 1);
      rig.brokerHost.kill();
      for (const host of rig.bookies) await host.stop();
      for (const host of rig.bookies) rig.rot(host, topic, offset);
      rig.metadata.wipe();
      for (const host of rig.bookies) host.start();
      const { lost, unclaimedLedgers } = await rig.restore(backup);
      expect(lost).toContainEqual(expect.objectContaining({ topic: full(topic), firstOffset: offset }));
      expect(unclaimedLedgers).toHaveLength(1);
      await rig.brokerHost.start().ready();
      expect((await rig.write('old', 1))[0]).toBeGreaterThan(2 ** 32);
      await rig.repairIsDone();
    }),
  );
});

describe('running processes', () => {
  test('write nothing to wiped metadata, serve on, and start afresh once it is restored', () =>
    withRig({ settings: { 'segment.bytes': 1e6 } }, async (rig) => {
      await rig.write('t', 3);
      const backup = await rig.backUp();
      const producer = await produce(rig.broker, 't');
      rig.metadata.wipe();
      rig.metadata.expire(rig.brokerHost.store);
      rig.bookies[0].kill();
      rig.bookies[0].start();
      await rig.pass(10_000);
      rig.receipts.get('t').set(await publish(producer, 'meanwhile'), 'meanwhile');
      expect(await rig.records.children('/')).toEqual([]);

      await rig.restore(backup);
      await rig.pass(1000);
      await rig.brokerHost.ready();
      expect(rig.brokerHost.halts).toEqual([expect.stringMatching(/has been restored from a backup/)]);
      expect(await rig.read('t')).toEqual(range(0, 4));
    }));

  test('confirm nothing more if they never hear of the restore', () =>
    withRig({}, async (rig) => {
      await rig.write('t', 1);
      const backup = await rig.backUp();
      const zombie = rig.brokerHost;
      // Its ledger is registered and has no entry, so no bookie knows of it.
      const writer = await zombie.role.admin.context.ledgers.create();
      rig.metadata.setReachable(zombie.store, false);
      rig.metadata.wipe();
      await rig.restore(backup);
      await expect(writer.append(Buffer.from('late'))).rejects.toMatchObject({ code: 'LEDGER_FENCED' });
    }));

  test('may found an unused cluster, which only an explicit restore replaces', () =>
    withRig({}, async (rig) => {
      await rig.write('t', 3);
      const backup = await rig.backUp();
      rig.metadata.wipe();
      await rig.crashBroker();
      await expect(rig.restore(backup)).rejects.toThrow(/another cluster.*stores nothing.*--replace-unused/);
      await rig.restore(backup, { replaceUnused: true });
      await rig.pass(1000);
      await rig.brokerHost.ready();
      expect(await rig.read('t')).toEqual(range(0, 3));
    }));
});

describe('a restore', () => {
  test('refuses a target that is in use, and changes nothing there', async () => {
    let foreign: unknown;
    await withRig({ seed: 2 }, async (rig) => {
      foreign = await rig.backUp();
    });
    await withRig({}, async (rig) => {
      await rig.write('t', 3);
      await expect(rig.restore(await rig.backUp())).rejects.toThrow(/this cluster's metadata already/);
      await expect(rig.restore(foreign, { replaceUnused: true })).rejects.toThrow(/which has been used/);
      expect(await rig.write('t', 1)).toEqual([3]);
      rig.metadata.wipe();
      await rig.records.store.commit([{ kind: 'create', path: '/other/app', value: Buffer.from('x') }]);
      await expect(rig.restore(foreign)).rejects.toThrow(/not empty: it has \/other\/app/);
    });
  });

  test('waits for a bookie that is down, goes on without it when told to, and takes it back', () =>
    withRig({}, async (rig) => {
      await rig.write('t', 10);
      const backup = await rig.backUp();
      await rig.addBookie();
      await rig.write('t', 100);
      const late = rig.bookies[3];
      late.kill();
      rig.metadata.wipe();
      await expect(rig.restore(backup)).rejects.toThrow(/needs the bookies bookie-3.*--without/);
      expect(await isRestoring(rig.records)).toBe(true);
      expect(rig.broker).toBeUndefined();

      expect(await rig.restore(backup, { without: ['bookie-3'] })).toMatchObject({ lost: [], awaited: [] });
      await rig.brokerHost.ready();
      expect(await rig.read('t')).toEqual(range(0, 110));
      await late.start().ready();
      await rig.repairIsDone();
    }));

  test('leaves for an absent bookie what only it has', () =>
    withRig({ bookies: 2, quorums: [1, 1, 1] }, async (rig) => {
      await rig.write('t', 80);
      await rig.brokerHost.stop();
      const backup = await rig.backUp();
      rig.bookies[1].kill();
      rig.metadata.wipe();
      const { awaited } = await rig.restore(backup, { without: ['bookie-1'] });
      expect(awaited[0]).toMatchObject({ topic: full('t'), bookies: ['bookie-1'] });
      await rig.bookies[1].start().ready();
      await rig.brokerHost.start().ready();
      expect(await rig.read('t')).toEqual(range(0, 80));
    }));

  test('of the same backup again reuses nothing that was given out after the first', () =>
    withRig({}, async (rig) => {
      await rig.write('t', 10);
      const backup = await rig.backUp();
      await rig.wipeAndRestore(backup);
      await rig.write('t', 30);
      const [epochs, { next }] = [await epochsOf(rig), (await rig.recordsUnder('')).get('/ledger-counter')];
      const { firstLedgerId, lost } = await rig.wipeAndRestore(backup);
      expect([firstLedgerId > next, lost]).toEqual([true, []]);
      expect(Math.min(...(await epochsOf(rig)))).toBeGreaterThan(Math.max(...epochs));
      expect(await rig.write('t', 1)).toEqual([40]);
    }));
});

const QUORUMS = [
  [3, 3, 2],
  [3, 2, 2],
  [4, 3, 2],
];
const SEEDS = Number(process.env.VARVE_RESTORE_SEEDS ?? 9);

test.each(range(1, SEEDS + 1))(
  'seed %i: a live backup, faults, and an interrupted restore lose nothing',
  (seed) =>
    withRig({ seed, bookies: 5, quorums: QUORUMS[seed % QUORUMS.length] }, async (rig) => {
      const below = (bound) => rig.sim.random.below(bound);
      const topics = ['a', 'b', 'c'];
      const traffic = () => rig.write(topics[below(3)], 1 + below(30));
      await traffic();
      const [backup] = await Promise.all([rig.backUp(), ...topics.map((topic) => rig.write(topic, 40))]);

      const bookie = () => rig.bookies[1 + below(4)];
      const faults = {
        crash: () => rig.crashBroker(),
        async absence() {
          const host = bookie();
          host.kill();
          await traffic();
          await host.start().ready();
        },
        unload: () => rig.pass(65_000),
        join: () => rig.addBookie(),
      };
      const rare = [
        () =>
          bookie()
            .wipe()
            .then(() => rig.repairIsDone()),
        () => decommissionBookie(rig.console, 'bookie-0', { progress() {} }),
      ];
      for (let round = 0; round < 6; round++) {
        await (round === 3 ? rare[below(2)] : Object.values(faults)[below(4)])();
        await traffic();
      }

      rig.metadata.wipe();
      rig.metadata.faults = { lostReplyRate: 0.1, staleReadRate: 0.1 };
      const interrupted = rig.operator('interrupted');
      void rig.restore(backup, {}, interrupted).catch(() => {});
      await rig.until(() => isRestoring(rig.records), 'the restore to begin');
      const stage = below(2) === 0 ? '/bookies/running' : '/ledgers';
      while ((await rig.records.children(stage)).length === 0);
      interrupted.runtime.kill();
      await rig.pass(500);
      if (await isRestoring(rig.records)) await rig.restore(backup);
      await rig.pass(1000);
      await rig.brokerHost.ready();

      expect(await listLosses(rig.records)).toEqual([]);
      await rig.repairIsDone();
      bookie().kill();
      for (const topic of topics) {
        const count = rig.receipts.get(topic).size;
        expect(await rig.read(topic)).toEqual(range(0, count));
        expect(await rig.write(topic, 1)).toEqual([count]);
      }
    }),
);
