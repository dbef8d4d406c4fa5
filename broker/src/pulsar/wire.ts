import { encodeCommand, encodeCommandHead, type OutgoingCommand } from '@varve/protocol/pulsar';
import {
  type Connection,
  type Deferred,
  deferred,
  FormatError,
  FrameReader,
  formatAddress,
  KiB,
  MiB,
  type Runtime,
  toError,
} from '@varve/runtime';
import { Intake } from '../limits/intake.ts';
import type { BudgetUser, MemoryBudget } from '../limits/memory-budget.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import { byScheme } from './service-urls.ts';

export const MAX_CONNECT_FRAME_BYTES = 64 * KiB;
/** Consumers are sent nothing more while this much is unsent. */
const DELIVERY_LIMIT_BYTES = MiB;
/** Once this much in replies has queued up, a connection is neither read nor delivered to until all has left. */
const REPLY_LIMIT_BYTES = 256 * KiB;
const PING_AFTER_MS = 20_000;
const CLOSE_AFTER_MS = 60_000;
const PROBE_TIMEOUT_MS = 5000;

interface Redirection {
  readonly assignedBrokerServiceUrl: string | undefined;
  readonly assignedBrokerServiceUrlTls: string | undefined;
}

export interface WireEvents {
  /** Throwing closes the connection. */
  frame(frame: Buffer): void;
  /** Whether the connection may be about to send messages, which need the shared budget. */
  isPublishing(): boolean;
  /** Deliveries can go on, after a time when they could not. */
  writable(): void;
  closed(): void;
}

/** One client connection as frames in and commands out, with backpressure both ways and keep-alive. */
export class Wire implements BudgetUser {
  readonly intake: Intake;
  messagesSent = 0;
  /** What the client has said that it is. */
  software = '';
  /** Its client reaches brokers only through a proxy. */
  isProxied = false;
  private frames: FrameReader;
  /** Since the connection last had nothing unsent. */
  private replyBytes = 0;
  private hasFilled = false;
  private paused = false;
  private open = true;
  private lastHeardMs: number;
  private probing: Deferred<void> | undefined;
  private pingsSent = 0;
  private pongsHeard = 0;
  /** By the number of their ping. */
  private readonly roundTrips = new Map<number, Deferred<void>>();
  private readonly ending = deferred();

  constructor(
    private readonly runtime: Runtime,
    private readonly connection: Connection,
    private readonly budget: MemoryBudget,
    private readonly events: WireEvents,
  ) {
    this.frames = new FrameReader(MAX_CONNECT_FRAME_BYTES, runtime.buffers);
    this.intake = new Intake(runtime.clock, budget, this, () => events.isPublishing());
    this.lastHeardMs = runtime.clock.monotonic();
  }

  start(): void {
    this.connection.start({
      borrowsChunks: true,
      data: (chunk) => {
        this.heard();
        this.frames.borrow(chunk, () => this.readFrames());
      },
      drained: () => {
        this.replyBytes = 0;
        if (this.paused) this.readFrames();
        if (!this.hasFilled) return;
        this.hasFilled = false;
        this.events.writable();
      },
      closed: () => {
        this.release();
        this.ending.resolve();
      },
    });
  }

  /** Resolves when the connection is gone, which is some time after `close`. */
  get ended(): Promise<void> {
    return this.ending.promise;
  }

  get address(): string {
    return formatAddress(this.connection.remote);
  }

  get writable(): boolean {
    return this.open && !this.isClogged && this.connection.unsentBytes < DELIVERY_LIMIT_BYTES;
  }

  /** Where to tell its client to go. One behind a proxy is left to ask, since some would dial the address. */
  redirectionTo(destination: BrokerListing | undefined): Redirection {
    const { plain, tls } = byScheme(this.isProxied ? undefined : destination?.pulsarUrl);
    return { assignedBrokerServiceUrl: plain, assignedBrokerServiceUrlTls: tls };
  }

  allowFramesOf(maxBytes: number): void {
    this.frames.maxFrameBytes = maxBytes;
  }

  /** Nothing may refer to the frame any more. */
  giveBack(frame: Buffer): void {
    this.runtime.buffers.giveBack(frame);
  }

  send(command: OutgoingCommand): void {
    const frame = encodeCommand(command);
    this.replyBytes += frame.length;
    this.write(frame);
  }

  sendWithMessage(command: OutgoingCommand, message: Buffer): void {
    this.write(encodeCommandHead(command, message.length));
    this.write(message);
    this.messagesSent++;
  }

  /** Resolves when the client has answered a ping, or has been closed for not answering. */
  probe(): Promise<void> {
    if (!this.open || this.probing) return this.probing?.promise ?? Promise.resolve();
    const probing = deferred();
    this.probing = probing;
    this.ping();
    const timeout = this.runtime.clock.after(PROBE_TIMEOUT_MS, () => {
      if (this.isHeldBack) this.heard();
      else this.close('it did not answer when another client asked for its place');
    });
    return probing.promise.then(() => timeout.cancel());
  }

  /** Resolves when the client has answered a ping sent now, and so has read all before it; or is closed. */
  roundTrip(): Promise<void> {
    if (!this.open) return Promise.resolve();
    const answered = deferred();
    this.ping();
    this.roundTrips.set(this.pingsSent, answered);
    return answered.promise;
  }

  ponged(): void {
    if (this.pongsHeard < this.pingsSent) this.pongsHeard++;
    this.roundTrips.get(this.pongsHeard)?.resolve();
    this.roundTrips.delete(this.pongsHeard);
  }

  /** To be called every few seconds. */
  keepAlive(): void {
    const silentMs = this.runtime.clock.monotonic() - this.lastHeardMs;
    // A client whose pings we are not reading takes any command from us as a sign of life.
    if (this.paused || silentMs >= PING_AFTER_MS) this.ping();
    if (this.isHeldBack) this.heard();
    else if (silentMs >= CLOSE_AFTER_MS) this.close('it has gone silent, or has stopped reading');
  }

  /** Sends what is queued, and closes. A reason is logged. */
  close(reason?: string): void {
    if (!this.open) return;
    if (reason)
      this.runtime.logger.warn({ remote: this.connection.remote, reason }, 'closed a Pulsar connection');
    this.connection.end();
    this.release();
  }

  resume(): void {
    this.readFrames();
  }

  evict(): void {
    this.close('it was too slow to finish a frame, and the memory was needed');
  }

  private get isClogged(): boolean {
    return this.replyBytes >= REPLY_LIMIT_BYTES;
  }

  /** Whether it is our own backlog that keeps the client from being heard. */
  private get isHeldBack(): boolean {
    return this.paused && !this.isClogged;
  }

  private get hasRoom(): boolean {
    return !this.isClogged && this.intake.hasRoom;
  }

  private ping(): void {
    this.pingsSent++;
    this.send({ type: 'ping' });
  }

  private write(bytes: Buffer): void {
    this.connection.write(bytes);
    this.hasFilled ||= !this.writable;
  }

  private readFrames(): void {
    let finishedFrame = false;
    try {
      while (this.open && this.hasRoom) {
        const frame = this.frames.next();
        if (!frame) break;
        finishedFrame = true;
        this.events.frame(frame);
      }
    } catch (err) {
      if (!(err instanceof FormatError))
        this.runtime.logger.error({ err }, 'failed to handle a Pulsar command');
      this.close(toError(err).message);
    }
    if (!this.open) return;
    this.setPaused(!this.hasRoom);
    this.budget.reportPartial(this, this.frames.heldBytes, finishedFrame);
  }

  private setPaused(paused: boolean): void {
    if (paused === this.paused) return;
    this.paused = paused;
    if (paused) this.connection.pause();
    else this.connection.resume();
  }

  private heard(): void {
    this.lastHeardMs = this.runtime.clock.monotonic();
    this.probing?.resolve();
    this.probing = undefined;
  }

  private release(): void {
    if (!this.open) return;
    this.open = false;
    this.frames = new FrameReader(0);
    this.budget.leave(this);
    this.events.closed();
    for (const answered of this.roundTrips.values()) answered.resolve();
    this.probing?.resolve();
  }
}
