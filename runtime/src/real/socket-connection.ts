import type { Socket } from 'node:net';
import type { Address } from '../address.ts';
import { invariant } from '../errors.ts';
import type { Connection, ConnectionEvents } from '../network.ts';
import { SharedReads } from './shared-reads.ts';

const END_GRACE_MS = 2000;
/** Pieces smaller than this, on average, cost less to copy together than to hand over one by one. */
const SMALL_PIECE_BYTES = 1024;
/** Destroyed with no error, a socket makes one for each unsent piece, and their stacks stall the process. */
const DESTROYED = new Error('the connection was destroyed');

export class SocketConnection implements Connection {
  readonly remote: Address;
  unsentBytes = 0;
  private readonly socket: Socket;
  private readonly inflow: { pause(): void; resume(): void };
  private state: 'open' | 'ending' | 'closed' = 'open';
  private events: ConnectionEvents | undefined;
  private paused = false;
  private error: Error | undefined;
  private graceTimer: NodeJS.Timeout | undefined;
  /** This turn's writes. */
  private corked: Buffer[] = [];
  private corkedBytes = 0;

  constructor(given: Socket) {
    // A socket that was reset before it was accepted has no address.
    this.remote = { host: given.remoteAddress ?? 'unknown', port: given.remotePort ?? 0 };
    const shared = SharedReads.suits(given) ? new SharedReads(given, (chunk) => this.lend(chunk)) : undefined;
    const socket = shared?.socket ?? given;
    this.socket = socket;
    this.inflow = shared ?? given;
    this.inflow.pause();
    socket.on('data', (chunk: Buffer) => {
      if (this.state === 'open') this.events?.data(chunk);
    });
    socket.on('end', () => this.end());
    socket.on('error', (error) => {
      if (error !== DESTROYED) this.error ??= error;
    });
    socket.on('close', () => this.onClose());
  }

  start(events: ConnectionEvents): void {
    invariant(this.events === undefined, 'a connection is started once');
    this.events = events;
    if (this.state === 'closed') process.nextTick(() => events.closed(this.error));
    else if (!this.paused) this.inflow.resume();
  }

  write(bytes: Buffer): void {
    if (this.state !== 'open' || bytes.length === 0) return;
    if (this.corked.length === 0) process.nextTick(() => this.flush());
    this.corked.push(bytes);
    this.corkedBytes += bytes.length;
    this.unsentBytes += bytes.length;
  }

  pause(): void {
    this.paused = true;
    if (this.state === 'open') this.inflow.pause();
  }

  resume(): void {
    this.paused = false;
    if (this.events !== undefined) this.inflow.resume();
  }

  end(): void {
    if (this.state !== 'open') return;
    this.state = 'ending';
    this.flush();
    this.socket.end();
    // Read on and discard: closing on unread bytes resets the connection, and the peer may lose our last ones.
    this.inflow.resume();
    this.graceTimer = setTimeout(() => this.socket.destroy(DESTROYED), END_GRACE_MS);
  }

  destroy(): void {
    if (this.state === 'open') this.state = 'ending';
    this.socket.destroy(DESTROYED);
  }

  private lend(chunk: Buffer): void {
    if (this.state === 'open') this.events?.data(this.events.borrowsChunks ? chunk : Buffer.from(chunk));
  }

  private flush(): void {
    const bytes = this.corkedBytes;
    let pieces = this.corked;
    this.corked = [];
    this.corkedBytes = 0;
    if (bytes === 0 || !this.socket.writable) return;

    if (pieces.length > 1 && bytes < pieces.length * SMALL_PIECE_BYTES)
      pieces = [Buffer.concat(pieces, bytes)];
    const last = pieces.length - 1;
    this.socket.cork();
    pieces.forEach((piece, index) => {
      this.socket.write(piece, index === last ? (error) => this.onSent(bytes, error) : undefined);
    });
    this.socket.uncork();
  }

  private onSent(bytes: number, error: Error | null | undefined): void {
    if (error || this.state === 'closed') return;
    this.unsentBytes -= bytes;
    if (this.unsentBytes === 0 && this.state === 'open') this.events?.drained();
  }

  private onClose(): void {
    this.state = 'closed';
    this.unsentBytes = 0;
    clearTimeout(this.graceTimer);
    this.events?.closed(this.error);
  }
}
