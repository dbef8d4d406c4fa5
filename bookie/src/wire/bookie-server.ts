import {
  type Address,
  type Connection,
  FormatError,
  FrameReader,
  KiB,
  type Listener,
  looksLikeTls,
  MiB,
  type Runtime,
  type Timer,
  toError,
} from '@varve/runtime';
import { BookieError, type BookieService } from '../bookie-service.ts';
import {
  decodeRequest,
  encodeReply,
  type Hello,
  MAX_FRAME_BYTES,
  MAX_HELLO_BYTES,
  type Reply,
  type Request,
} from './messages.ts';

/** A connection is not read while its requests in progress and its unsent replies come to this much. */
const MAX_HELD_BYTES = 32 * MiB;
/** Nor while its adds alone come to this much, which fills several journal groups. The rest wait at their writer. */
const MAX_ADDING_BYTES = 8 * MiB;
const CALL_OVERHEAD_BYTES = KiB / 2;
/** A read returns its first entry whatever its limit, so a small limit must not buy many reads at once. */
const LEAST_READ_BYTES = MiB;
/** A frame up to this size gets all its memory at once. */
const TRUSTED_FRAME_BYTES = MiB;
const HELLO_TIMEOUT_MS = 10_000;

/** Offers a bookie to ledger clients over TCP. Closing the listener also closes its connections. */
export async function serveBookie(
  runtime: Runtime,
  address: Address,
  identity: Hello,
  bookie: BookieService,
): Promise<Listener> {
  const open = new Set<Connection>();
  const listener = await runtime.network.listen(address, (connection) => {
    open.add(connection);
    new ServedConnection(runtime, connection, identity, bookie).start(() => open.delete(connection));
  });
  return {
    address: listener.address,
    close(): void {
      listener.close();
      for (const connection of open) connection.destroy();
    },
  };
}

class ServedConnection {
  private readonly frames: FrameReader;
  private awaitingHello: Timer | undefined;
  private workingBytes = 0;
  private addingBytes = 0;
  private paused = false;
  private ended = false;
  private hasHeard = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly connection: Connection,
    private readonly identity: Hello,
    private readonly bookie: BookieService,
  ) {
    this.frames = new FrameReader(MAX_HELLO_BYTES, runtime.buffers, TRUSTED_FRAME_BYTES);
  }

  start(onClosed: () => void): void {
    this.awaitingHello = this.runtime.clock.after(HELLO_TIMEOUT_MS, () => this.connection.destroy());
    this.connection.start({
      borrowsChunks: true,
      data: (chunk) => {
        if (!this.hasHeard && looksLikeTls(chunk)) this.refuse('it speaks TLS, and this bookie does not');
        this.hasHeard = true;
        this.frames.borrow(chunk, () => this.serveFrames());
      },
      drained: () => this.serveFrames(),
      closed: () => {
        this.ended = true;
        this.awaitingHello?.cancel();
        onClosed();
      },
    });
  }

  private get full(): boolean {
    const heldBytes = this.workingBytes + this.connection.unsentBytes;
    return heldBytes >= MAX_HELD_BYTES || this.addingBytes >= MAX_ADDING_BYTES;
  }

  private serveFrames(): void {
    try {
      while (!this.ended && !this.full) {
        const frame = this.frames.next();
        if (!frame) break;
        const { callId, message } = decodeRequest(frame);
        if (this.awaitingHello) this.greet(message);
        else void this.serve(callId, message, frame);
      }
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      this.refuse(error.message);
    }
    if (this.ended || this.paused === this.full) return;
    this.paused = this.full;
    if (this.paused) this.connection.pause();
    else this.connection.resume();
  }

  private greet(request: Request): void {
    const { clusterId, bookieName } = this.identity;
    if (request.kind !== 'hello' || request.clusterId !== clusterId || request.bookieName !== bookieName) {
      this.refuse(`this is bookie ${bookieName} of cluster ${clusterId}, and the client asked for another`);
      return;
    }
    this.awaitingHello?.cancel();
    this.awaitingHello = undefined;
    this.frames.maxFrameBytes = MAX_FRAME_BYTES;
  }

  private refuse(reason: string): void {
    this.runtime.logger.warn({ remote: this.connection.remote, reason }, 'closing a bookie connection');
    this.reply(0, { kind: 'error', code: 'BAD_REQUEST', message: reason });
    this.ended = true;
    this.connection.end();
  }

  private async serve(callId: number, request: Request, frame: Buffer): Promise<void> {
    const heldBytes = request.kind === 'read' ? Math.max(request.maxBytes, LEAST_READ_BYTES) : frame.length;
    const cost = CALL_OVERHEAD_BYTES * (request.kind === 'add' ? request.entries.length : 1) + heldBytes;
    const addCost = request.kind === 'add' ? cost : 0;
    this.workingBytes += cost;
    this.addingBytes += addCost;
    try {
      this.reply(callId, await this.answer(request));
      // After a refusal, others of its entries may still be waiting for the journal.
      this.runtime.buffers.giveBack(frame);
    } catch (error) {
      const code = error instanceof BookieError ? error.code : 'UNAVAILABLE';
      this.reply(callId, { kind: 'error', code, message: toError(error).message });
    }
    this.workingBytes -= cost;
    this.addingBytes -= addCost;
    if (this.paused) this.serveFrames();
  }

  private async answer(request: Request): Promise<Reply> {
    switch (request.kind) {
      case 'add': {
        const { incarnation, recovery, entries } = request;
        // The entries of one journal group share a promise.
        await Promise.all(new Set(entries.map((entry) => this.bookie.add({ incarnation, recovery, entry }))));
        return { kind: 'done' };
      }
      case 'read':
        return this.bookie.read(request);
      case 'lastConfirmed':
        return { kind: 'mark', lastConfirmed: await this.bookie.lastConfirmed(request) };
      case 'publishConfirmed':
        await this.bookie.publishConfirmed(request);
        return { kind: 'done' };
      case 'hello':
        throw new BookieError('BAD_REQUEST', 'the connection has said hello already');
    }
  }

  private reply(callId: number, reply: Reply): void {
    for (const piece of encodeReply(callId, reply)) this.connection.write(piece);
  }
}
