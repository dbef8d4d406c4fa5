import type { LogEntry, LogSettings, NewEntry } from '@varve/log';
import type { Report } from './violation.ts';

/** More than the log adds to an entry's payload, so that the size limit is never judged too strictly. */
const MOST_OVERHEAD_BYTES = 64;

export type Retention = Pick<LogSettings, 'retentionMs' | 'retentionBytes'>;

/** The appends made through one loaded instance of the partition. */
export class AppendStream {
  last: Attempt | undefined;
  readonly unsettled: Attempt[] = [];
}

export interface Attempt {
  readonly number: number;
  readonly entry: NewEntry;
  readonly submittedAt: number;
  readonly stream: AppendStream;
  readonly previous: Attempt | undefined;
  /** Known once it has been acknowledged or read. */
  firstOffset: number | undefined;
}

/** The widest reading of the log's bounds during a call: its end before, and its start after. */
export interface Bounds {
  readonly startAfter: number;
  readonly endBefore: number;
}

/** Judges all that the owners of one partition, past and present, are told of its entries. */
export class LogChecker {
  /** The greatest end offset that anyone has seen. */
  endSeen = 0;
  private readonly attempts: Attempt[] = [];
  private readonly byPayload = new Map<string, Attempt>();
  private readonly byOffset = new Map<number, Attempt>();
  private startSeen = 0;

  constructor(
    private readonly report: Report,
    public retention: Retention,
  ) {}

  /** Payloads must be unique. */
  submitted(stream: AppendStream, entry: NewEntry, submittedAt: number): Attempt {
    const number = this.attempts.length;
    const attempt = { number, entry, submittedAt, stream, previous: stream.last, firstOffset: undefined };
    this.attempts.push(attempt);
    this.byPayload.set(entry.payload.toString('latin1'), attempt);
    stream.last = attempt;
    stream.unsettled.push(attempt);
    return attempt;
  }

  appended(attempt: Attempt, firstOffset: number): void {
    this.settle(attempt);
    this.place(attempt, firstOffset);
  }

  /** Its outcome is unknown, so it may yet be read. */
  failed(attempt: Attempt): void {
    this.settle(attempt);
  }

  ended({ unsettled: [forgotten] }: AppendStream): void {
    if (forgotten) this.report('C2', `append ${forgotten.number} was never answered`);
  }

  loaded(endSeenBeforeLoading: number, endOffset: number): void {
    if (endOffset < endSeenBeforeLoading) {
      this.report('C1', `the log reached offset ${endSeenBeforeLoading}, and now ends at ${endOffset}`);
    }
    this.endSeen = Math.max(this.endSeen, endOffset);
  }

  read(from: number, entries: readonly LogEntry[], { startAfter, endBefore }: Bounds): void {
    const [first] = entries;
    if (
      (first?.firstOffset ?? endBefore) > Math.max(from, startAfter) ||
      (first && first.endOffset <= from)
    ) {
      this.report('C1', `a read from offset ${from} began at ${first?.firstOffset ?? 'the end'}`);
    }
    for (const [index, entry] of entries.entries()) {
      const expected = entries[index - 1]?.endOffset ?? entry.firstOffset;
      if (entry.firstOffset !== expected) {
        this.report('C1', `a read went from offset ${expected} to ${entry.firstOffset}`);
      }
      const attempt = this.byPayload.get(entry.payload.toString('latin1'));
      if (attempt && isFaithful(entry, attempt.entry)) this.place(attempt, entry.firstOffset);
      else this.report('C1 or D3', `the entry at offset ${entry.firstOffset} is not one that was appended`);
    }
  }

  foundByTime(timestamp: number, found: number, { startAfter, endBefore }: Bounds): void {
    const story = `a search for time ${timestamp} found offset ${found}`;
    for (let offset = startAfter; offset < found; offset++) {
      const passed = this.byOffset.get(offset);
      if (passed && passed.entry.timestamp >= timestamp) this.report('seek', `${story}, past ${offset}`);
    }
    const hit = this.byOffset.get(found);
    if (!hit || found === startAfter || found >= endBefore) return;
    if (hit.firstOffset !== found || hit.entry.timestamp < timestamp) {
      this.report('seek', `${story}, where no entry that late begins`);
    }
  }

  /** True if the start has moved. */
  startsAt(startOffset: number, now: number): boolean {
    if (startOffset <= this.startSeen) return false;
    this.startSeen = startOffset;
    const newest = this.byOffset.get(startOffset - 1);
    if (!newest || newest.submittedAt + this.retention.retentionMs <= now) return true;
    const later = this.attempts.slice(newest.number + 1);
    const laterBytes = later.reduce((sum, { entry }) => sum + entry.payload.length + MOST_OVERHEAD_BYTES, 0);
    if (laterBytes < this.retention.retentionBytes) {
      this.report('retention', `offset ${startOffset - 1} was deleted within both of its limits`);
    }
    return true;
  }

  private settle(attempt: Attempt): void {
    if (attempt.stream.unsettled.shift() === attempt) return;
    this.report('C1', `append ${attempt.number} was answered twice, or out of turn`);
  }

  /** What is kept of a stream is a prefix with no gaps, so one entry's place fixes those of all before it. */
  private place(latest: Attempt, firstOffset: number): void {
    let offset = firstOffset + latest.entry.recordCount;
    this.endSeen = Math.max(this.endSeen, offset);
    for (let attempt: Attempt | undefined = latest; attempt; attempt = attempt.previous) {
      offset -= attempt.entry.recordCount;
      if (attempt.firstOffset === offset) return;
      if (attempt.firstOffset !== undefined) {
        this.report('C1', `append ${attempt.number} is at both offset ${attempt.firstOffset} and ${offset}`);
        return;
      }
      attempt.firstOffset = offset;
      for (let index = 0; index < attempt.entry.recordCount; index++) this.claim(offset + index, attempt);
    }
  }

  private claim(offset: number, attempt: Attempt): void {
    const holder = this.byOffset.get(offset);
    if (holder)
      this.report('C1', `offset ${offset} names both append ${holder.number} and ${attempt.number}`);
    this.byOffset.set(offset, attempt);
  }
}

function isFaithful(read: LogEntry, sent: NewEntry): boolean {
  return (
    read.recordCount === sent.recordCount &&
    read.endOffset - read.firstOffset === sent.recordCount &&
    read.timestamp === sent.timestamp
  );
}
