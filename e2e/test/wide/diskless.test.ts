import { readdirSync } from 'node:fs';
import { connect, createAdmin } from '@varve/client';
import { ERRORS, encodeRecordBatch } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { eventually, HttpFaultProxy, lastingPort, S3Server, startZooKeeperEnsemble } from '@varve/testing';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { trySubscriptions, ZonedPeer } from '../../src/clients/zoned-peer.ts';
import { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { KafkaWireClient } from '../../src/kafka-wire-client.ts';
import { Standalone } from '../../src/standalone.ts';
import { showLogs } from '../support/cluster.ts';
import { runKcat } from '../support/kcat.ts';
import { varve } from '../support/varve.ts';

const ZONES = ['a', 'b', 'c'];
const KAFKA_KINDS = ['java', 'librdkafka', 'kafkajs'];
const DISKLESS = { 'storage.class': 'diskless' };
const SLOW_DOWN = { status: 503, body: '<Error><Code>SlowDown</Code><Message>Not now</Message></Error>' };
const SHORT_WAIT_MS = 500;
const LONG_WAIT_MS = 25_000;
/** A broker holds no fetch for longer. */
const LONGEST_WAIT_MS = 60_000;
const PATIENCE_MS = 90_000;

const [s3, zooKeeper] = await Promise.all([S3Server.start(), startZooKeeperEnsemble(1)]);
const bucket = await HttpFaultProxy.start(s3.port);
const proxyPort = await lastingPort();
const env = s3.environment(bucket.port);
const cluster = await LocalCluster.start({
  zooKeeper,
  brokers: 0,
  bookies: 0,
  zones: ZONES,
  broker: { env },
});
for (const zone of ZONES) {
  const proxy = zone === 'a' ? ['--proxy-port', String(proxyPort)] : [];
  await cluster.create('bookie');
  await cluster.create('broker', { args: ['--object-store', `s3://${s3.bucket}/diskless`, ...proxy] });
}
await Promise.all(cluster.nodes.map((node) => node.start()));
const { topics, namespaces, tenants } = createAdmin(cluster.httpUrl);
const running = [];

afterEach(({ task }) => {
  if (task.result?.state === 'fail') showLogs(cluster);
});

afterAll(async () => {
  await Promise.all(running.map((peer) => peer.process.kill()));
  await cluster.close();
  await bucket.close();
  await Promise.all([s3.stop(), zooKeeper[0].stop()]);
});

const until = (condition, what) => eventually(condition, what, PATIENCE_MS);
const zoneOf = ({ options }) => options.zone;
const classOf = async (topic) => (await topics.settings(topic))['storage.class'].value;

/** A broker that does not own the topic. */
async function guestOf(topic) {
  const owner = await cluster.ownerOf(topic);
  return cluster.brokers.findLast((broker) => broker !== owner);
}

async function metricOf({ httpUrl }, name, label) {
  const lines = (await (await fetch(`${httpUrl}/metrics`)).text()).split('\n');
  const line = lines.find((each) => each.startsWith(`${name}{`) && each.includes(label));
  return line && Number(line.split(' ').at(-1));
}

async function crossed(direction) {
  const counts = cluster.brokers.map((broker) =>
    metricOf(broker, 'varve_cross_zone_bytes_total', `"${direction}"`),
  );
  return (await Promise.all(counts)).reduce((sum, count) => sum + count);
}

/** The zones whose brokers have lately had messages of the topic `published` or `delivered`. */
async function zonesThat(flow, topic) {
  const name = `varve_topic_${flow}_messages_per_second`;
  const rates = await Promise.all(cluster.brokers.map((broker) => metricOf(broker, name, `/${topic}"`)));
  return ZONES.filter((_, index) => rates[index] > 0);
}

async function kafkaCall({ kafkaAddress }, ...request) {
  const client = await KafkaWireClient.connect(kafkaAddress);
  return client.call(...request).finally(() => client.close());
}

/** With no zone. Resolves to Kafka's error code. */
async function produceAt(broker, name, text) {
  const record = { offsetDelta: 0, timestamp: Date.now(), key: null, value: Buffer.from(text), headers: [] };
  const partitions = [{ index: 0, records: encodeRecordBatch([record]) }];
  const request = { acks: -1, timeoutMs: PATIENCE_MS, topics: [{ name, partitions }] };
  return (await kafkaCall(broker, 'produce', 11, request)).topics[0].partitions[0].errorCode;
}

/**
 * Starts a long fetch, and a shorter one that wants more than will come. Unless a record wakes it, the first loses.
 * `winner` resolves to the first one's records if it ends first.
 */
async function raceFetches({ kafkaAddress }, name, fetchOffset) {
  const clients = [await KafkaWireClient.connect(kafkaAddress), await KafkaWireClient.connect(kafkaAddress)];
  const topics = [{ name, partitions: [{ index: 0, fetchOffset, maxBytes: MiB }] }];
  const woken = clients[0].call('fetch', 12, { maxWaitMs: LONGEST_WAIT_MS, minBytes: 1, topics });
  const expired = clients[1].call('fetch', 12, { maxWaitMs: LONGEST_WAIT_MS - 5000, minBytes: MiB, topics });
  const winner = Promise.race([
    woken.then((response) => String(response.topics[0].partitions[0].records)),
    expired.then(() => 'the shorter fetch ran out first'),
  ]);
  return { winner: winner.finally(() => Promise.all(clients.map((client) => client.close()))) };
}

/** Clients of each kind on one topic, given the zones in turn. */
async function crowdOn(topic, kinds, waitMs, zones = ZONES) {
  const peers = await Promise.all(
    kinds.map((kind, index) =>
      ZonedPeer.start(kind, cluster, { topic, waitMs, zone: zones[index % zones.length] }),
    ),
  );
  running.push(...peers);
  const each = async (condition, what) => {
    await until(
      () => peers.every(condition) || peers.some(({ failures }) => failures.length > 0),
      what,
    ).catch((error) => {
      for (const { kind, process } of peers) console.error(`${kind} wrote:\n${process.output.slice(-1500)}`);
      throw error;
    });
    expect(peers.flatMap(({ failures }) => failures)).toEqual([]);
  };
  const writtenBy = ({ kind }, read) =>
    read.map((line) => line.split(' ')[1]).filter((value) => value.startsWith(`${kind}-`));
  const say = async (text, broker) => {
    const count = ({ read }) => read.filter((line) => line.endsWith(` ${text}`)).length;
    const before = count(peers[0]);
    expect(await produceAt(broker ?? (await cluster.ownerOf(topic)), topic, text)).toBe(0);
    await each((peer) => count(peer) > before, `all to read ${text}`);
  };
  return {
    peers,
    each,
    say,
    /** Until each has had some more of its own records stored. */
    async progress(count = 4) {
      const stored = (peer) => writtenBy(peer, peer.read).length;
      const before = peers.map(stored);
      await each((peer, index) => stored(peer) >= before[index] + count, 'all to write more');
    },
    /** All have read the same dense sequence, which has just what each wrote, in its order. */
    async stopAndCheck() {
      const rounds = peers[0].sent.length;
      await say('stop');
      await each(({ sent }) => sent.length > rounds, 'all to be answered');
      await say('end');
      const [{ read }] = peers;
      expect(read.map((line) => Number.parseInt(line, 10))).toEqual(read.map((_, offset) => offset));
      for (const peer of peers) {
        expect(peer.read, peer.kind).toEqual(read);
        const written = Array.from({ length: peer.sent.at(-1) }, (_, index) => `${peer.kind}-${index}`);
        expect(writtenBy(peer, read)).toEqual(written);
      }
    },
    leave: () => Promise.all(peers.map((peer) => peer.process.kill())),
  };
}

await topics.create('moving', { settings: { ...DISKLESS, deduplication: true } });
const firstOwner = await cluster.ownerOf('moving');
const elsewhere = ZONES.filter((zone) => zone !== zoneOf(firstOwner));
/** They stay for the changes of class and the outage. */
const residents = await crowdOn('moving', [...KAFKA_KINDS, 'pulsar'], SHORT_WAIT_MS, elsewhere);

describe.concurrent('while all is well', () => {
  test('an idle fetch returns empty after its wait', async () => {
    const peers = residents.peers.filter(({ kind }) => kind !== 'pulsar');
    const allFetch = (count, before) =>
      residents.each(
        ({ kind, fetches }, index) => kind === 'pulsar' || fetches >= before[index] + count,
        'fetches',
      );
    await allFetch(1, [0, 0, 0]);
    const [before, beganAtMs] = [peers.map(({ fetches }) => fetches), performance.now()];
    await allFetch(4, before);
    // One that failed, or did not wait, would be made again far sooner. kafkajs counts a wait for each broker.
    const mostFetches = ZONES.length * (2 + (performance.now() - beganAtMs) / SHORT_WAIT_MS);
    for (const [index, { kind, fetches, read }] of peers.entries()) {
      expect(read).toEqual([]);
      expect(fetches - before[index], kind).toBeLessThan(mostFetches);
    }
    await residents.say('hello', firstOwner);
    expect(await zonesThat('delivered', 'moving')).toEqual(elsewhere);
  });

  test('Kafka clients in three zones are woken from long fetches, write one partition at once, and nothing crosses', async () => {
    await topics.create('shared', { settings: DISKLESS });
    const crowd = await crowdOn('shared', KAFKA_KINDS, LONG_WAIT_MS);
    await crowd.say('hello');
    for (const broker of cluster.brokers.slice(0, 2)) {
      const fetchOffset = crowd.peers[0].read.length;
      const races = await Promise.all(
        cluster.brokers.map((each) => raceFetches(each, 'shared', fetchOffset)),
      );
      await crowd.say('wake', broker);
      for (const { winner } of races) expect(await winner).toContain('wake');
    }

    await crowd.say('go');
    await crowd.progress(8);
    expect(await zonesThat('published', 'shared')).toEqual(ZONES);
    await crowd.stopAndCheck();
    await crowd.leave();
    expect([await crossed('in'), await crossed('out')]).toEqual([0, 0]);
  });

  test.for(['java', 'python'])(
    "Pulsar's %s client writes in its zone, and has all four types of subscription at the owner",
    async (language) => {
      await topics.create(language, { settings: DISKLESS });
      const [owner, guest] = [await cluster.ownerOf(language), await guestOf(language)];
      const client = await trySubscriptions(language, owner.pulsarUrl, language, zoneOf(guest));
      running.push({ process: client });
      await until(() => !client.running, 'the client to finish');
      expect(client.output.match(/^(left|failed) .*/gm)?.sort(), client.output).toEqual(
        ['Exclusive', 'Failover', 'KeyShared', 'Shared'].map((type) => `left ${type} 1 3 5 7 9`),
      );
      expect(await zonesThat('published', language)).toEqual([zoneOf(guest)]);
    },
  );

  test('the command uses its zone, directly and through the proxy', async () => {
    for (const [topic, ...route] of [
      ['direct'],
      ['proxied', '--pulsar-url', `pulsar://127.0.0.1:${proxyPort}`],
    ]) {
      await topics.create(topic, { settings: DISKLESS });
      const zone = zoneOf(await guestOf(topic));
      expect(await produceAt(await cluster.ownerOf(topic), topic, 'one')).toBe(0);
      const flags = ['--url', cluster.httpUrl, '--zone', zone, ...route];
      const consuming = varve('consume', topic, '--from-beginning', '--count', '2', ...flags);
      await until(async () => (await zonesThat('delivered', topic)).includes(zone), `a delivery in ${zone}`);
      await produceAt(await cluster.ownerOf(topic), topic, 'two');
      expect((await consuming).stdout).toBe('one\ntwo\n');
    }
  });

  test("neither protocol's switch for tiering changes the class", async () => {
    await topics.create('fixed', { settings: DISKLESS });
    const [broker] = cluster.brokers;
    const resource = { resourceType: 2, resourceName: 'fixed' };
    const remote = { name: 'remote.storage.enable' };
    for (const [api, config, errorCode] of [
      ['incrementalAlterConfigs', { ...remote, operation: 0, value: 'true' }, 0],
      ['incrementalAlterConfigs', { ...remote, operation: 0, value: 'false' }, ERRORS.invalidConfig],
      ['incrementalAlterConfigs', { ...remote, operation: 1, value: null }, 0],
      ['alterConfigs', { name: 'retention.ms', value: '100000' }, 0],
    ]) {
      const { results } = await kafkaCall(broker, api, 1, {
        resources: [{ ...resource, configs: [config] }],
      });
      expect([results[0].errorCode, await classOf('fixed')]).toEqual([errorCode, 'diskless']);
    }
    const resources = [{ ...resource, configurationKeys: [remote.name] }];
    expect((await kafkaCall(broker, 'describeConfigs', 4, { resources })).results[0].configs[0].value).toBe(
      'true',
    );

    const path = '/admin/v2/persistent/public/default/fixed/offloadPolicies';
    const policy = (bytes) => ({ managedLedgerOffloadThresholdInBytes: bytes });
    expect(await (await cluster.call('GET', path)).json()).toMatchObject(policy(0));
    for (const [method, body] of [['POST', policy(1000)], ['POST', policy(-1)], ['DELETE']]) {
      await cluster.call(method, path, JSON.stringify(body));
      expect(await classOf('fixed')).toBe('diskless');
    }
    await tenants.create('cheap', { settings: DISKLESS });
    await cluster.call('PUT', '/admin/v2/namespaces/cheap/new', JSON.stringify({ offload_threshold: 0 }));
    expect((await namespaces.settings('cheap/new'))['storage.class'].value).toBe('diskless');
  });

  test('standalone keeps a diskless topic in its folder, through a crash', async ({ onTestFinished }) => {
    const server = await Standalone.start();
    onTestFinished(() => server.kill());
    await createAdmin(server.httpUrl).topics.create('alone', { settings: DISKLESS });
    expect(await produceAt(server, 'alone', 'one')).toBe(0);
    const files = readdirSync(server.dataDirectory, { recursive: true });
    expect(files.filter((path) => path.endsWith('.shared'))).not.toEqual([]);
    await server.kill();
    await server.restart();
    expect(await produceAt(server, 'alone', 'two')).toBe(0);
    expect(await runKcat(server.kafkaAddress, '-Ceq', '-t', 'alone')).toBe('one\ntwo\n');
  });

  test('a broker with no object store refuses the class, with the remedy', async ({ onTestFinished }) => {
    const bare = await LocalCluster.start({ zooKeeper, brokers: 1, bookies: 0 });
    onTestFinished(() => bare.close());
    const creation = createAdmin(bare.httpUrl).topics.create('t', { settings: DISKLESS });
    await expect(creation).rejects.toThrow('--object-store');
  });
});

test('a consumer with only a rack is referred to its zone, and a misplaced client is counted', async () => {
  const zone = zoneOf(await guestOf('shared'));
  const consume = async (...settings) => {
    const flags = settings.flatMap((setting) => ['-X', setting]);
    expect(await runKcat(cluster.kafkaServers, '-Ceq', '-t', 'shared', ...flags)).toMatch(
      /^hello\n.*\nend\n$/s,
    );
  };
  await consume(`client.rack=${zone}`);
  expect(await crossed('out')).toBe(0);
  await consume('client.id=zone=nowhere');
  expect(await crossed('out')).toBeGreaterThan(0);

  expect(await crossed('in')).toBe(0);
  await runKcat(
    cluster.kafkaServers,
    '-P',
    '-t',
    'shared',
    '-X',
    'client.id=zone=nowhere',
    import.meta.filename,
  );
  expect(await crossed('in')).toBeGreaterThan(0);
});

test('the class changes in every direction under connected clients, and nothing is lost or repeated', async () => {
  await topics.set('moving', { 'storage.class': 'ledger' });
  await residents.say('go');
  await residents.progress();
  for (const next of ['diskless', 'tiered', 'diskless']) {
    // The epoch rises too, so that clients check their positions with whichever broker leads them next.
    if (next === 'tiered') await cluster.unload('moving', await guestOf('moving'));
    const crossedBefore = await crossed('in');
    await topics.set('moving', { 'storage.class': next });
    await residents.progress();
    if (next === 'tiered')
      await until(async () => (await crossed('in')) > crossedBefore, 'a write at the owner');
    else await until(staysInZones, 'producers to return to their zones');
  }
  await residents.stopAndCheck();

  async function staysInZones() {
    const before = await crossed('in');
    await residents.progress(2);
    return (await crossed('in')) === before;
  }
});

test('with the bucket down producers get an error that they retry, and they resume unaided', async () => {
  await residents.say('go');
  await residents.progress(1);
  bucket.answer = SLOW_DOWN;
  try {
    for (const code of await Promise.all(
      cluster.brokers.map((broker) => produceAt(broker, 'shared', 'lost')),
    ))
      expect([ERRORS.kafkaStorageError, ERRORS.requestTimedOut]).toContain(code);
  } finally {
    bucket.answer = undefined;
  }
  await residents.progress();
  await residents.stopAndCheck();
  await residents.leave();
});

test("our client leaves its zone only for what needs the owner, or when the class or the zone's broker goes", async () => {
  await topics.create('ours', { settings: { ...DISKLESS, deduplication: true } });
  const [owner, guest] = [await cluster.ownerOf('ours'), await guestOf('ours')];
  await using client = await connect(owner.pulsarUrl, { zone: zoneOf(guest), onWarning: () => {} });
  const [producer, reader] = [await client.producer('ours'), await client.reader('ours')];
  const pass = async (value, writer = producer) => {
    await writer.send(value);
    expect(String((await reader.receive()).value)).toBe(value);
  };
  await pass('nearby');
  for (const flow of ['published', 'delivered'])
    expect(await zonesThat(flow, 'ours')).toEqual([zoneOf(guest)]);
  const consumer = await client.consumer('ours', { subscription: 's' });

  await topics.set('ours', { 'storage.class': 'ledger' });
  await pass('on bookies');
  await topics.set('ours', DISKLESS);
  await producer.close();
  const exclusive = await client.producer('ours', { access: 'exclusive' });
  await pass('exclusive', exclusive);
  await exclusive.close();

  const last = await client.producer('ours');
  await guest.kill();
  await pass('without the zone', last);
  for (const value of ['on bookies', 'exclusive', 'without the zone'])
    expect(String((await consumer.receive()).value)).toBe(value);
  expect([...cluster.crashes, ...cluster.alarms]).toEqual([]);
});
