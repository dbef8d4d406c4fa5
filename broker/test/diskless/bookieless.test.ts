import { describe, expect, test } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { GroupClient } from '../groups/group-rig.ts';
import { withRig } from '../recovery/rig.ts';
import {
  acknowledge,
  configure,
  consume,
  ownerOf,
  produce,
  publish,
  publishMany,
  refusedAs,
  textsOf,
} from '../serving/cluster-rig.ts';
import { DISKLESS, MINUTE_MS, orphansOf, readAt, recordsUnder, T, withDiskless } from './rig.ts';

const bookieless = (story, options) => withDiskless(story, { bookie: false, ...options });
const stateKeys = (rig) => [...rig.bucket.objects.keys()].filter((key) => key.includes('/state/')).sort();
const listsOf = async (rig) =>
  (await recordsUnder(rig, '/tenants/public/default/bundles')).filter(({ ledgers }) => ledgers);

/** Which kinds the state logs have among them. */
async function mediaOf(rig) {
  const lists = await listsOf(rig);
  return ['ledgers', 'chains'].filter((kind) => lists.some((list) => list[kind]?.length > 0));
}

async function ownerAmong(rig, topic = 't') {
  const host = await ownerOf(
    rig.brokers.find(({ process }) => process.alive),
    topic,
  );
  return rig.brokers.find((broker) => broker.host === host);
}

async function settle(consumer, ...offsets) {
  for (const offset of offsets) await acknowledge(consumer, offset);
  await consumer.subscription.flush();
}

/** What the subscription `s` has yet to acknowledge. */
async function backlogAt(rig, broker) {
  const consumer = await consume(broker, 't', 'shared');
  await rig.pass(2000);
  consumer.close('orderly');
  return textsOf(consumer).sort();
}

/** Publishes m0 to m4, and acknowledges m0 and m3. */
async function leaveHoles(rig, owner) {
  const consumer = await consume(owner, 't', 'shared');
  await publishMany(await produce(owner, 't'), 5);
  await rig.pass(1000);
  await settle(consumer, 0, 3);
  return consumer;
}

async function backlogAfterKill(rig) {
  (await ownerAmong(rig)).process.kill();
  await rig.pass(15_000);
  return backlogAt(rig, await ownerAmong(rig));
}

describe('with no bookies', () => {
  test('a subscription keeps its acknowledgements through two kills, and only listed objects are left', () =>
    bookieless(async (rig, [owner]) => {
      await leaveHoles(rig, owner);
      expect(await backlogAfterKill(rig)).toEqual(['m1', 'm2', 'm4']);
      await settle(await consume(await ownerAmong(rig), 't', 'shared'), 2);
      expect(await backlogAfterKill(rig)).toEqual(['m1', 'm4']);

      await rig.pass(15 * MINUTE_MS);
      const chains = (await listsOf(rig)).flatMap((list) => list.chains ?? []);
      const listed = chains.flatMap(({ folder, count }) =>
        Array.from({ length: count }, (_, number) => `${folder}/${number}`),
      );
      expect([chains.length, stateKeys(rig)]).toEqual([1, listed.sort()]);
      expect(await orphansOf(await ownerAmong(rig))).toEqual([]);
    }));

  test("a Kafka group's offsets survive the death of its coordinator", () =>
    bookieless(async (rig, brokers) => {
      const client = new GroupClient(brokers);
      for (const offset of [3, 7]) {
        await client.find();
        expect(await client.commit({ 't/0': offset })).toEqual(['none']);
        client.broker.process.kill();
        await rig.pass(15_000);
        await client.find();
        expect(await client.offsets()).toEqual({ 't/0': offset });
      }
    }));

  test.each([3000, MINUTE_MS])('a subscription goes on unaided after %i ms without the bucket', (outageMs) =>
    bookieless(async (rig, [owner]) => {
      const consumer = await leaveHoles(rig, owner);
      rig.bucket.isDown = true;
      let outcome = 'waiting';
      settle(consumer, 1).then(
        () => (outcome = 'durable'),
        () => (outcome = 'failed'),
      );
      await rig.pass(outageMs);
      const isBrief = outageMs < 20_000;
      expect([outcome, consumer.client.connected]).toEqual(isBrief ? ['waiting', true] : ['failed', false]);
      rig.bucket.isDown = false;
      await rig.pass(15_000);
      expect(await backlogAfterKill(rig)).toEqual(isBrief ? ['m2', 'm4'] : ['m1', 'm2', 'm4']);
    }),
  );

  test('a ledger topic refuses producers with the remedy, and is all that the doctor is told of', () =>
    bookieless(async (rig, brokers) => {
      await publish(await produce(brokers[0], 't'), 'fine');
      const quorums = async () =>
        (await Promise.all(brokers.map(({ examiner }) => examiner.checkup()))).flatMap(
          (each) => each.quorums,
        );
      expect([await quorums(), (await brokers[0].examiner.checkTopic(T)).quorums]).toEqual([[], undefined]);

      await brokers[0].createTopic(parseTopicName('plain'), 0);
      const owner = await ownerAmong(rig, 'plain');
      await expect(produce(owner, 'plain')).rejects.toEqual(
        refusedAs('STORAGE_UNAVAILABLE', /cluster has none; start some, or set storage.class=diskless/),
      );
      expect(await quorums()).toMatchObject([{ topic: 'persistent://public/default/plain' }]);
      await configure(owner, 'plain', DISKLESS);
      await rig.pass(1000);
      expect(await publish(await produce(owner, 'plain'), 'now')).toBe(0);
    }));

  test('a dead letter goes to a topic that is made diskless for it', () =>
    bookieless(async (rig, [owner]) => {
      await owner.admin.deadLetters.setPolicy(T, 's', 1, parseTopicName('letters'));
      const consumer = await consume(owner, 't', 'shared');
      await publish(await produce(owner, 't'), 'poison');
      await rig.pass(1000);
      consumer.subscription.redeliver(consumer, [0]);
      await rig.pass(10_000);
      expect(await readAt(rig, await ownerAmong(rig, 'letters'), 'letters')).toEqual(['0:poison']);
    }));
});

describe('state moves', () => {
  test('to ledgers when the first bookie joins, with no client asking', () =>
    bookieless(async (rig, [owner]) => {
      await leaveHoles(rig, owner);
      expect(await mediaOf(rig)).toEqual(['chains']);
      await rig.startBookie();
      await rig.pass(5000);
      expect([await mediaOf(rig), stateKeys(rig)]).toEqual([['ledgers'], []]);
      expect(await backlogAfterKill(rig)).toEqual(['m1', 'm2', 'm4']);
    }));

  test('to objects when the cluster becomes diskless, and then needs no bookie', () =>
    withDiskless(async (rig, [owner]) => {
      await leaveHoles(rig, owner);
      expect(await mediaOf(rig)).toEqual(['ledgers']);
      rig.brokers.push(await rig.startBroker('d', DISKLESS, { replaceSettings: true }));
      await rig.pass(5000);
      expect(await mediaOf(rig)).toEqual(['chains']);
      rig.bookie.kill();
      expect(await backlogAfterKill(rig)).toEqual(['m1', 'm2', 'm4']);
    }));

  test('nowhere while the bookies are merely down', () =>
    withDiskless(async (rig, brokers) => {
      await leaveHoles(rig, brokers[0]);
      rig.bookie.kill();
      rig.records = rig.join('watcher').records;
      await rig.pass(MINUTE_MS);
      const client = new GroupClient(brokers);
      await client.find();
      expect(await client.commit({ 't/0': 1 }).catch(() => 'failed')).not.toEqual(['none']);
      expect(stateKeys(rig)).toEqual([]);
    }));
});

describe('in recovery', () => {
  const alone = (story) => withRig({ bookies: 0, settings: DISKLESS }, story);
  const subscriber = (rig) => rig.until(() => consume(rig.broker, 't', 'shared'), 'a consumer');
  const offsetsLeft = async (rig) => {
    const { client } = await subscriber(rig);
    await rig.pass(2000);
    return client.inbox.map(({ offset }) => offset);
  };

  test('a restore finds the chain that has replaced that of the backup', () =>
    alone(async (rig) => {
      await settle(await subscriber(rig));
      await rig.write('t', 5);
      await rig.pass(2 * MINUTE_MS);
      const backup = await rig.backUp();
      const before = stateKeys(rig);
      await rig.crashBroker();
      await settle(await subscriber(rig), 0, 3);
      await rig.pass(1000);
      expect(stateKeys(rig).filter((key) => before.includes(key))).toEqual([]);

      const { lost } = await rig.wipeAndRestore(backup, { store: rig.storeFor(rig.console.runtime) });
      expect(lost.filter(({ kind }) => kind === 'subscriptions')).toEqual([]);
      expect(await offsetsLeft(rig)).toEqual([1, 2, 4]);
    }));

  test('a restore reports subscriptions whose chain is gone', () =>
    alone(async (rig) => {
      await settle(await subscriber(rig));
      const backup = await rig.backUp();
      for (const key of stateKeys(rig)) rig.bucket.objects.delete(key);
      const { lost } = await rig.wipeAndRestore(backup, { store: rig.storeFor(rig.console.runtime) });
      expect(lost).toContainEqual(expect.objectContaining({ kind: 'subscriptions' }));
      expect(await offsetsLeft(rig)).toEqual([]);
    }));

  test('a damaged object stops the bundle until it is skipped, with all that follows it', () =>
    alone(async (rig) => {
      const consumer = await subscriber(rig);
      await rig.write('t', 4);
      await settle(consumer, 0);
      const before = stateKeys(rig);
      await settle(consumer, 1);
      const [damaged] = stateKeys(rig).filter((key) => !before.includes(key));
      await settle(consumer, 2);
      const doomed = stateKeys(rig);
      expect((await rig.find('t')).subscriptions).toBeUndefined();
      const { content } = rig.bucket.objects.get(damaged);
      content[content.length - 1] ^= 1;
      await rig.crashBroker();
      await expect(consume(rig.broker, 't', 'shared')).rejects.toThrow(`${damaged} fails its checksum`);

      expect((await rig.find('t')).subscriptions).toEqual({ silent: [] });
      await rig.skip('t', { subscriptions: true });
      expect(await offsetsLeft(rig)).toEqual([1, 2, 3]);
      expect(stateKeys(rig).filter((key) => doomed.includes(key))).toEqual([]);
    }));
});
