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
 * ask for. This moves a connection that has not been read yet to such a socket, which starts paused. All of them
 * read into the same memory, so a chunk is good only until `lend` returns.
 *
 * The handle is not part of Node's public interface. Where it is not as expected, and under TLS, the result is nothing.
 */
export function withSharedReads(socket: Socket, lend: (chunk: Buffer) => void): Socket | undefined {
  const inner = socket as WithHandle;
  const handle = inner._handle;
  const isMovable = typeof handle?.useUserBuffer === 'function' && !(socket instanceof TLSSocket);
  if (!isMovable || socket.bytesRead > 0) return undefined;

  sharedMemory ??= Buffer.allocUnsafeSlow(READ_BYTES);
  const buffer = sharedMemory;
  const callback = (bytes: number): boolean => {
    lend(buffer.subarray(0, bytes));
    return true;
  };
  const { allowHalfOpen } = socket;
  inner._handle = null;
  socket.destroy();
  const options = { handle, allowHalfOpen, onread: { buffer, callback } };
  // With `pauseOnCreate`, the first `resume` would leave a read for the next tick, which undoes a pause made meanwhile.
  return new Socket(options as SocketConstructorOpts).pause();
}
