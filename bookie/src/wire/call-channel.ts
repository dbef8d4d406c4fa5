import {
  type Address,
  type Connection,
  type Deferred,
  deferred,
  FormatError,
  FrameReader,
  KiB,
  looksLikeTls,
  type Runtime,
  type Timer,
  TransientMap,
  toError,
} from '@varve/runtime';
import { BookieError, type BookieErrorCode } from '../bookie-service.ts';
import {
  type Call,
  decodeReply,
  encodeRequest,
  type Hello,
  MAX_FRAME_BYTES,
  type Reply,
  type Request,
} from './messages.ts';

/** A reply with this id is about the connection as a whole. */
const CONNECTION_CALL_ID = 0;
const MAX_CALL_ID = 2 ** 32 - 1;
const CALL_OVERHEAD_BYTES = KiB / 2;
const PIECE_OVERHEAD_BYTES = KiB / 4;
/** TCP backs off its own attempts, and would notice only after seconds that a partition has healed. */
const REDIAL_MS = 500;

interface OpenCall {
  readonly reply: Deferred<Reply>;
  readonly bytes: number;
  readonly sentAtMs: number;
}

/** Pipelined calls over one connection to a bookie. Once anything goes wrong, it is failed for good. */
export class CallChannel {
  /** Why, and when by the monotonic clock. */
  failure: { readonly error: BookieError; readonly atMs: number } | undefined;
  unansweredBytes = 0;

  private readonly calls = new TransientMap<number, OpenCall>();
  private readonly frames = new FrameReader(MAX_FRAME_BYTES, undefined, MAX_FRAME_BYTES);
  private connection: Connection | undefined;
  private beforeConnect: Buffer[];
  private lastCallId = CONNECTION_CALL_ID;
  private deadline: Timer | undefined;
  private redial: Timer | undefined;
  private lastRefusal: BookieError | undefined;
  private hasHeard = false;

  constructor(
    private readonly runtime: Runtime,
    readonly address: Address,
    private readonly hello: Hello,
    private readonly timeoutMs: number,
  ) {
    this.beforeConnect = encodeRequest(CONNECTION_CALL_ID, { kind: 'hello', ...hello });
    this.dial();
  }

  call(request: Request): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure.error);
    this.lastCallId = (this.lastCallId % MAX_CALL_ID) + 1;
    const pieces = encodeRequest(this.lastCallId, request);
    const bytes = pieces.reduce(
      (sum, piece) => sum + PIECE_OVERHEAD_BYTES + piece.length,
      CALL_OVERHEAD_BYTES,
    );
    const reply = deferred<Reply>();
    this.calls.set(this.lastCallId, { reply, bytes, sentAtMs: this.runtime.clock.monotonic() });
    this.unansweredBytes += bytes;
    this.deadline ??= this.runtime.clock.after(this.timeoutMs, () => this.checkOldestCall());
    for (const piece of pieces) {
      if (this.connection) this.connection.write(piece);
      else this.beforeConnect.push(piece);
    }
    return reply.promise;
  }

  fail(reason: string): void {
    if (this.failure) return;
    const error = new BookieError('UNAVAILABLE', `bookie ${this.hello.bookieName} is unavailable: ${reason}`);
    this.failure = { error, atMs: this.runtime.clock.monotonic() };
    this.deadline?.cancel();
    this.redial?.cancel();
    this.connection?.destroy();
    this.beforeConnect = [];
    for (const call of this.calls.takeAll()) call.reply.reject(error);
  }

  /** Attempts overlap, so that a slow one is not cut short. The first to end, either way, decides. */
  private dial(): void {
    this.redial = this.runtime.clock.after(REDIAL_MS, () => this.dial());
    this.runtime.network.connect(this.address, this.timeoutMs).then(
      (connection) => this.connected(connection),
      (error: unknown) => {
        if (!this.connection) this.fail(toError(error).message);
      },
    );
  }

  private connected(connection: Connection): void {
    if (this.connection || this.failure) {
      connection.destroy();
      return;
    }
    this.redial?.cancel();
    this.connection = connection;
    connection.start({
      borrowsChunks: true,
      data: (chunk) => this.receive(chunk),
      drained: () => {},
      closed: (error) => this.fail(error?.message ?? 'it closed the connection'),
    });
    for (const piece of this.beforeConnect) connection.write(piece);
    this.beforeConnect = [];
  }

  private receive(chunk: Buffer): void {
    if (!this.hasHeard && looksLikeTls(chunk)) {
      this.fail('it speaks TLS, and this process does not');
      return;
    }
    this.hasHeard = true;
    this.frames.borrow(chunk, () => this.readReplies());
  }

  private readReplies(): void {
    try {
      for (let frame = this.frames.next(); frame; frame = this.frames.next()) this.settle(decodeReply(frame));
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      this.fail(error.message);
    }
  }

  private settle({ callId, message }: Call<Reply>): void {
    const call = this.calls.take(callId);
    if (!call) {
      this.fail(message.kind === 'error' ? message.message : 'it answered a call that was not made');
      return;
    }
    this.unansweredBytes -= call.bytes;
    if (message.kind === 'error') call.reply.reject(this.refusal(message.code, message.message));
    else call.reply.resolve(message);
  }

  /** Refusals come in floods, which share one error. */
  private refusal(code: BookieErrorCode, message: string): BookieError {
    if (this.lastRefusal?.code !== code || this.lastRefusal.message !== message) {
      this.lastRefusal = new BookieError(code, message);
    }
    return this.lastRefusal;
  }

  private checkOldestCall(): void {
    this.deadline = undefined;
    const { oldest } = this.calls;
    if (!oldest) return;
    const leftMs = oldest.sentAtMs + this.timeoutMs - this.runtime.clock.monotonic();
    if (leftMs < 1) this.fail(`no answer within ${this.timeoutMs} ms`);
    else this.deadline = this.runtime.clock.after(leftMs, () => this.checkOldestCall());
  }
}
