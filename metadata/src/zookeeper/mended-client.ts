// The only module that touches the private state of node-zookeeper-client. It is written against the source
// of version 1.1.3: read that again before changing the pinned version.

import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { type Address, toError } from '@varve/runtime';
import zookeeper, { type Client, type Transaction } from 'node-zookeeper-client';

interface ConnectionManager extends EventEmitter {
  socket?: Socket;
  pendingBuffer: Buffer | null;
  connectTimeoutHandler: NodeJS.Timeout | null;
  packetQueue: EventEmitter & { queue: unknown[] };
  watcherManager: object;
  findNextServer(dial: (server: Address) => void): void;
  onSocketData(chunk: Buffer): void;
}

/** Each reply begins with the size of its rest. */
const SIZE_BYTES = 4;
const MANAGER_STATE = { disconnected: 0, connected: 2, expired: -3 } as const;

export interface ClientEvents {
  /** The client has no socket, and gets none until `dial` is called. */
  needsServer(dial: (server: Address) => void): void;
  connected(): void;
  /** The socket has closed, whether or not its handshake had finished. */
  disconnected(): void;
  expired(): void;
  watchFired(path: string): void;
  garbled(cause: Error): void;
}

export interface MendedClient {
  readonly client: Client;
  /** Destroys the socket, after which the client asks for a server again. */
  dropConnection(): void;
}

export function createMendedClient(sessionTimeoutMs: number, events: ClientEvents): MendedClient {
  // A retry inside the library would hide that the first attempt may have been applied (M2).
  const client = zookeeper.createClient('unused', { sessionTimeout: sessionTimeoutMs, retries: 0 });
  const manager = (client as Client & { connectionManager: ConnectionManager }).connectionManager;

  // The library's own choice of server cannot spell IPv6, and waits on a timer that cannot be cancelled.
  manager.findNextServer = events.needsServer;
  forwardWatchEvents(manager, events);
  cutReplies(manager, events);
  gatherWrites(manager);

  manager.on('state', (state: number) => {
    if (state === MANAGER_STATE.connected) events.connected();
    if (state === MANAGER_STATE.expired) events.expired();
    if (state === MANAGER_STATE.disconnected) {
      forgetConnection(manager);
      events.disconnected();
    }
  });
  return { client, dropConnection: () => manager.socket?.destroy() };
}

/** The library turns version 0 into "any version", which would void a compare-and-set. */
export function setVersionOfLastOperation(transaction: Transaction, version: number): void {
  const last = (transaction as Transaction & { ops: Array<{ version?: number }> }).ops.at(-1);
  if (last) last.version = version;
}

function forgetConnection(manager: ConnectionManager): void {
  // Half a reply would be read as the start of the next handshake, and cost the session.
  manager.pendingBuffer = null;
  // Callers have been told that these requests are lost, so they must not go out later.
  manager.packetQueue.queue.length = 0;
  clearTimeout(manager.connectTimeoutHandler ?? undefined);
}

/** The library cannot forget a watcher, and renews them all in one request that can outgrow the limit. */
function forwardWatchEvents(manager: ConnectionManager, events: ClientEvents): void {
  const keepNothing = () => undefined;
  manager.watcherManager = {
    registerDataWatcher: keepNothing,
    registerChildWatcher: keepNothing,
    registerExistenceWatcher: keepNothing,
    isEmpty: () => true,
    emit: ({ path }: { path: string }) => events.watchFired(path),
  };
}

/**
 * The library copies all that follows a reply before it reads the next, so it is given one at a time. What it
 * throws while it parses one would otherwise end the process.
 */
function cutReplies(manager: ConnectionManager, events: ClientEvents): void {
  const parse = manager.onSocketData.bind(manager);
  manager.onSocketData = (chunk) => {
    const { socket } = manager;
    try {
      let start = 0;
      while (start < chunk.length && socket?.destroyed === false) {
        const canCut = !manager.pendingBuffer && start + SIZE_BYTES <= chunk.length;
        const end = start + (canCut ? SIZE_BYTES + chunk.readUInt32BE(start) : missingBytesOf(manager));
        parse(chunk.subarray(start, end));
        start = end;
      }
    } catch (thrown) {
      socket?.destroy();
      events.garbled(toError(thrown));
    }
  };
}

/** Of the reply that has begun to arrive, or else of its size. */
function missingBytesOf({ pendingBuffer }: ConnectionManager): number {
  const arrived = pendingBuffer?.length ?? 0;
  const size = pendingBuffer && arrived >= SIZE_BYTES ? pendingBuffer.readUInt32BE(0) : 0;
  return SIZE_BYTES + size - arrived;
}

/** The library makes a system call for each request. */
function gatherWrites(manager: ConnectionManager): void {
  manager.packetQueue.prependListener('readable', () => {
    const { socket } = manager;
    if (!socket || socket.writableCorked > 0) return;
    socket.cork();
    process.nextTick(() => socket.uncork());
  });
}

/**
 * The library throws on an error code that is newer than it is, such as "session moved" or "throttled". It also
 * takes a stack trace for each missing node. Only the code is ever read.
 */
function simplifyErrors(): void {
  const exceptions = zookeeper.Exception as unknown as { create(code: number): unknown };
  exceptions.create = (code) => ({ code, getCode: () => code });
}

simplifyErrors();
