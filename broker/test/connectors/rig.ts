import { BookieDirectory, LedgerClient } from '@varve/bookie';
import { RetryingStore, sleep } from '@varve/runtime';
import { SimulatedBucket, simulatedRpc } from '@varve/runtime/simulated';
import { parseTopicName } from '../../src/catalog/names.ts';
import { Broker } from '../../src/index.ts';
import { consume, ownerOf, withCluster } from '../serving/cluster-rig.ts';

const ONE_COPY = { 'ledger.ensemble': 1, 'ledger.write.quorum': 1, 'ledger.ack.quorum': 1 };
const PATIENCE_MS = 300_000;

export const SOURCE = {
  kind: 'redis-stream-source',
  topic: 't',
  url: 'redis://far',
  stream: 's',
  keyField: 'one',
  start: 'earliest',
};
export const SINK = { kind: 'redis-key-sink', topic: 't', url: 'redis://far', prefix: '' };

/** Stands in for both a stream and a cache. */
class FarSide {
  /** Each entry's fields. */
  stream = [];
  /** The most entries that one read gives. */
  readSize = 100;
  /** The values that sinks have written, in order. */
  written = [];
  /** By lane. */
  marks = new Map();
  /** Their signals. */
  links = [];

  add(numbers) {
    for (const number of numbers)
      this.stream.push({ one: `a${number % 7}`, other: `b${number % 11}`, value: String(number) });
  }

  seenFrom({ clock }) {
    return {
      openSource: async (definition, bookmark, signal) =>
        this.openSource(clock, definition, bookmark, signal),
      openSink: async (_, lane, signal) => this.openSink(clock, lane, signal),
    };
  }

  openSource(clock, { keyField }, bookmark, signal) {
    this.links.push(signal);
    const arrivalAt = (at) => ({
      key: Buffer.from(this.stream[at][keyField]),
      value: Buffer.from(this.stream[at].value),
      properties: [],
      sequence: BigInt(at),
      origin: String(at),
    });
    const link = {
      bookmark: bookmark ?? '0',
      read: async () => {
        const first = Number(link.bookmark);
        await sleep(clock, first < this.stream.length ? 5 : 1000);
        const end = Math.min(first + this.readSize, this.stream.length);
        link.bookmark = String(end);
        return range(first, end).map(arrivalAt);
      },
    };
    return link;
  }

  openSink(clock, lane, signal) {
    this.links.push(signal);
    return {
      appliedOffset: this.marks.get(lane) ?? 0,
      write: async (departures, endOffset) => {
        await sleep(clock, 5);
        this.written.push(...departures.map(({ value }) => String(value)));
        this.marks.set(lane, endOffset);
        return [];
      },
    };
  }
}

/** Brokers that run connectors. */
class Rig {
  far = new FarSide();
  brokers = [];

  constructor(cluster) {
    this.cluster = cluster;
    this.bucket = new SimulatedBucket(cluster.sim);
  }

  get admin() {
    return this.brokers[0].admin;
  }

  async startBroker() {
    const host = `broker-${this.cluster.hosts.size}`;
    const { runtime, records } = this.cluster.join(host);
    const ledgers = new LedgerClient(runtime, records, await BookieDirectory.open(runtime, records));
    const rpc = simulatedRpc(runtime);
    const broker = new Broker(runtime, records, ledgers, {
      clusterName: 'test',
      settings: ONE_COPY,
      rpc,
      objects: { store: new RetryingStore(runtime, this.bucket.storeFor(runtime)) },
      farSides: async () => this.far.seenFrom(runtime),
    });
    this.cluster.hosts.set(broker.id, host);
    const { address: controlAddress } = await rpc.serve({ host, port: 6660 }, broker.control);
    await broker.start({ pulsarUrl: `pulsar://${host}:6650`, httpUrl: `http://${host}`, controlAddress });
    this.brokers.push(Object.assign(broker, { process: runtime, host }));
  }

  kill(broker) {
    broker.process.kill();
    this.brokers = this.brokers.filter((each) => each !== broker);
  }

  createTopic(partitions, settings) {
    return this.admin.topics.create(parseTopicName('t'), partitions, settings);
  }

  async ownerOf(partition) {
    const host = await ownerOf(this.brokers[0], partition);
    return this.brokers.find((broker) => broker.host === host);
  }

  pass(ms) {
    return this.cluster.pass(ms);
  }

  async until(holds) {
    for (let waitedMs = 0; !(await holds()); waitedMs += 250) {
      if (waitedMs > PATIENCE_MS) throw new Error(`it never held: ${holds}`);
      await this.pass(250);
    }
  }

  /** The numbers that the partitions of `t` have, one partition after another. */
  async numbersIn(partitionCount) {
    const numbers = [];
    for (const index of range(0, partitionCount)) {
      const partition = `t-partition-${index}`;
      const options = { durable: false, subscription: 'reader' };
      const reader = await consume(await this.ownerOf(partition), partition, 'exclusive', options);
      await this.pass(2000);
      reader.close('orderly');
      numbers.push(...reader.client.inbox.map(({ text }) => Number(text)));
    }
    return numbers;
  }
}

export function withBrokers(count, story, seed = 1) {
  const play = async (cluster) => {
    const rig = new Rig(cluster);
    while (rig.brokers.length < count) await rig.startBroker();
    await story(rig);
  };
  return withCluster(play, { seed });
}

export const range = (first, end) => Array.from({ length: end - first }, (_, index) => first + index);
export const sorted = (numbers) => numbers.toSorted((one, other) => one - other);
