import { type Address, MiB, type Runtime } from '@varve/runtime';
import {
  type AddRequest,
  BookieError,
  type BookieService,
  type LastConfirmedRequest,
  MAX_WAIT_MS,
  type PublishConfirmedRequest,
  type ReadReply,
  type ReadRequest,
} from '../bookie-service.ts';
import { AddBatch } from './add-batch.ts';
import { CallChannel } from './call-channel.ts';
import type { Hello, Reply, Request } from './messages.ts';

/** A bookie this far behind is skipped, so that it cannot grow a queue without bound (C6). */
const MAX_UNANSWERED_BYTES = 96 * MiB;
const RECONNECT_DELAY_MS = 100;

/** A bookie across the network. It connects on first use, and again after a failure. */
export class RemoteBookie implements BookieService {
  private channel: CallChannel | undefined;
  private batch: AddBatch | undefined;
  /** Made once: capturing a stack for each refused call would cost more than the call. */
  private readonly tooFarBehind: BookieError;
  private closed: BookieError | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly hello: Hello,
    private address: Address,
    private readonly timeoutMs: number,
  ) {
    this.tooFarBehind = new BookieError('UNAVAILABLE', `bookie ${hello.bookieName} is too far behind`);
  }

  add(request: AddRequest): Promise<void> {
    if (this.batch?.tryAdd(request)) return this.batch.stored.promise;
    this.sendBatch();
    this.batch = new AddBatch(request);
    queueMicrotask(() => this.sendBatch());
    return this.batch.stored.promise;
  }

  async read(request: ReadRequest): Promise<ReadReply> {
    const reply = await this.call({ kind: 'read', ...request });
    if (reply.kind === 'found' || reply.kind === 'absent' || reply.kind === 'doubtful') return reply;
    throw this.unexpected(reply);
  }

  async lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    // A wait must never look like a bookie that has stopped answering.
    const longestMs = Math.min(MAX_WAIT_MS, this.timeoutMs / 2);
    const wait = request.wait && {
      ...request.wait,
      timeoutMs: Math.min(Math.max(0, request.wait.timeoutMs), longestMs),
    };
    const reply = await this.call({ kind: 'lastConfirmed', ...request, wait });
    if (reply.kind !== 'mark') throw this.unexpected(reply);
    return reply.lastConfirmed;
  }

  async publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    const reply = await this.call({ kind: 'publishConfirmed', ...request });
    if (reply.kind !== 'done') throw this.unexpected(reply);
  }

  moveTo(address: Address): void {
    if (address.host === this.address.host && address.port === this.address.port) return;
    this.address = address;
    this.channel?.fail('it has moved to another address');
    this.channel = undefined;
  }

  close(): void {
    this.closed ??= new BookieError('CLIENT_CLOSED', 'the ledger client is closed');
    this.channel?.fail('the ledger client is closed');
  }

  private sendBatch(): void {
    const { batch } = this;
    if (!batch) return;
    this.batch = undefined;
    const { resolve, reject } = batch.stored;
    this.call(batch.request).then(
      (reply) => (reply.kind === 'done' ? resolve() : reject(this.unexpected(reply))),
      reject,
    );
  }

  /** Calls leave in the order that they were made. */
  private call(request: Request): Promise<Reply> {
    this.sendBatch();
    if (this.closed) return Promise.reject(this.closed);
    const failedAtMs = this.channel?.failure?.atMs ?? Number.POSITIVE_INFINITY;
    if (!this.channel || this.runtime.clock.monotonic() >= failedAtMs + RECONNECT_DELAY_MS) {
      this.channel = new CallChannel(this.runtime, this.address, this.hello, this.timeoutMs);
    }
    if (!this.channel.failure && this.channel.unansweredBytes >= MAX_UNANSWERED_BYTES) {
      return Promise.reject(this.tooFarBehind);
    }
    return this.channel.call(request);
  }

  private unexpected(reply: Reply): BookieError {
    return new BookieError(
      'UNAVAILABLE',
      `bookie ${this.hello.bookieName} gave the wrong reply "${reply.kind}"`,
    );
  }
}
