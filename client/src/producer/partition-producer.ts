import type { Codec } from '@varve/protocol/compression';
import type { Command, CommandOf, Int64 } from '@varve/protocol/pulsar';
import { type Attached, Attachment } from '../connection/attachment.ts';
import type { Cluster } from '../connection/cluster.ts';
import type { Connection } from '../connection/connection.ts';
import { refusal } from '../connection/refusals.ts';
import { asClientError, asSendError, ClientError } from '../errors.ts';
import { MessageId } from '../message-id.ts';
import { Queue } from '../queue.ts';
import { toWireSchema } from '../schema/wire.ts';
import { partitionIndex } from '../topic-name.ts';
import { Alarm } from '../waiting.ts';
import { type Batch, Batcher } from './batcher.ts';
import { Parcel } from './parcel.ts';
import type { Pending } from './pending.ts';
import type { ProducerSettings } from './settings.ts';

export interface PartitionEvents {
  batchClosed(batch: Batch): void;
  /** Its messages have all succeeded or failed. */
  batchSettled(batch: Batch): void;
  failed(error: ClientError): void;
}

interface Flight {
  readonly batch: Batch;
  readonly messages: readonly Pending[];
  readonly parcel: Parcel;
  writes: number;
  receiptsDue: number;
  firstChunk?: MessageId;
  /** It has failed, and keeps its place only because its receipt may still come. */
  isGivenUp: boolean;
}

/** Writes one partition's batches in order, and writes them again after a reconnection until each has its receipt. */
export class PartitionProducer implements Attached {
  name: string | undefined;
  lastSequenceId = -1;
  readonly batcher: Batcher;
  private readonly attachment: Attachment;
  private readonly index: number;
  private readonly unwritten = new Queue<Batch>();
  private readonly flights = new Queue<Flight>();
  private readonly timeout = new Alarm(() => this.checkTimeout());
  private nextSequenceId = 0;
  private epoch = 0;
  private topicEpoch: Int64 | undefined;
  private schemaVersion: Buffer | undefined;

  constructor(
    cluster: Cluster,
    readonly topic: string,
    private readonly settings: ProducerSettings,
    private readonly codec: Codec,
    private readonly events: PartitionEvents,
  ) {
    this.name = settings.name;
    this.index = partitionIndex(topic);
    this.attachment = new Attachment(cluster, topic, this);
    this.batcher = new Batcher(settings.batching, (batch) => this.enqueue(batch));
  }

  open(signal: AbortSignal): Promise<void> {
    return this.attachment.open(signal, this.settings.access === 'waitForExclusive' ? Infinity : undefined);
  }

  close(reason: ClientError, signal: AbortSignal | undefined): Promise<void> {
    const closing = this.attachment.close(reason, signal);
    this.batcher.closeAll();
    this.failAll(reason);
    return closing;
  }

  get needsOwner(): boolean {
    return this.settings.access !== 'shared' || this.settings.initialSubscription !== undefined;
  }

  async register(connection: Connection): Promise<void> {
    const { settings } = this;
    const reply = await connection.request('producer', {
      topic: this.topic,
      producerId: this.attachment.id,
      producerName: this.name,
      userProvidedProducerName: settings.name !== undefined,
      schema: toWireSchema(settings.definition),
      epoch: this.epoch++,
      producerAccessMode: settings.access,
      topicEpoch: this.topicEpoch,
      initialSubscriptionName: settings.initialSubscription,
    });
    this.name = reply.producerName;
    this.topicEpoch = reply.topicEpoch;
    this.schemaVersion = reply.schemaVersion?.length ? Buffer.from(reply.schemaVersion) : undefined;
    this.lastSequenceId = Math.max(this.lastSequenceId, Number(reply.lastSequenceId));
    this.noteSequenceId(this.lastSequenceId);
  }

  deregister(connection: Connection): Promise<unknown> {
    return connection.request('closeProducer', { producerId: this.attachment.id });
  }

  attached(connection: Connection): void {
    // Compression can make a batch a little larger, and its metadata needs room too.
    this.batcher.brokerLimitBytes = connection.maxMessageBytes * 0.8;
    for (const flight of this.flights.drain()) if (!flight.isGivenUp) this.write(connection, flight);
    this.writeUnwritten();
  }

  detached(): void {}

  refused(error: ClientError): void {
    if (error.code === 'QUOTA_EXCEEDED') this.failAll(error);
  }

  failed(error: ClientError): void {
    this.events.failed(error);
  }

  received(command: Command): void {
    if (command.type === 'sendReceipt') this.confirm(command);
    else if (command.type === 'sendError') this.reject(command);
    this.writeUnwritten();
  }

  private enqueue(batch: Batch): void {
    this.unwritten.push(batch);
    this.events.batchClosed(batch);
    if (this.settings.sendTimeoutMs !== Infinity) this.timeout.set(this.settings.sendTimeoutMs);
    this.writeUnwritten();
  }

  private writeUnwritten(): void {
    const { connection } = this.attachment;
    // A broker that still owes a receipt for a failed send is not reading, and more would pile up in the socket.
    if (!connection || this.flights.first?.isGivenUp) return;
    for (let batch = this.unwritten.shift(); batch; batch = this.unwritten.shift()) {
      const messages = batch.messages.filter(({ sink }) => !sink.isCancelled);
      if (!hasAny(messages)) {
        this.events.batchSettled(batch);
        continue;
      }
      for (const message of messages) message.sequenceId ??= this.nextSequenceId++;
      const { name: producerName = '', schemaVersion, codec, settings } = this;
      const parcel = new Parcel(messages, {
        producerName,
        schemaVersion,
        codec,
        compression: settings.compression,
      });
      this.noteSequenceId(parcel.highestSequenceId);
      this.write(connection, { batch, messages, parcel, writes: 0, receiptsDue: 0, isGivenUp: false });
    }
  }

  private write(connection: Connection, flight: Flight): void {
    const { sequenceId, highestSequenceId, count: numMessages, isBatch } = flight.parcel;
    let frames: Buffer[];
    try {
      frames = flight.parcel.frames(connection.maxMessageBytes, this.settings.chunking);
    } catch (error) {
      this.fail(flight.batch, asClientError(error, 'MESSAGE_TOO_LARGE'), flight.writes > 0);
      return;
    }
    const send = {
      type: 'send',
      producerId: this.attachment.id,
      sequenceId,
      highestSequenceId: isBatch ? highestSequenceId : undefined,
      numMessages,
      isChunk: frames.length > 1 || undefined,
    } as const;
    for (const frame of frames) connection.send(send, frame);
    for (const message of flight.messages) message.isWritten = true;
    flight.writes++;
    flight.receiptsDue = frames.length;
    flight.firstChunk = undefined;
    this.flights.push(flight);
  }

  private confirm({ sequenceId, messageId }: CommandOf<'sendReceipt'>): void {
    const flight = this.flights.first;
    if (!flight || sequenceId !== flight.parcel.sequenceId) {
      this.attachment.connection?.drop(`it sent a receipt for sequence id ${sequenceId} out of turn`);
      return;
    }
    const ledgerId = Number(messageId?.ledgerId ?? -1);
    const entryId = Number(messageId?.entryId ?? -1);
    const entry = new MessageId(ledgerId, entryId, this.index, -1, flight.firstChunk);
    flight.firstChunk ??= entry;
    if (--flight.receiptsDue > 0) return;
    this.flights.shift();
    const { highestSequenceId, isBatch } = flight.parcel;
    this.lastSequenceId = Math.max(this.lastSequenceId, highestSequenceId);
    if (flight.isGivenUp) return;
    let batchIndex = 0;
    for (const { sink } of flight.messages) sink.stored(entry, isBatch ? batchIndex++ : -1);
    this.events.batchSettled(flight.batch);
  }

  private reject({ sequenceId, error, message }: CommandOf<'sendError'>): void {
    const reason = refusal(error, message);
    const flight = this.flights.first;
    const isInTurn =
      flight && sequenceId >= flight.parcel.sequenceId && sequenceId <= flight.parcel.highestSequenceId;
    if (reason.code === 'UNAVAILABLE' || !isInTurn) {
      // Only a new connection makes sure that nothing behind this send is stored ahead of it.
      this.attachment.connection?.drop(`it could not store a message: ${message}`);
      return;
    }
    if (!flight.isGivenUp) this.fail(flight.batch, reason, flight.writes > 1);
    flight.isGivenUp = true;
    if (--flight.receiptsDue === 0) this.flights.shift();
    if (reason.code !== 'TOPIC_TERMINATED' && reason.code !== 'PRODUCER_FENCED') return;
    // What was written behind it on this connection is refused as well.
    for (const behind of this.flights.toArray()) behind.writes--;
    this.events.failed(reason);
  }

  private checkTimeout(): void {
    const oldest = this.flights.toArray().find(({ isGivenUp }) => !isGivenUp)?.batch ?? this.unwritten.first;
    if (!oldest) return;
    const { sendTimeoutMs } = this.settings;
    const leftMs = oldest.startedAtMs + sendTimeoutMs - performance.now();
    if (leftMs > 0) {
      this.timeout.set(leftMs);
      return;
    }
    const cause = this.attachment.trouble;
    const problem = `${this.topic} sent no receipt within ${sendTimeoutMs} ms`;
    this.batcher.closeAll();
    this.failAll(new ClientError('TIMEOUT', cause ? `${problem}: ${cause.message}` : problem, { cause }));
  }

  /** The later ones fail too, so that none is sent again past a gap. */
  private failAll(error: ClientError): void {
    this.timeout.cancel();
    for (const flight of this.flights.toArray()) {
      if (!flight.isGivenUp) this.fail(flight.batch, error, flight.writes > 0);
      flight.isGivenUp = true;
    }
    if (!this.attachment.connection) this.flights.drain();
    for (const batch of this.unwritten.drain()) this.fail(batch, error, false);
  }

  private fail(batch: Batch, reason: ClientError, mayBeStored: boolean): void {
    const error = asSendError(reason, mayBeStored ? 'unknown' : 'not-written');
    for (const { sink } of batch.messages) sink.failed(error);
    this.events.batchSettled(batch);
  }

  private noteSequenceId(sequenceId: number): void {
    this.nextSequenceId = Math.max(this.nextSequenceId, sequenceId + 1);
    this.batcher.noteSequenceId(sequenceId);
  }
}

function hasAny<T>(items: T[]): items is [T, ...T[]] {
  return items.length > 0;
}
