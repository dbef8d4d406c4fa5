import type { NewEntry } from '@varve/log';
import type { CommandOf, Int64, OutgoingCommand, OutgoingMessageId } from '@varve/protocol/pulsar';
import { FormatError, hasCode, KiB, toError } from '@varve/runtime';
import type { Visit } from '../access/visit.ts';
import type { Broker } from '../broker.ts';
import { BrokerError } from '../broker-error.ts';
import { parseTopicName } from '../catalog/names.ts';
import { messageLimitOf } from '../catalog/topic-settings.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import type { Producer, ProducerClient } from '../topics/producer.ts';
import { withLastSequence } from './batch-sequence.ts';
import { Handles } from './handles.ts';
import { entryOf } from './incoming-entry.ts';
import { messageIdOf } from './message-ids.ts';
import { encodeSchemaVersion, schemaOf } from './schemas.ts';
import type { Wire } from './wire.ts';

/** Clients do not answer a close from the broker, so its request id is one that they never use. */
export const NO_REQUEST = -1;
const SEND_OVERHEAD_BYTES = KiB / 2;
/** What the receipt for a duplicate has in place of an id. */
const NO_MESSAGE_ID = { ledgerId: -1, entryId: -1 };

/** The producers of one connection. */
export class Producers {
  private readonly handles = new Handles<Producer>();
  /** Told that they are closed. A receipt that came later would be taken for that of a new send. */
  private readonly dismissed = new WeakSet<ProducerClient>();
  /** Once set, a SEND for an unknown producer may be one that was on its way when that producer closed. */
  private hasHadProducers = false;

  constructor(
    private readonly broker: Broker,
    private readonly wire: Wire,
    private readonly visit: Visit,
    private readonly maxMessageBytes: number,
  ) {}

  get active(): boolean {
    return this.handles.size > 0;
  }

  async open(command: CommandOf<'producer'>): Promise<OutgoingCommand> {
    const { producerId, requestId } = command;
    const topic = parseTopicName(command.topic);
    const producer = await this.handles.open(producerId, (withdraw) =>
      this.broker.produce(topic, {
        name: command.producerName || undefined,
        client: this.clientFor(producerId, withdraw),
        visit: this.visit,
        schema: schemaOf(command.schema),
        accessMode: command.producerAccessMode,
        epoch: command.topicEpoch === undefined ? undefined : Number(command.topicEpoch),
        initialSubscription: command.initialSubscriptionName || undefined,
      }),
    );
    this.hasHadProducers = true;
    if (producer.isWaiting) this.wire.send(successOf(producer, requestId));
    try {
      await producer.admitted;
    } catch (error) {
      if (this.handles.get(producerId) === producer) this.handles.close(producerId);
      throw error;
    }
    return successOf(producer, requestId);
  }

  /** @param frame holds the message, and is given back once that is stored */
  send(command: CommandOf<'send'>, message: Buffer, frame: Buffer): void {
    const producer = this.handles.get(command.producerId);
    if (!producer) {
      if (!this.hasHadProducers) this.wire.close('it sent a message before creating a producer');
      return;
    }
    if (!producer.accepting) return;
    let entry: NewEntry | Promise<unknown>;
    try {
      entry = entryOf(command, message, messageLimitOf(producer.partition.settings, this.maxMessageBytes));
      if (producer.partition.settings.deduplication) entry = withLastSequence(entry);
    } catch (error) {
      if (!(error instanceof FormatError || error instanceof BrokerError)) throw error;
      void this.refuse(producer, command, error);
      return;
    }
    if (entry instanceof Promise) void this.holdBackFor(entry, () => this.send(command, message, frame));
    else this.publish(producer, command, entry, frame);
  }

  async close({ producerId, requestId }: CommandOf<'closeProducer'>): Promise<OutgoingCommand> {
    await this.handles.close(producerId)?.drain();
    return { type: 'success', requestId };
  }

  closeAll(): void {
    this.handles.closeAll();
  }

  private publish(producer: Producer, send: CommandOf<'send'>, entry: NewEntry, frame: Buffer): void {
    const { producerId, sequenceId, highestSequenceId } = send;
    const cost = frame.length + SEND_OVERHEAD_BYTES;
    this.wire.intake.accepted(cost);
    const confirm = (messageId: OutgoingMessageId): void => {
      if (!this.dismissed.has(producer.client))
        this.wire.send({ type: 'sendReceipt', producerId, sequenceId, highestSequenceId, messageId });
      this.wire.intake.answered(cost);
      this.wire.giveBack(frame);
    };
    producer.publish(entry, {
      appended: (offset) => confirm(messageIdOf(producer.partition, offset)),
      duplicate: () => confirm(NO_MESSAGE_ID),
      // The outcome is unknown, so no error is sent (C2). The producer is disconnected, and sends it again.
      failed: () => this.wire.intake.answered(cost),
    });
  }

  /** Nothing more is read meanwhile, so no later send overtakes it. */
  private async holdBackFor(event: Promise<unknown>, send: () => void): Promise<void> {
    const release = this.wire.intake.holdBack();
    try {
      await event;
      send();
    } catch (error) {
      this.wire.close(toError(error).message);
    }
    release();
  }

  /** The error follows the earlier receipts. Later sends are void, and come again once the client reconnects (C3). */
  private async refuse(producer: Producer, send: CommandOf<'send'>, cause: Error): Promise<void> {
    await producer.drain();
    const isDamaged = hasCode(cause, 'BAD_CHECKSUM');
    // Java fails a refused batch only if the error names its highest sequence id.
    const isBatch = send.highestSequenceId !== 0 && send.highestSequenceId > send.sequenceId;
    const sequenceId = isBatch && !isDamaged ? send.highestSequenceId : send.sequenceId;
    this.wire.send({
      type: 'sendError',
      producerId: send.producerId,
      sequenceId,
      error: isDamaged ? 'checksumError' : 'notAllowedError',
      message: cause.message,
    });
    producer.disconnect();
  }

  private clientFor(producerId: Int64, withdraw: () => boolean): ProducerClient {
    const dismiss = (destination?: BrokerListing): void => {
      if (!withdraw()) return;
      this.dismissed.add(client);
      this.wire.send({
        type: 'closeProducer',
        producerId,
        requestId: NO_REQUEST,
        ...this.wire.redirectionTo(destination),
      });
    };
    const client: ProducerClient = {
      address: this.wire.address,
      software: this.wire.software,
      holdBack: () => this.wire.intake.holdBack(),
      probe: () => this.wire.probe(),
      disconnected: () => dismiss(),
      // What it has sent since is void, and is sent again to the next owner.
      redirect: async (destination) => dismiss(destination),
    };
    return client;
  }
}

/** One that has to wait gets this twice, the first time as not ready. */
function successOf(producer: Producer, requestId: Int64): OutgoingCommand {
  return {
    type: 'producerSuccess',
    requestId,
    producerName: producer.name,
    lastSequenceId: producer.lastSequence ?? -1,
    schemaVersion: encodeSchemaVersion(producer.options.schemaVersion),
    topicEpoch: producer.epoch,
    producerReady: !producer.isWaiting,
  };
}
