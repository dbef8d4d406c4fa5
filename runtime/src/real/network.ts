import { once } from 'node:events';
import { type AddressInfo, createConnection, createServer } from 'node:net';
import { type Address, formatAddress } from '../address.ts';
import type { Connection, Listener, Network } from '../network.ts';
import { systemError } from '../system-error.ts';
import { realClock } from './clock.ts';
import { SocketConnection } from './socket-connection.ts';

/** Keep-alive probes find a peer that vanished while neither side had anything to say. */
const SOCKET_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 } as const;

async function listen({ host, port }: Address, accept: (connection: Connection) => void): Promise<Listener> {
  const server = createServer(SOCKET_OPTIONS, (socket) => accept(new SocketConnection(socket)));
  server.listen({ host, port });
  await once(server, 'listening');
  // A failed accept, as when descriptors run out, costs that one connection. The listener carries on.
  server.on('error', () => undefined);
  const bound = server.address() as AddressInfo;
  return { address: { host, port: bound.port }, close: () => void server.close() };
}

async function connect(address: Address, timeoutMs: number): Promise<Connection> {
  const socket = createConnection({ host: address.host, port: address.port, ...SOCKET_OPTIONS });
  const timeout = realClock.after(timeoutMs, () => {
    socket.destroy(systemError('ETIMEDOUT', `connect to ${formatAddress(address)}`));
  });
  try {
    await once(socket, 'connect');
    return new SocketConnection(socket);
  } finally {
    timeout.cancel();
  }
}

export const realNetwork: Network = { listen, connect };
