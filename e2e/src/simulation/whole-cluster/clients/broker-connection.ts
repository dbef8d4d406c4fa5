import {
  type Command,
  decodeFrame,
  encodeCommand,
  encodeCommandHead,
  type Frame,
  type Int64,
  type OutgoingCommand,
  PROTOCOL_VERSION,
} from '@varve/protocol/pulsar';
import { type Clock, type Connection, deferred, FrameReader, MiB, type Timer } from '@varve/runtime';

/** A producer or a consumer, as its connection sees it. */
export interface Handler {
  receive(frame: Frame): void;
  /** The connection has closed, or the broker has closed this one and may have said where to go. */
  dismissed(assignedUrl?: string): void;
}

export interface Timeouts {
  readonly keepAliveMs: number;
  readonly requestMs: number;
}

/** A client's Pulsar connection over the simulated network. */
export class BrokerConnection {
  /** By the id of the producer or the consumer. */
  readonly handlers = new Map<Int64, Handler>();
  isOpen = true;
  private readonly frames = new FrameReader(MiB);
  private readonly requests = new Map<Int64, (reply: Command | undefined) => void>();
  private lastRequestId = 0;
  private isSilent = false;
  private keepAliveTimer: Timer | undefined;

  /** @param fellSilent is called if the broker leaves a ping unanswered */
  constructor(
    private readonly clock: Clock,
    private readonly connection: Connection,
    private readonly timeouts: Timeouts,
    private readonly fellSilent: () => void,
  ) {
    connection.start({ data: (chunk) => this.receive(chunk), drained: () => {}, closed: () => this.close() });
    this.send({ type: 'connect', clientVersion: 'simulation', protocolVersion: PROTOCOL_VERSION });
    this.keepAliveTimer = clock.after(timeouts.keepAliveMs, () => this.keepAlive());
  }

  send(command: OutgoingCommand, message?: Buffer): void {
    this.connection.write(message ? encodeCommandHead(command, message.length) : encodeCommand(command));
    if (message) this.connection.write(message);
  }

  /** Resolves to the reply, be it a refusal, or to nothing if none comes in time. */
  request(build: (requestId: number) => OutgoingCommand): Promise<Command | undefined> {
    if (!this.isOpen) return Promise.resolve(undefined);
    const requestId = ++this.lastRequestId;
    const reply = deferred<Command | undefined>();
    const settle = (command: Command | undefined): void => {
      deadline.cancel();
      this.requests.delete(requestId);
      reply.resolve(command);
    };
    const deadline = this.clock.after(this.timeouts.requestMs, () => settle(undefined));
    this.requests.set(requestId, settle);
    this.send(build(requestId));
    return reply.promise;
  }

  private receive(chunk: Buffer): void {
    this.isSilent = false;
    this.frames.push(chunk);
    for (let frame = this.frames.next(); frame; frame = this.frames.next()) this.route(decodeFrame(frame));
  }

  private route(frame: Frame): void {
    const { command } = frame;
    if (command.type === 'ping') {
      this.send({ type: 'pong' });
    } else if (command.type === 'closeProducer' || command.type === 'closeConsumer') {
      this.handlerFor(command)?.dismissed(command.assignedBrokerServiceUrl);
    } else if (command.type === 'sendReceipt' || command.type === 'sendError' || command.type === 'message') {
      this.handlerFor(command)?.receive(frame);
    } else if ('requestId' in command) {
      this.requests.get(command.requestId ?? -1)?.(command);
    }
  }

  private handlerFor(command: { producerId: Int64 } | { consumerId: Int64 }): Handler | undefined {
    return this.handlers.get('producerId' in command ? command.producerId : command.consumerId);
  }

  private keepAlive(): void {
    if (this.isSilent) {
      this.fellSilent();
      this.close();
      return;
    }
    this.isSilent = true;
    this.send({ type: 'ping' });
    this.keepAliveTimer = this.clock.after(this.timeouts.keepAliveMs, () => this.keepAlive());
  }

  private close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.keepAliveTimer?.cancel();
    this.connection.destroy();
    for (const settle of this.requests.values()) settle(undefined);
    for (const handler of this.handlers.values()) handler.dismissed();
  }
}
