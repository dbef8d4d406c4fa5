import { BookieDirectory, LedgerClient, serveBookie } from '@varve/bookie';
import { Bookie } from '@varve/bookie/node';
import { clusterIdOf, Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import { decodeBatch, encodeBatch, encodeMessage, readMessage } from '@varve/protocol/pulsar';
import { deferred, KiB, RetryingStore, sleep } from '@varve/runtime';
import { Simulation, simulatedRpc } from '@varve/runtime/simulated';
import { expect } from 'vitest';
import { parseTopicName } from '../../src/catalog/names.ts';
import { Broker } from '../../src/index.ts';
import { EARLIEST } from '../../src/subscriptions/position.ts';

const BUNDLES = '/tenants/public/default/bundles';
const ONE_COPY = { 'ledger.ensemble': 1, 'ledger.write.quorum': 1, 'ledger.ack.quorum': 1 };

/** A simulated metadata service and bookie, and brokers to taste. */
class ClusterRig {
  /** By broker id. */
  hosts = new Map();
  /** Brokers that are started once this is set have it for their object store, with this tuning for diskless topics. */
  bucket;
  tuning;

  constructor(sim) {
    this.sim = sim;
    this.metadata = new SimulatedMetadata(sim);
  }

  join(host) {
    const runtime = this.sim.machine(host).start();
    return { runtime, records: new Records(runtime, this.metadata.connect(runtime)) };
  }

  async startBookie(more = {}) {
    const { runtime, records } = this.join('bookie');
    const options = { dataDirectory: '/data', whenWiped: 'refuse', tuning: { journalFileBytes: 256 * KiB } };
    const bookie = await Bookie.open(runtime, records, { ...options, ...more });
    const identity = { clusterId: await clusterIdOf(records, runtime.random), bookieName: bookie.id.name };
    const { address } = await serveBookie(runtime, { host: 'bookie', port: 3181 }, identity, bookie);
    await bookie.announce({ address });
    this.records = records;
    this.bookie = runtime;
  }

  async startBroker(host, settings = {}, { readOnly, replaceSettings, ...listed } = {}) {
    const { runtime, records } = this.join(host);
    const ledgers = new LedgerClient(runtime, records, await BookieDirectory.open(runtime, records));
    const rpc = simulatedRpc(runtime);
    const options = {
      clusterName: 'test',
      settings: { ...ONE_COPY, ...settings },
      replaceSettings,
      rpc,
      readOnly,
      objects: this.bucket && {
        store: new RetryingStore(runtime, this.bucket.storeFor(runtime)),
        diskless: this.tuning,
      },
    };
    const broker = new Broker(runtime, records, ledgers, options);
    this.hosts.set(broker.id, host);
    const { address: controlAddress } = await rpc.serve({ host, port: 6660 }, broker.control);
    const urls = { pulsarUrl: `pulsar://${host}:6650`, httpUrl: `http://${host}` };
    await broker.start({ ...urls, kafkaAddress: { host, port: 9092 }, controlAddress, ...listed });
    return Object.assign(broker, { process: runtime, host, store: records.store });
  }

  /** Ends a broker as a crash would, and starts another. */
  async replace(broker, settings = {}) {
    broker.process.kill();
    return this.startBroker(`${broker.host}-next`, settings);
  }

  pass(ms) {
    return sleep(this.sim.clock, ms);
  }

  /** By host: how many bundles the metadata store gives it. */
  async bundleCounts() {
    await this.records.sync();
    const { store } = this.records;
    const counts = {};
    for (const number of await store.children(BUNDLES)) {
      const host = this.hosts.get(JSON.parse((await store.get(`${BUNDLES}/${number}`)).value).data.owner);
      counts[host] = (counts[host] ?? 0) + 1;
    }
    return counts;
  }

  /** The states of the ledgers that hold partitions. */
  async segmentStates() {
    await this.records.sync();
    const { store } = this.records;
    const ids = await store.children('/ledgers/0/0');
    const nodes = await Promise.all(ids.map((id) => store.get(`/ledgers/0/0/${id}`)));
    const ledgers = nodes.map((node) => JSON.parse(node.value).data);
    return ledgers.filter(({ label }) => label.startsWith('partition')).map(({ state }) => state);
  }
}

export function withCluster(story, { seed = 1, bookie } = {}) {
  const sim = new Simulation(seed);
  return sim.run(async () => {
    const rig = new ClusterRig(sim);
    if (bookie !== false) await rig.startBookie(bookie);
    await story(rig);
  });
}

/** Stands in for a front end, and keeps what it is given. */
export class FakeClient {
  address = 'client:1';
  software = 'fake';
  writable = true;
  connected = true;
  inbox = [];

  deliver({ entry, apart, redeliveries, isWanted = () => true }) {
    const message = readMessage(entry.payload);
    const count = message.metadata.numMessagesInBatch;
    const records = count === undefined ? [message] : decodeBatch(message.payload, count);
    for (const [index, { metadata, payload }] of records.entries()) {
      if (!isWanted(index)) continue;
      const received = {
        offset: entry.firstOffset + index,
        key: metadata.partitionKey?.toString(),
        text: payload.toString(),
        redeliveries,
      };
      // Out of sight of the tests that compare whole inboxes.
      Object.defineProperties(received, { apart: { value: apart }, metadata: { value: metadata } });
      this.inbox.push(received);
      this.onMessage?.(received);
    }
  }

  activeChanged(active) {
    this.active = active;
  }

  reachedEnd() {
    this.ended = true;
  }

  holdBack() {
    const held = deferred();
    this.held = held.promise;
    return held.resolve;
  }

  disconnected() {
    this.connected = false;
  }

  async redirect({ pulsarUrl }) {
    this.sentTo = pulsarUrl;
  }

  async probe() {}
}

export async function ownerOf(broker, topic) {
  return new URL((await broker.lookup(parseTopicName(topic))).pulsarUrl).hostname;
}

export const textsOf = (consumer) => consumer.client.inbox.map(({ text }) => text);

/** A connection that has signed in. `expelled` is set to the reason if it is told to close. */
export async function visitOf(broker, token) {
  const expel = (reason) => Object.assign(visit, { expelled: reason.message });
  const visit = broker.receive({ address: 'client:1', challenge() {}, expel });
  await visit.signIn(token);
  return visit;
}

export async function produce(broker, topic, options = {}) {
  return broker.produce(parseTopicName(topic), {
    client: new FakeClient(),
    visit: options.visit ?? (await visitOf(broker)),
    ...options,
  });
}

/** Resolves to the entry's offset, or to `duplicate`. */
export function publishEntry(producer, fields, body) {
  const payload = encodeMessage(
    { producerName: producer.name, sequenceId: 0, publishTime: 0, ...fields },
    body,
  );
  const entry = {
    kind: fields.chunkId === undefined ? 'records' : 'chunk',
    format: 'pulsar',
    recordCount: fields.numMessagesInBatch ?? 1,
    timestamp: 0,
    deliverAt: fields.deliverAtTime,
    payload,
  };
  return new Promise((appended, failed) =>
    producer.publish(entry, { appended, failed, duplicate: () => appended('duplicate') }),
  );
}

export function publish(producer, text, partitionKey) {
  return publishEntry(producer, { partitionKey }, Buffer.from(text));
}

export function publishMany(producer, count, text = (number) => `m${number}`) {
  return Promise.all(Array.from({ length: count }, (_, number) => publish(producer, text(number))));
}

/** @param records pairs of a key and a text */
export function publishBatch(producer, records, fields = {}) {
  const batch = encodeBatch(
    records.map(([key, text]) => ({ metadata: { partitionKey: key }, payload: Buffer.from(text) })),
  );
  return publishEntry(producer, { numMessagesInBatch: records.length, ...fields }, batch);
}

export function publishChunk(producer, uuid, chunkId, numChunksFromMsg, fields = {}) {
  return publishEntry(
    producer,
    { uuid, chunkId, numChunksFromMsg, ...fields },
    Buffer.from(`${uuid}${chunkId}`),
  );
}

export async function subscribe(broker, topic, type, options = {}) {
  const defaults = {
    subscription: 's',
    name: '',
    priority: 0,
    durable: true,
    createTopic: true,
    start: () => EARLIEST,
  };
  return broker.subscribe(parseTopicName(topic), {
    ...defaults,
    type,
    client: new FakeClient(),
    visit: options.visit ?? (await visitOf(broker)),
    ...options,
  });
}

/** A consumer that has all the permits it could want. */
export async function consume(broker, topic, type, options = {}) {
  const consumer = await subscribe(broker, topic, type, options);
  consumer.client.onMessage = options.onMessage && ((message) => options.onMessage(message, consumer));
  consumer.grant(1_000_000);
  return consumer;
}

export function acknowledge(consumer, offset, apart = false) {
  return consumer.subscription.acknowledge([{ offset, isWanted: undefined, apart }], false);
}

export function configure(broker, topic, changes) {
  return broker.admin.settings.change({ level: 'topic', name: parseTopicName(topic) }, changes);
}

export async function statsOf(broker, topic) {
  const [stats] = await broker.admin.topics.stats(parseTopicName(topic));
  return stats;
}

/** Sends the letters of `s` on `t` back, and resolves to how many. */
export async function redrive({ admin }) {
  const topic = parseTopicName('t');
  let step = await admin.redrives.step(topic, 's');
  let { sent } = step;
  while (!step.done) {
    step = await admin.redrives.step(topic, 's', step.until);
    sent += step.sent;
  }
  return sent;
}

export const refusedAs = (code, message = /./) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });
