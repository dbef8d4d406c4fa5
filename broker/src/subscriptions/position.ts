import type { Log } from '@varve/log';
import { BrokerError } from '../broker-error.ts';

/** A place to start reading. `-Infinity` is the earliest offset and `Infinity` the latest. */
export type Position = { readonly offset: number } | { readonly timestamp: number };

export const EARLIEST: Position = { offset: Number.NEGATIVE_INFINITY };
export const LATEST: Position = { offset: Number.POSITIVE_INFINITY };

/** The first offset of the first entry that starts at or after the position, or else the end of the log. */
export async function offsetOf(log: Log, position: Position): Promise<number> {
  // An offset too great for any log means the latest.
  const wanted = 'offset' in position && Number.isSafeInteger(position.offset) ? position.offset : 0;
  if (!(await log.catchUp(wanted))) {
    throw new BrokerError('NOT_HERE', 'this broker has not seen that message yet; try again');
  }
  if ('timestamp' in position) return log.offsetAt(position.timestamp);
  if (position.offset <= log.startOffset) return log.startOffset;
  if (position.offset >= log.endOffset) return log.endOffset;
  const [entry] = await log.read(position.offset);
  if (!entry) return log.startOffset;
  return entry.firstOffset >= position.offset ? entry.firstOffset : entry.endOffset;
}
