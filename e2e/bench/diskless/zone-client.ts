import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ERRORS,
  encodeRecordBatch,
  readBatchHeader,
  splitBatches,
  verifyBatchChecksum,
} from '@varve/protocol/kafka';
import { KiB, MiB } from '@varve/runtime';
import { eventually } from '@varve/testing';
import { KafkaWireClient } from '../../src/kafka-wire-client.ts';
import { FETCH, FETCH_VERSION, PRODUCE_VERSION } from '../kafka-load.ts';

const RETRY_MS = 100;
const RETRIABLE: readonly number[] = [
  ERRORS.notLeaderOrFollower,
  ERRORS.kafkaStorageError,
  ERRORS.requestTimedOut,
];
const VALUE = randomBytes(KiB);

export interface Topic {
  readonly name: string;
  readonly partitions: number;
}

export interface Pace {
  readonly seconds: number;
  readonly requestsPerSecond: number;
  /** Each request has a batch for so many partitions, taken in turn. */
  readonly partitionsPerRequest: number;
  readonly batchRecords: number;
}

/** A bare Kafka connection that says its zone, to the broker that it is then steered to. Each zone has one. */
export class ZoneClient {
  private nextPartition = 0;

  private constructor(
    private readonly wire: KafkaWireClient,
    private readonly topic: Topic,
  ) {}

  static async connect(bootstrap: string, zone: string, topic: Topic): Promise<ZoneClient> {
    const clientId = `bench,zone=${zone}`;
    const first = await KafkaWireClient.connect(bootstrap, { clientId });
    const { brokers, topics } = await first.call('metadata', 12, { topics: [{ name: topic.name }] });
    await first.close();
    const leaderIds = new Set(topics[0]?.partitions.map(({ leaderId }) => leaderId));
    const leader = brokers.find(({ nodeId }) => leaderIds.has(nodeId));
    if (!leader || leaderIds.size > 1) throw new Error(`zone ${zone} was sent to ${[...leaderIds].join()}`);
    return new ZoneClient(
      await KafkaWireClient.connect(`${leader.host}:${leader.port}`, { clientId }),
      topic,
    );
  }

  /** Writes a record to each partition, which opens them all. */
  async open(): Promise<void> {
    const write = (): Promise<boolean> =>
      this.produce(batchOf(1), this.topic.partitions).then(
        () => true,
        () => false,
      );
    await eventually(write, `${this.topic.name} to take records`, 120_000);
  }

  /** Resolves to each request's time from when it was due. */
  async produceSteadily({
    seconds,
    requestsPerSecond,
    partitionsPerRequest,
    batchRecords,
  }: Pace): Promise<number[]> {
    const startMs = performance.now();
    const latencies: Promise<number>[] = [];
    for (let request = 0; request < seconds * requestsPerSecond; request++) {
      const dueMs = startMs + (1000 * request) / requestsPerSecond;
      if (dueMs > performance.now()) await sleep(dueMs - performance.now());
      const latency = this.produce(batchOf(batchRecords), partitionsPerRequest).then(
        () => performance.now() - dueMs,
      );
      // Its failure is met at the end.
      latency.catch(() => {});
      latencies.push(latency);
    }
    return Promise.all(latencies);
  }

  /** Keeps 16 MiB unanswered until the time is up, and resolves to how many records it has written. */
  async produceFlatOut(seconds: number): Promise<number> {
    const [batchRecords, requestsInFlight] = [256, 64];
    const [batch, endMs] = [batchOf(batchRecords), performance.now() + 1000 * seconds];
    let records = 0;
    const sendInTurn = async (): Promise<void> => {
      for (; performance.now() < endMs; records += batchRecords) await this.produce(batch, 1);
    };
    await Promise.all(Array.from({ length: requestsInFlight }, sendInTurn));
    return records;
  }

  /** Follows partitions from where they end now. The connection is then the tail's. */
  async tail(indexes: readonly number[]): Promise<Tail> {
    const { name } = this.topic;
    const latest = indexes.map((index) => ({ index, timestamp: -1 }));
    const { topics } = await this.wire.call('listOffsets', 7, { topics: [{ name, partitions: latest }] });
    return new Tail(
      this.wire,
      name,
      new Map(topics[0]?.partitions.map(({ index, offset }) => [index, offset])),
    );
  }

  close(): Promise<void> {
    return this.wire.close();
  }

  private async produce(records: Buffer, partitionCount: number): Promise<void> {
    const partitions = Array.from({ length: partitionCount }, () => ({
      index: this.nextPartition++ % this.topic.partitions,
      records,
    }));
    await this.send(partitions);
  }

  /** It tries again as Kafka's clients do, at the broker that would be named again. So a batch may be stored twice. */
  private async send(partitions: { index: number; records: Buffer }[]): Promise<void> {
    const topics = [{ name: this.topic.name, partitions }];
    const response = await this.wire.call('produce', PRODUCE_VERSION, {
      acks: -1,
      timeoutMs: 30_000,
      topics,
    });
    const refused = response.topics[0]?.partitions.filter(({ errorCode }) => errorCode !== 0) ?? [];
    if (refused.length === 0) return;
    if (refused.some(({ errorCode }) => !RETRIABLE.includes(errorCode)))
      throw new Error(`the broker answered ${JSON.stringify(refused)}`);
    await sleep(RETRY_MS);
    await this.send(partitions.filter(({ index }) => refused.some((each) => each.index === index)));
  }
}

/** Follows some partitions, checking every checksum, and that no offset is left out. */
export class Tail {
  /** For each batch, from its making to its arrival. */
  readonly agesMs: number[] = [];
  recordCount = 0;
  private isStopped = false;
  private readonly reading = Promise.resolve().then(() => this.read());

  constructor(
    private readonly wire: KafkaWireClient,
    private readonly name: string,
    private readonly offsets: Map<number, number>,
  ) {
    // Its failure is met at the finish.
    this.reading.catch(() => {});
  }

  /** Resolves once a fetch that began after the call has found nothing more. */
  async finish(): Promise<void> {
    this.isStopped = true;
    await this.reading;
    await this.wire.close();
  }

  private async read(): Promise<void> {
    for (;;) {
      const [wasStopped, countBefore] = [this.isStopped, this.recordCount];
      const partitions = [...this.offsets].map(([index, fetchOffset]) => ({
        index,
        fetchOffset,
        maxBytes: 4 * MiB,
      }));
      const { topics } = await this.wire.call('fetch', FETCH_VERSION, {
        ...FETCH,
        topics: [{ name: this.name, partitions }],
      });
      const answers = topics[0]?.partitions ?? [];
      for (const { index, errorCode, records } of answers) {
        if (errorCode === ERRORS.notLeaderOrFollower) continue;
        if (errorCode !== 0) throw new Error(`the broker answered a fetch with error ${errorCode}`);
        for (const batch of splitBatches(records ?? Buffer.alloc(0))) this.take(index, batch);
      }
      const isAtEnd = answers.every(({ index, highWatermark }) => highWatermark === this.offsets.get(index));
      if (wasStopped && isAtEnd && this.recordCount === countBefore) return;
    }
  }

  private take(index: number, batch: Buffer): void {
    const { baseOffset, recordCount, maxTimestamp } = readBatchHeader(batch);
    if (baseOffset !== this.offsets.get(index)) throw new Error('a batch came out of order');
    verifyBatchChecksum(batch);
    this.offsets.set(index, baseOffset + recordCount);
    this.recordCount += recordCount;
    this.agesMs.push(Date.now() - maxTimestamp);
  }
}

function batchOf(recordCount: number): Buffer {
  const timestamp = Date.now();
  return encodeRecordBatch(
    Array.from({ length: recordCount }, (_, offsetDelta) => ({
      offsetDelta,
      timestamp,
      key: null,
      value: VALUE,
      headers: [],
    })),
  );
}
