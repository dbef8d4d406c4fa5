import type { Cursor, Log, LogEntry } from '@varve/log';
import type { Logger, Runtime } from '@varve/runtime';
import type { Consumer } from './consumer.ts';

export interface DispatchContext {
  readonly runtime: Runtime;
  /** Names the topic and the subscription. */
  readonly logger: Logger;
  readonly log: Log;
  readonly cursor: Cursor;
}

/** The offsets of one entry. */
export type Span = Pick<LogEntry, 'firstOffset' | 'endOffset'>;

/** Decides which consumer gets which entry. It lives for as long as its subscription has consumers. */
export interface Dispatcher {
  added(consumer: Consumer): void;
  removed(consumer: Consumer): void;
  consumerReady(consumer: Consumer): void;
  /** The entry that starts at `offset`, if the dispatcher happens to know it without a read. */
  spanAt(offset: number): Span | undefined;
  /** Every record of the entry that starts at `offset` has been acknowledged. */
  completed(offset: number): void;
  /** @param offsets the entries that the consumer wants again; all that it holds, if there are none */
  redeliver(consumer: Consumer, offsets: readonly number[]): void;
  /** Sends nothing until `event`, which must not reject. */
  pauseUntil(event: Promise<void>): void;
  stop(): void;
}

/** The first offset from `from` on that is kept and unacknowledged, if the log has reached one. */
export function nextUnacknowledged({ log, cursor }: DispatchContext, from: number): number | undefined {
  // Retention passes readers by, since they hold nothing back.
  if (cursor.acknowledged.mark < log.startOffset) cursor.acknowledge(0, log.startOffset);
  const offset = cursor.acknowledged.nextMissing(from, log.endOffset);
  return offset < log.endOffset ? offset : undefined;
}
