import type { Log, LogEntry } from '@varve/log';
import { loadBatchCodec, readBatchHeader, timesOf } from '@varve/protocol/kafka';
import { type Clock, SerialQueue } from '@varve/runtime';
import { MAX_OPENED_BATCH_BYTES } from '../../messages/batches.ts';

export interface Found {
  readonly offset: number;
  readonly timestamp: number;
}

/** One request's searches by time. It opens one batch in a turn of the event loop, since any may be huge. */
export class TimeSearch {
  private readonly openings = new SerialQueue();

  constructor(private readonly clock: Clock) {}

  /** A Pulsar message goes by the time when it was published. */
  async firstSince(log: Log, timestamp: number): Promise<Found | undefined> {
    for await (const entry of log.scan(await log.offsetAt(timestamp))) {
      if (entry.timestamp < timestamp) continue;
      const offset = Math.max(entry.firstOffset, log.startOffset);
      if (entry.format !== 'kafka') return { offset, timestamp: entry.timestamp };
      const found = await this.openings.run(() => this.firstInBatch(entry, offset, timestamp));
      if (found) return found;
    }
    return undefined;
  }

  /** The log is indexed by the greatest time so far, so the greatest of all is the last that leads anywhere. */
  async greatestIn(log: Log): Promise<Found | undefined> {
    let reached = 0;
    let beyond = Number.MAX_SAFE_INTEGER;
    while (beyond - reached > 1) {
      const middle = reached + Math.floor((beyond - reached) / 2);
      const found = await this.firstSince(log, middle);
      if (found) reached = Math.max(middle, found.timestamp);
      else beyond = middle;
    }
    return this.firstSince(log, reached);
  }

  private async firstInBatch(entry: LogEntry, fromOffset: number, since: number): Promise<Found | undefined> {
    const codec = await loadBatchCodec(readBatchHeader(entry.payload).compression);
    await new Promise<void>((resolve) => this.clock.defer(resolve));
    for (const { offsetDelta, timestamp } of timesOf(entry.payload, codec, MAX_OPENED_BATCH_BYTES)) {
      const offset = entry.firstOffset + offsetDelta;
      if (offset >= fromOffset && timestamp >= since) return { offset, timestamp };
    }
    return undefined;
  }
}
