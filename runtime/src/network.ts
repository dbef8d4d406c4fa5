import type { Address } from './address.ts';

export interface ConnectionEvents {
  /** Set by a receiver that has finished with each chunk when `data` returns. It saves a copy. */
  readonly borrowsChunks?: boolean;
  /** The chunk is the receiver's to keep, unless it only borrows. */
  data(chunk: Buffer): void;
  /** `unsentBytes` has fallen to zero. */
  drained(): void;
  /** Called once, last, and never from inside a call to the connection, whichever side closed. */
  closed(error?: Error): void;
}

/** An ordered byte stream. */
export interface Connection {
  readonly remote: Address;
  /** Bytes accepted by `write` that the system has not taken yet. The writer must bound it. */
  readonly unsentBytes: number;
  /** Nothing is delivered before this call. */
  start(events: ConnectionEvents): void;
  /**
   * Queues bytes, which the caller must leave unchanged. Writes made together leave together. A closed
   * connection ignores them.
   */
  write(bytes: Buffer): void;
  /** Stops `data` events at once, so that the peer's writes back up. */
  pause(): void;
  resume(): void;
  /** Stops `data` events, sends what is queued if the peer takes it soon, and closes. */
  end(): void;
  /** Closes at once, dropping what is queued. */
  destroy(): void;
}

export interface Listener {
  /** With the port that was picked, if port 0 was asked for. */
  readonly address: Address;
  /** Stops accepting. Open connections stay open. */
  close(): void;
}

/** Failures are errors with the system's `code`, such as `EADDRINUSE`, `ECONNREFUSED` or `ETIMEDOUT`. */
export interface Network {
  listen(address: Address, accept: (connection: Connection) => void): Promise<Listener>;
  connect(address: Address, timeoutMs: number): Promise<Connection>;
}
