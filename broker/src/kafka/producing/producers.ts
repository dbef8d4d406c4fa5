import { LogError, type NewEntry } from '@varve/log';
import { ERRORS, type OutgoingResponse, type RequestOf } from '@varve/protocol/kafka';
import { type Clock, hasCode, toError } from '@varve/runtime';
import { BrokerError } from '../../broker-error.ts';
import type { TopicName } from '../../catalog/names.ts';
import { compactsByPolicy, isDiskless, messageLimitOf } from '../../catalog/topic-settings.ts';
import { refusalFor } from '../../topics/inlet.ts';
import type { Producer, ProducerClient } from '../../topics/producer.ts';
import type { Call } from '../call.ts';
import { Links } from '../links.ts';
import { KafkaError, refusalOf } from '../refusals.ts';
import { checkPartCounts } from '../request-parts.ts';
import type { Wire } from '../wire.ts';
import { BatchInspector } from './batch-inspector.ts';
import { RefusedBatches } from './refused-batches.ts';

const MAX_SOFTWARE_LENGTH = 200;
const ACKS = [-1, 0, 1];
const NO_OFFSET = -1;
/** Refusals of a sound batch, whose cause can pass before the batches behind it are looked at. */
const PASSING: readonly number[] = [
  ERRORS.notLeaderOrFollower,
  ERRORS.unknownTopicOrPartition,
  ERRORS.requestTimedOut,
  ERRORS.kafkaStorageError,
  // Storage is full, or the backlog is over its quota.
  ERRORS.policyViolation,
];

type Response = OutgoingResponse<'produce'>;
type Outcome = Response['topics'][number]['partitions'][number];

/** One partition's share of a request. */
interface Part {
  readonly topic: string;
  readonly index: number;
  readonly records: Buffer | null;
}

/** Produce, for one connection. Whatever its `acks`, a batch is answered only when it is durable. */
export class Producers {
  readonly links: Links<Producer>;
  private readonly inspector: BatchInspector;
  private readonly refusedBatches = new RefusedBatches();
  private openedCount = 0;

  constructor(
    clock: Clock,
    private readonly wire: Wire,
    private readonly maxMessageBytes: number,
  ) {
    this.inspector = new BatchInspector(clock);
    this.links = new Links(clock, {
      right: 'produce',
      isOpen: (producer) => producer.accepting,
      close: (producer) => producer.close(),
    });
  }

  get areActive(): boolean {
    return this.links.size > 0;
  }

  /**
   * Resolves once each batch has its place in its log's queue, or has been refused.
   * @param waitForRoom is called if the request has opened a partition, whose limits could not hold it back before
   */
  async accept(
    request: RequestOf<'produce'>,
    call: Call,
    waitForRoom: () => Promise<void>,
  ): Promise<{ response: Promise<Response> }> {
    checkPartCounts(request.topics);
    const parts = request.topics.flatMap(({ name, partitions }) =>
      partitions.map(({ index, records }): Part => ({ topic: name, index, records })),
    );
    for (const { records } of parts) call.broker.crossZone.count('in', call.zone, records?.length ?? 0);
    const { openedCount } = this;
    const links = await Promise.allSettled(parts.map((part) => this.linkFor(part, request, call)));
    if (this.openedCount > openedCount) await waitForRoom();
    this.inspector.beginRequest();
    const outcomes: (Outcome | Promise<Outcome>)[] = [];
    for (const [at, link] of links.entries()) {
      const part = parts[at] as Part;
      try {
        if (link.status === 'rejected') throw link.reason;
        const { settings } = link.value.partition;
        const rules = {
          maxBytes: messageLimitOf(settings, this.maxMessageBytes),
          needsKeys: compactsByPolicy(settings),
        };
        const entry = await this.inspector.entryOf(part.records, call.version, rules);
        outcomes.push(this.store(link.value, part, entry, call));
      } catch (error) {
        outcomes.push(this.refuse(part, error, call));
      }
    }
    return { response: Promise.all(outcomes).then((all) => responseTo(request, all)) };
  }

  private async linkFor(
    { topic, index }: Part,
    request: RequestOf<'produce'>,
    call: Call,
  ): Promise<Producer> {
    if (!ACKS.includes(request.acks)) throw new KafkaError('invalidRequiredAcks', 'acks is -1, 0 or 1');
    return (
      this.links.get(topic, index) ?? this.links.open(call, topic, index, (name) => this.open(name, call))
    );
  }

  private async open(name: TopicName, { broker, visit, clientId }: Call): Promise<Producer> {
    const client = this.clientFor(clientId);
    // The connection's other partitions wait for this one.
    const producer = await broker.produce(name, { client, visit, createTopic: false, promptly: true });
    try {
      await producer.idempotence?.enable();
      this.openedCount++;
      return producer;
    } catch (error) {
      producer.close();
      throw error;
    }
  }

  /** The batch is in the log's queue, or has been refused, by the time this returns. */
  private store(producer: Producer, part: Part, entry: NewEntry, call: Call): Promise<Outcome> {
    const { topic, index } = part;
    const { idempotence, scene } = producer;
    if (!producer.accepting || !idempotence) throw new BrokerError('NOT_HERE', 'the topic is being unloaded');
    if (entry.producer)
      this.refusedBatches.check(
        topic,
        index,
        entry.producer,
        idempotence,
        isDiskless(producer.partition.settings),
      );
    const refuse = (error: unknown): Outcome => this.refuse(part, error, call);
    return producer.store(entry).then(
      (baseOffset) => ({ index, baseOffset, logStartOffset: scene.log.startOffset }),
      (error: unknown) => {
        if (!(error instanceof LogError))
          return refuse(new BrokerError('OUTCOME_UNKNOWN', toError(error).message));
        if (!hasCode(error, 'STALE_EPOCH', 'OUT_OF_SEQUENCE')) return refuse(refusalFor(topic, error));
        const name = hasCode(error, 'STALE_EPOCH') ? 'invalidProducerEpoch' : 'outOfOrderSequenceNumber';
        // Some clients give up on this, and a deposed owner does not know what its successor has stored.
        const confirmed = scene.owned?.confirmOwnership() ?? Promise.resolve();
        return confirmed.then(() => refuse(new KafkaError(name, error.message)), refuse);
      },
    );
  }

  private refuse({ topic, index, records }: Part, error: unknown, call: Call): Outcome {
    const refusal = refusalOf(error, call);
    if (PASSING.includes(refusal.errorCode)) this.refusedBatches.refused(topic, index, records);
    return { index, baseOffset: NO_OFFSET, ...refusal };
  }

  /** The protocol has no way to tell a producer anything unasked. It finds out from its next request. */
  private clientFor(clientId: string): ProducerClient {
    return {
      address: this.wire.address,
      software: `Kafka ${clientId}`.slice(0, MAX_SOFTWARE_LENGTH),
      holdBack: () => this.wire.intake.holdBack(),
      probe: async () => {},
      disconnected: () => {},
      redirect: async () => {},
    };
  }
}

function responseTo({ topics }: RequestOf<'produce'>, outcomes: readonly Outcome[]): Response {
  let taken = 0;
  return {
    topics: topics.map(({ name, partitions }) => {
      taken += partitions.length;
      return { name, partitions: outcomes.slice(taken - partitions.length, taken) };
    }),
  };
}
