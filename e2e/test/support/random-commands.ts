import {
  encodeBatch,
  type Int64,
  type OutgoingCommand,
  type OutgoingMessageId,
} from '@varve/protocol/pulsar';
import type { SeededRandom } from '@varve/runtime/simulated';
import { frameOf, messageOf } from './wire-traffic.ts';

const EDGES: readonly Int64[] = [
  -1,
  2 ** 28,
  2 ** 31,
  2 ** 53 - 1,
  2n ** 53n + 1n,
  2n ** 63n - 1n,
  -(2n ** 63n),
];
const SUBSCRIPTION_TYPES = ['exclusive', 'shared', 'failover', 'keyShared'] as const;

/** Well-formed frames with no regard for order or sense. They draw on few ids and names, so that they meet. */
export class RandomCommands {
  /** @param ledgerIds those that the topics' message ids bear */
  constructor(
    private readonly random: SeededRandom,
    private readonly topics: readonly string[],
    private readonly ledgerIds: readonly Int64[],
  ) {}

  next(): Buffer {
    return this.random.chance(0.25) ? this.send() : frameOf(this.command());
  }

  /** A frame with a few bytes changed, added or dropped. Its size mostly stays true, so that it is decoded. */
  mutated(): Buffer {
    let frame = this.next();
    for (let changes = 1 + this.random.below(3); changes > 0; changes--) {
      const at = this.random.below(frame.length);
      const added = this.pick([
        this.random.bytes(1),
        this.random.bytes(1),
        Buffer.alloc(0),
        Buffer.alloc(9, 0xff),
      ]);
      frame = Buffer.concat([frame.subarray(0, at), added, frame.subarray(at + this.pick([1, 1, 1, 0]))]);
    }
    if (frame.length >= 4 && this.random.chance(0.9)) frame.writeUInt32BE(frame.length - 4);
    return frame;
  }

  private command(): OutgoingCommand {
    const { random } = this;
    const [producerId, consumerId, requestId] = [this.number(2), this.number(3), this.number(1000)];
    const topic = this.pick(this.topics);
    const messageIds = Array.from({ length: random.below(4) }, () => this.messageId());
    const ackType = this.pick(['individual', 'cumulative'] as const);
    const subscribe: OutgoingCommand = {
      type: 'subscribe',
      topic,
      consumerId,
      requestId,
      subscription: this.pick(['a', 'b', 'c']),
      subType: this.pick(SUBSCRIPTION_TYPES),
      durable: random.chance(0.7),
      initialPosition: this.pick(['earliest', 'latest'] as const),
      priorityLevel: this.pick([0, 1, -1, 2 ** 31 - 1]),
      consumerName: this.maybe(this.pick(['x', 'y'])),
      consumerEpoch: this.maybe(this.number(3)),
      startMessageId: this.maybe(this.messageId()),
      startMessageRollbackDurationSec: random.chance(0.1) ? this.number(100) : 0,
    };
    const flow: OutgoingCommand = { type: 'flow', consumerId, messagePermits: this.pick([0, 1, 5, 50]) };
    const ack: OutgoingCommand = {
      type: 'ack',
      consumerId,
      ackType,
      messageIds,
      requestId: this.maybe(requestId),
    };
    return this.pick<OutgoingCommand>([
      ...[subscribe, subscribe, subscribe, flow, flow, flow, ack, ack, ack],
      { type: 'producer', topic, producerId, requestId },
      { type: 'producer', topic, producerId, requestId, producerName: this.pick(['p', 'q']) },
      {
        type: 'redeliverUnacknowledgedMessages',
        consumerId,
        messageIds,
        consumerEpoch: this.maybe(this.number(3)),
      },
      {
        type: 'seek',
        consumerId,
        requestId,
        messageId: messageIds[0],
        messagePublishTime: this.maybe(this.number(9)),
      },
      { type: 'getLastMessageId', consumerId, requestId },
      { type: 'unsubscribe', consumerId, requestId, force: random.chance(0.5) },
      { type: 'closeConsumer', consumerId, requestId },
      { type: 'closeProducer', producerId, requestId },
      this.pick<OutgoingCommand>([
        { type: 'lookup', topic, requestId },
        { type: 'partitionedMetadata', topic, requestId },
        { type: 'getSchema', topic, requestId },
        { type: 'consumerStats', consumerId, requestId },
        { type: 'getTopicsOfNamespace', namespace: 'public/default', requestId },
        { type: 'newTxn', requestId },
        { type: 'pong' },
      ]),
    ]);
  }

  private send(): Buffer {
    const { random } = this;
    const count = this.maybe(1 + random.below(70));
    const batch = Array.from({ length: count ?? 0 }, () => ({ payload: random.bytes(4) }));
    const message = messageOf(count ? encodeBatch(batch) : random.bytes(random.below(100)), {
      numMessagesInBatch: random.chance(0.03) ? random.below(10) : count,
      publishTime: this.number(9),
      deliverAtTime: random.chance(0.2) ? this.number(9) : undefined,
      partitionKey: this.maybe(random.bytes(random.below(4))),
      partitionKeyB64Encoded: random.chance(0.3),
      orderingKey: this.maybe(random.bytes(random.below(2))),
    });
    return frameOf({ type: 'send', producerId: this.number(2), sequenceId: this.number(1000) }, message);
  }

  private messageId(): OutgoingMessageId {
    const words = Array.from({ length: this.pick([0, 0, 1, 3]) }, () => this.random.bytes(4).readUInt32BE());
    return {
      ledgerId: this.random.chance(0.9) ? this.pick(this.ledgerIds) : this.number(20),
      entryId: this.number(this.pick([5, 200])),
      batchIndex: this.pick([-1, 0, 1, 2 ** 31 - 1]),
      ackSet: words,
    };
  }

  /** Mostly below `bound`, and otherwise at some edge of 64 bits. */
  private number(bound: number): Int64 {
    return this.random.chance(0.92) ? this.random.below(bound) : this.pick(EDGES);
  }

  private maybe<T>(value: T): T | undefined {
    return this.random.chance(0.5) ? value : undefined;
  }

  private pick<T>(choices: readonly T[]): T {
    return choices[this.random.below(choices.length)] as T;
  }
}
