import { type Command, type CommandOf, decodeFrame, type OutgoingCommand } from '@varve/protocol/pulsar';
import { type Connection, hasCode, KiB, type Runtime, toError } from '@varve/runtime';
import type { Lobby } from '../access/lobby.ts';
import type { Broker } from '../broker.ts';
import { parseTopicName } from '../catalog/names.ts';
import type { MemoryBudget } from '../limits/memory-budget.ts';
import { needOf } from './command-rules.ts';
import { Consumers } from './consumers.ts';
import { Handshake } from './handshake.ts';
import type { Lookups } from './lookups.ts';
import { NO_REQUEST, Producers } from './producers.ts';
import { failureReply, refusalOf, unsupported } from './refusals.ts';
import { getOrCreateSchema, getSchema } from './schemas.ts';
import { TopicLists } from './topic-lists.ts';
import { Wire } from './wire.ts';

const REQUEST_OVERHEAD_BYTES = KiB;
/** Decoded, a command takes many times the memory of its frame. */
const DECODED_SIZE_FACTOR = 8;
/** A client that wants transactions asks about this topic before anything else. */
const TRANSACTION_COORDINATORS = 'persistent://pulsar/system/transaction_coordinator_assign';
/** Its consumers, and so Python's, take themselves for connected after a refusal, and try again only once closed. */
const CPP = /cpp/i;

export interface SessionContext {
  readonly runtime: Runtime;
  readonly broker: Broker;
  readonly budget: MemoryBudget;
  readonly lobby: Lobby<Wire>;
  readonly lookups: Lookups;
  readonly maxMessageBytes: number;
}

/** One Pulsar connection: hands each command to whoever serves it, and sends the reply or the refusal. */
export class Session {
  readonly wire: Wire;
  private readonly producers: Producers;
  private readonly consumers: Consumers;
  private readonly topicLists: TopicLists;
  private readonly handshake: Handshake;

  constructor(
    private readonly context: SessionContext,
    connection: Connection,
    closed: () => void,
  ) {
    const { runtime, broker, budget, maxMessageBytes } = context;
    this.wire = new Wire(runtime, connection, budget, {
      frame: (frame) => this.handle(frame),
      isPublishing: () => this.producers.active,
      writable: () => this.consumers.wake(),
      closed: () => {
        this.handshake.end();
        this.producers.closeAll();
        this.consumers.closeAll();
        this.topicLists.closeAll();
        closed();
      },
    });
    this.handshake = new Handshake(context, this.wire);
    const { visit } = this.handshake;
    this.producers = new Producers(broker, this.wire, visit, maxMessageBytes);
    this.consumers = new Consumers(runtime.clock, broker, this.wire, visit);
    this.topicLists = new TopicLists(broker, this.wire, visit, maxMessageBytes);
  }

  sweep(): void {
    this.wire.keepAlive();
  }

  private handle(frame: Buffer): void {
    const { command, message } = decodeFrame(frame);
    if (!this.handshake.isDone) this.handshake.handle(command);
    else if (command.type === 'send') this.producers.send(command, message, frame);
    else if (command.type === 'flow') this.consumers.flow(command);
    else if (command.type === 'redeliverUnacknowledgedMessages') this.consumers.redeliver(command);
    else if (command.type === 'ping') this.wire.send({ type: 'pong' });
    else if (command.type === 'pong') this.wire.ponged();
    else if (command.type === 'authResponse') this.handshake.renew(command);
    else void this.answer(command, frame.length);
  }

  private async answer(request: Command, frameBytes: number): Promise<void> {
    const cost = REQUEST_OVERHEAD_BYTES + DECODED_SIZE_FACTOR * frameBytes;
    let reply: OutgoingCommand | undefined;
    let whyUnwelcome: string | undefined;
    let isMisplaced = false;
    this.wire.intake.accepted(cost);
    try {
      if (wantsTransactions(request)) throw unsupported('transactions');
      const need = needOf(request);
      if (need) await this.handshake.visit.require(need);
      reply = await this.serve(request);
    } catch (error) {
      if (hasCode(error, 'TOO_MANY_CONNECTIONS') && !this.handshake.visit.isSeated)
        whyUnwelcome = toError(error).message;
      isMisplaced = hasCode(error, 'NOT_HERE');
      reply = failureReply(request, refusalOf(error, this.context.runtime.logger));
    }
    if (reply) this.wire.send(reply);
    if (isMisplaced) this.sendOn(request);
    this.wire.intake.answered(cost);
    if (whyUnwelcome) this.wire.close(whyUnwelcome);
  }

  private sendOn(request: Command): void {
    this.context.lookups.refused(request, this.wire);
    if (request.type !== 'subscribe' || !CPP.test(this.wire.software)) return;
    this.wire.send({ type: 'closeConsumer', consumerId: request.consumerId, requestId: NO_REQUEST });
  }

  private async serve(request: Command): Promise<OutgoingCommand | undefined> {
    switch (request.type) {
      case 'ack':
        return this.consumers.acknowledge(request);
      case 'partitionedMetadata':
        return this.partitionCount(request);
      case 'lookup':
        return this.context.lookups.answer(request, this.wire);
      case 'producer':
        return this.producers.open(request);
      case 'closeProducer':
        return this.producers.close(request);
      case 'subscribe':
        return this.consumers.subscribe(request);
      case 'seek':
        return this.consumers.seek(request);
      case 'getLastMessageId':
        return this.consumers.lastMessageId(request);
      case 'unsubscribe':
        return this.consumers.unsubscribe(request);
      case 'closeConsumer':
        return this.consumers.close(request);
      case 'getSchema':
        return getSchema(this.context.broker, request);
      case 'getOrCreateSchema':
        return getOrCreateSchema(this.context.broker, request);
      case 'consumerStats':
        return this.consumers.stats(request);
      case 'getTopicsOfNamespace':
        return this.topicLists.list(request);
      case 'watchTopicList':
        return this.topicLists.watch(request);
      case 'watchTopicListClose':
        return this.topicLists.close(request);
      case 'tcClientConnectRequest':
      case 'newTxn':
      case 'addPartitionToTxn':
      case 'addSubscriptionToTxn':
      case 'endTxn':
        throw unsupported('transactions');
      default:
        this.wire.close(`it sent the unexpected command ${request.type}`);
        return undefined;
    }
  }

  private async partitionCount(request: CommandOf<'partitionedMetadata'>): Promise<OutgoingCommand> {
    const { topic, requestId, metadataAutoCreationEnabled: create } = request;
    const partitions = await this.context.broker.partitionCount(parseTopicName(topic), { create });
    return { type: 'partitionedMetadataResponse', requestId, response: 'success', partitions };
  }
}

function wantsTransactions(request: Command): boolean {
  return request.type === 'partitionedMetadata' && request.topic === TRANSACTION_COORDINATORS;
}
