import {
  APIS,
  decodeResponse,
  ERRORS,
  encodeRecordBatch,
  encodeRequest,
  loadedBatchCodec,
  readBatchHeader,
  recordsOf,
  splitBatches,
} from '@varve/protocol/kafka';
import { deferred, FrameReader, MiB } from '@varve/runtime';
import { MemoryBudget, serveKafka } from '../../src/index.ts';

const ERROR_NAMES = new Map(Object.entries(ERRORS).map(([name, code]) => [code, name]));

export const errorOf = ({ errorCode }) => ERROR_NAMES.get(errorCode);

export async function startKafkaBroker(rig, host, settings, { bufferShare, ...options } = {}) {
  const broker = await rig.startBroker(host, settings, options);
  const budget = new MemoryBudget(broker.process.clock, bufferShare);
  await serveKafka(broker.process, { host, port: 9092 }, broker, { maxMessageBytes: MiB, budget });
  return broker;
}

/** @param texts the values, or pairs of a value and its timestamp */
export function batchOf(texts, producer, key) {
  const records = texts.map((each, offsetDelta) => {
    const [text, timestamp = 1000] = [each].flat();
    return {
      offsetDelta,
      timestamp,
      key: key ? Buffer.from(key) : null,
      value: Buffer.from(text),
      headers: [],
    };
  });
  return encodeRecordBatch(records, { producer });
}

/** As `OFFSET:VALUE`. */
export function textsIn({ records }) {
  return splitBatches(records).flatMap((batch) => {
    const { baseOffset, compression } = readBatchHeader(batch);
    const all = [...recordsOf(batch, loadedBatchCodec(compression), MiB)];
    return all.map(({ offsetDelta, value }) => `${baseOffset + offsetDelta}:${value}`);
  });
}

/** One connection over the simulated network. It speaks the newest version of everything. */
export class KafkaClient {
  isClosed = false;
  frames = new FrameReader(64 * MiB);
  awaited = [];
  lastId = 0;

  static async connect(rig, { host, port = 9092 }, clientId = 'test') {
    rig.clientProcess ??= rig.sim.machine('client').start();
    const client = new KafkaClient();
    client.clientId = clientId;
    client.connection = await rig.clientProcess.network.connect({ host, port }, 1000);
    client.connection.start({
      data: (chunk) => client.receive(chunk),
      drained() {},
      closed() {
        client.isClosed = true;
        for (const response of client.awaited) response.reject(new Error('the connection closed'));
      },
    });
    return client;
  }

  send(api, body, version = APIS[api].maxVersion) {
    const call = { api, version, correlationId: ++this.lastId };
    for (const piece of encodeRequest(call, this.clientId, body)) this.connection.write(piece);
    return call;
  }

  async call(api, body, version) {
    if (this.isClosed) throw new Error('the connection closed');
    const call = this.send(api, body, version);
    const response = deferred();
    this.awaited.push(response);
    return decodeResponse(call, await response.promise);
  }

  async topic(name) {
    return (await this.call('metadata', { topics: [{ name }] })).topics[0];
  }

  async create(name, numPartitions = 1, settings = {}) {
    const configs = Object.entries(settings).map(([key, value]) => ({ name: key, value }));
    const topics = [{ name, numPartitions, replicationFactor: -1, configs }];
    return (await this.call('createTopics', { topics })).topics[0];
  }

  /** Resolves to the batch's offset, or to the name of the error. */
  async produce(name, records, index = 0) {
    const topics = [{ name, partitions: [{ index, records }] }];
    const [outcome] = (await this.call('produce', { acks: -1, timeoutMs: 1000, topics })).topics[0]
      .partitions;
    this.lastMessage = outcome.errorMessage;
    return outcome.errorCode === 0 ? outcome.baseOffset : errorOf(outcome);
  }

  /** @param offsets one for each partition, from the first */
  async fetchAll(name, offsets, { partition, ...fields } = {}) {
    const partitions = offsets.map((fetchOffset, index) => ({
      index,
      fetchOffset,
      maxBytes: MiB,
      ...partition,
    }));
    const request = { maxWaitMs: 0, minBytes: 1, topics: [{ name, partitions }], ...fields };
    return (await this.call('fetch', request)).topics[0].partitions;
  }

  async fetch(name, offset, fields) {
    return (await this.fetchAll(name, [offset], fields))[0];
  }

  async offsetAt(name, timestamp) {
    const topics = [{ name, partitions: [{ index: 0, timestamp }] }];
    return (await this.call('listOffsets', { topics })).topics[0].partitions[0];
  }

  receive(chunk) {
    this.frames.push(chunk);
    for (let frame = this.frames.next(); frame; frame = this.frames.next())
      this.awaited.shift().resolve(frame);
  }
}

/** A broker with the topic `t`, and a connection to it. */
export async function withTopic(rig, partitions = 1, settings = {}) {
  const broker = await startKafkaBroker(rig, 'a');
  const client = await KafkaClient.connect(rig, broker);
  await client.create('t', partitions, settings);
  return { broker, client };
}
