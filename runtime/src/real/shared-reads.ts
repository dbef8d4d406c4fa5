import { Socket, type SocketConstructorOpts } from 'node:net';
import { TLSSocket } from 'node:tls';
import { KiB } from '../bytes.ts';

/** Small enough to stay in a core's own cache. */
const READ_BYTES = 256 * KiB;
let sharedMemory: Buffer | undefined;

interface WithHandle {
  _handle?: { useUserBuffer?: unknown } | null;
}

/**
 * Node allocates 64 KiB for each read of a socket, unless the socket was made with `onread`, which a server cannot
 * ask for. This moves a connection to such a socket. All of them read into the same memory, so a chunk is good only
 * until `lend` returns. It starts paused.
 */
export class SharedReads {
  /** Takes the place of the one that was given. */
  readonly socket: Socket;
  private isPaused = true;
  /** A pause stops the socket only once something comes, so that until then a peer that leaves is noticed. */
  private held: Buffer | undefined;

  /** The handle is not part of Node's public interface, so it may not be as expected. */
  static suits(socket: Socket): boolean {
    const canShare = typeof (socket as WithHandle)._handle?.useUserBuffer === 'function';
    return canShare && !(socket instanceof TLSSocket) && socket.bytesRead === 0;
  }

  constructor(
    given: Socket,
    private readonly lend: (chunk: Buffer) => void,
  ) {
    sharedMemory ??= Buffer.allocUnsafeSlow(READ_BYTES);
    const buffer = sharedMemory;
    const onread = { buffer, callback: (bytes: number): boolean => this.receive(buffer.subarray(0, bytes)) };
    const options = { handle: (given as WithHandle)._handle, allowHalfOpen: given.allowHalfOpen, onread };
    (given as WithHandle)._handle = null;
    given.destroy();
    this.socket = new Socket(options as SocketConstructorOpts);
  }

  pause(): void {
    this.isPaused = true;
  }

  resume(): void {
    this.isPaused = false;
    if (this.held) process.nextTick(() => this.release());
  }

  /** Returns whether the socket may go on reading. */
  private receive(chunk: Buffer): boolean {
    if (this.isPaused || this.held) this.held = Buffer.concat(this.held ? [this.held, chunk] : [chunk]);
    else this.lend(chunk);
    return this.held === undefined;
  }

  private release(): void {
    const { held } = this;
    if (!held || this.isPaused) return;
    this.held = undefined;
    this.lend(held);
    this.socket.resume();
  }
}
