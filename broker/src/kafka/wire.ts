import {
  type Connection,
  type Deferred,
  deferred,
  FormatError,
  FrameReader,
  formatAddress,
  hasCode,
  KiB,
  MiB,
  type Runtime,
  toError,
} from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { Intake } from '../limits/intake.ts';
import type { BudgetUser, MemoryBudget } from '../limits/memory-budget.ts';
import type { Holdings, Sender } from './holdings.ts';

const MAX_STRANGER_FRAME_BYTES = 64 * KiB;
export const MAX_REQUEST_BYTES = 100 * MiB;
/** No request is taken while this much in responses is unsent. */
const UNSENT_LIMIT_BYTES = MiB;
/** Less than this is not worth counting. */
const NOTABLE_UNSENT_BYTES = 16 * KiB;
const STALLED_AFTER_MS = 60_000;
const IDLE_AFTER_MS = 600_000;

export interface WireEvents {
  /** The next frame waits until this resolves. Rejecting closes the connection. */
  frame(frame: Buffer): Promise<void>;
  /** Whether the connection may be about to send batches, which need the shared budget. */
  isPublishing(): boolean;
  /** The client has gone. Returns whether the request in hand must be finished all the same. */
  abandoned(): boolean;
  closed(): void;
}

/** One Kafka connection as frames in, one at a time, and frames out, with backpressure both ways. */
export class Wire implements BudgetUser, Sender {
  readonly intake: Intake;
  isOpen = true;
  /** With `acks=0` a client closes as soon as it has written, so what it sent before going is still served. */
  private abandonedAtMs: number | undefined;
  private frames: FrameReader;
  /** The Produce in hand, while it waits as if it had not been read. */
  private parked: { readonly bytes: number; readonly turn: Deferred<void> } | undefined;
  private isBusy = false;
  private isPaused = false;
  private lastActiveMs: number;
  private readonly ending = deferred();

  constructor(
    private readonly runtime: Runtime,
    private readonly connection: Connection,
    private readonly budget: MemoryBudget,
    private readonly holdings: Holdings,
    private readonly events: WireEvents,
  ) {
    this.frames = new FrameReader(MAX_STRANGER_FRAME_BYTES, runtime.buffers);
    this.intake = new Intake(runtime.clock, budget, this, () => events.isPublishing());
    this.lastActiveMs = runtime.clock.monotonic();
  }

  start(): void {
    this.connection.start({
      borrowsChunks: true,
      data: (chunk) => this.frames.borrow(chunk, () => this.resume()),
      drained: () => {
        this.holdings.reportUnsent(this, 0);
        this.resume();
      },
      closed: () => {
        this.holdings.reportUnsent(this, 0);
        this.abandon();
        this.ending.resolve();
      },
    });
  }

  /** Resolves when the connection is gone, which is some time after `close`. */
  get ended(): Promise<void> {
    return this.ending.promise;
  }

  get isAbandoned(): boolean {
    return this.abandonedAtMs !== undefined;
  }

  get address(): string {
    return formatAddress(this.connection.remote);
  }

  allowLargeFrames(): void {
    this.frames.maxFrameBytes = MAX_REQUEST_BYTES;
  }

  send(pieces: readonly Buffer[]): void {
    if (this.isAbandoned || !this.isOpen) return;
    this.lastActiveMs = this.runtime.clock.monotonic();
    for (const piece of pieces) this.connection.write(piece);
    const { unsentBytes } = this.connection;
    if (unsentBytes >= NOTABLE_UNSENT_BYTES) this.holdings.reportUnsent(this, unsentBytes);
  }

  /** Resolves when the rate limits and the shared budget allow the Produce in hand, which takes so much memory. */
  waitToPublish(bytes: number): Promise<void> {
    if (!this.isOpen) return Promise.reject(closedError());
    const turn = deferred();
    this.parked = { bytes, turn };
    this.resume();
    return turn.promise;
  }

  /** To be called every few seconds. */
  closeIfIdle(): void {
    const nowMs = this.runtime.clock.monotonic();
    const quietMs = nowMs - this.lastActiveMs;
    if (nowMs - (this.abandonedAtMs ?? nowMs) >= STALLED_AFTER_MS) this.release();
    else if (this.isClogged && quietMs >= STALLED_AFTER_MS) this.close('it has stopped reading');
    else if (this.isBusy || this.intake.isHeld) this.lastActiveMs = nowMs;
    else if (quietMs >= IDLE_AFTER_MS) this.close();
  }

  /** Sends what is queued, and closes. A reason is logged. */
  close(reason?: string): void {
    if (!this.isOpen) return;
    if (reason)
      this.runtime.logger.warn({ remote: this.connection.remote, reason }, 'closed a Kafka connection');
    this.connection.end();
    this.release();
  }

  fail(err: unknown): void {
    const isExpected = err instanceof FormatError || hasCode(err, 'NOT_HERE', 'NOT_ALLOWED');
    if (!isExpected) this.runtime.logger.error({ err }, 'failed to handle a Kafka request');
    this.close(toError(err).message);
  }

  resume(): void {
    if (!this.isOpen) return;
    if (this.parked && this.intake.mayProceed) {
      this.parked.turn.resolve();
      this.parked = undefined;
    }
    const hasRoom = this.hasRoom;
    const frame = hasRoom ? this.nextFrame() : undefined;
    if (this.isAbandoned && hasRoom && !frame) this.release();
    if (!this.isOpen) return;
    // A connection with nothing waiting is left reading, which saves two system calls for each request.
    this.setPaused((!hasRoom || frame !== undefined) && this.frames.heldBytes > 0);
    this.budget.reportPartial(this, this.frames.heldBytes + (this.parked?.bytes ?? 0), frame !== undefined);
    if (frame) void this.serve(frame);
  }

  evict(): void {
    this.close('it was too slow to finish a request, and the memory was needed');
  }

  dropUnsent(): void {
    this.close('it was too slow to read its responses, and the memory was needed');
    this.connection.destroy();
  }

  private get isClogged(): boolean {
    return !this.isAbandoned && this.connection.unsentBytes >= UNSENT_LIMIT_BYTES;
  }

  private get hasRoom(): boolean {
    return !this.isBusy && !this.isClogged && this.intake.hasRoom;
  }

  private nextFrame(): Buffer | undefined {
    try {
      return this.frames.next();
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  private async serve(frame: Buffer): Promise<void> {
    this.isBusy = true;
    this.lastActiveMs = this.runtime.clock.monotonic();
    try {
      await this.events.frame(frame);
    } catch (error) {
      this.fail(error);
    }
    this.isBusy = false;
    this.resume();
  }

  private setPaused(isPaused: boolean): void {
    if (isPaused === this.isPaused || this.isAbandoned) return;
    this.isPaused = isPaused;
    if (isPaused) this.connection.pause();
    else this.connection.resume();
  }

  private abandon(): void {
    if (!this.isOpen) return;
    this.abandonedAtMs = this.runtime.clock.monotonic();
    if (this.events.abandoned() || this.frames.heldBytes > 0) this.resume();
    else this.release();
  }

  private release(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.frames = new FrameReader(0);
    this.parked?.turn.reject(closedError());
    this.budget.leave(this);
    this.events.closed();
  }
}

function closedError(): BrokerError {
  return new BrokerError('NOT_HERE', 'the connection has closed');
}
