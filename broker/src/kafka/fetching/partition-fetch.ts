import { LONGEST_REMOVAL, type LogEntry } from '@varve/log';
import { emptyKafkaBatch } from '@varve/protocol/across';
import {
  BATCH_HEADER_BYTES,
  type OutgoingResponse,
  placeBatch,
  type RequestOf,
  readBatchHeader,
} from '@varve/protocol/kafka';
import { BrokerError } from '../../broker-error.ts';
import type { Tap } from '../../topics/tap.ts';
import type { Call } from '../call.ts';
import { KafkaError, refusalOf } from '../refusals.ts';
import { checkLeaderEpoch } from './leader-epochs.ts';

const FIRST_VERSION_WITH_ZSTD = 10;
const NO_OFFSET = -1;

export type WantedPartition = RequestOf<'fetch'>['topics'][number]['partitions'][number];
type Answer = OutgoingResponse<'fetch'>['topics'][number]['partitions'][number];

/** What the partitions of one fetch share. */
export interface Gathering {
  readonly call: Call;
  readonly readsCommitted: boolean;
  /** Whether a batch of this size can go in the response. The first always can. */
  fits(bytes: number, roomInPartition: number): boolean;
  took(bytes: number): void;
  /** Whether another read may be begun. */
  readonly mayRead: boolean;
  /** The response waits for this a little, and looks again after it. */
  waitFor(work: Promise<void>): void;
  lookAgainIn(delayMs: number): void;
  /** Something has happened that the client must hear of now. */
  hurry(): void;
}

/** One partition's share of a fetch. `fill` never waits: what is not in memory is asked for, and taken next time. */
export class PartitionFetch {
  private readonly pieces: Buffer[] = [];
  private tap: Tap | undefined;
  private nextOffset: number;
  /** Where the entries with no record began, if those are the last that were taken. */
  private emptyFrom: number | undefined;
  private room: number;
  /** Read from the bookies, and not taken yet, last first. The cache may have let them go. */
  private read: LogEntry[] = [];
  private converted: { readonly entry: LogEntry; readonly batch: Buffer } | undefined;
  private isWaiting = false;
  private isDone = false;
  private errorCode: number | undefined;
  private preferredReplica: number | undefined;

  constructor(
    private readonly gathering: Gathering,
    readonly wanted: WantedPartition,
  ) {
    this.nextOffset = wanted.fetchOffset;
    this.room = wanted.maxBytes;
  }

  /** @param nearer names a broker that the client had better read from, if there is one */
  async begin(opening: Tap | Promise<Tap>, nearer: (tap: Tap) => number | undefined): Promise<void> {
    const { fetchOffset, currentLeaderEpoch } = this.wanted;
    try {
      const tap = await opening;
      checkLeaderEpoch(tap, currentLeaderEpoch);
      if (fetchOffset > tap.log.endOffset && !(await tap.reaches(fetchOffset))) throw outOfRange();
      if (fetchOffset < tap.log.startOffset) throw outOfRange();
      this.tap = tap;
      this.preferredReplica = nearer(tap);
      if (this.preferredReplica !== undefined) this.finishAtOnce();
    } catch (error) {
      this.fail(error);
    }
  }

  /** @param endMs after this it stops, once it has looked at an entry */
  fill(endMs: number): void {
    const { tap } = this;
    if (!tap || this.isDone) return;
    try {
      if (!tap.isOpen) throw new BrokerError('NOT_HERE', 'the topic is being unloaded');
      if (this.nextOffset < tap.log.startOffset) throw outOfRange();
      const { clock } = this.gathering.call.runtime;
      while (!this.isWaiting && !this.isDone && this.nextOffset < tap.log.endOffset) {
        if (!this.takeNext(tap)) return;
        if (clock.monotonic() < endMs) continue;
        this.gathering.lookAgainIn(1);
        return;
      }
    } catch (error) {
      this.fail(error);
    }
  }

  answer(): Answer {
    const { index } = this.wanted;
    const { tap, errorCode } = this;
    if (!tap || errorCode !== undefined) return { index, errorCode, highWatermark: NO_OFFSET, records: [] };
    const { startOffset, endOffset } = tap.log;
    return {
      index,
      highWatermark: endOffset,
      lastStableOffset: endOffset,
      logStartOffset: startOffset,
      abortedTransactions: this.gathering.readsCommitted ? [] : null,
      preferredReadReplica: this.preferredReplica,
      records: [...this.pieces, ...this.emptyEnding(tap)],
    };
  }

  /** False if it must be tried again later. */
  private takeNext(tap: Tap): boolean {
    const restMs = tap.restMs;
    if (restMs > 0) this.gathering.lookAgainIn(restMs);
    const entry = restMs > 0 ? undefined : this.nextEntry(tap);
    if (!entry) return false;
    // What does not fit as it is stored is not worth converting.
    this.isDone = !this.gathering.fits(entry.payload.length, this.room);
    const batch = this.isDone ? undefined : this.batchOf(entry, tap);
    if (!batch) return false;
    // It takes no room, so that the record after it is still the first. Some clients move on only by records.
    if (batch.length === BATCH_HEADER_BYTES) {
      this.emptyFrom ??= entry.firstOffset;
      this.movePast(entry);
      return true;
    }
    this.isDone = !this.gathering.fits(batch.length, this.room);
    if (this.isDone) return false;
    if (
      this.gathering.call.version < FIRST_VERSION_WITH_ZSTD &&
      readBatchHeader(batch).compression === 'zstd'
    )
      throw new KafkaError('unsupportedCompressionType', 'zstd needs version 10 of Fetch');

    this.pieces.push(...placeBatch(batch, entry.firstOffset, this.epochOf(tap)));
    this.emptyFrom = undefined;
    this.movePast(entry);
    this.room -= batch.length;
    this.gathering.took(batch.length);
    tap.charge(entry.survivors ? readBatchHeader(batch).recordCount : entry.recordCount, batch.length);
    return true;
  }

  private movePast(entry: LogEntry): void {
    this.nextOffset = entry.endOffset;
    if (this.read.at(-1) === entry) this.read.pop();
  }

  /** One batch with no records, which moves a client past all the entries that had none. */
  private emptyEnding(tap: Tap): Buffer[] {
    if (this.emptyFrom === undefined) return [];
    const span = Math.min(this.nextOffset - this.emptyFrom, LONGEST_REMOVAL);
    return placeBatch(emptyKafkaBatch(span), this.nextOffset - span, this.epochOf(tap));
  }

  private epochOf({ partition }: Tap): number {
    return partition.epoch ?? this.wanted.currentLeaderEpoch;
  }

  private nextEntry({ log }: Tap): LogEntry | undefined {
    const entry = this.converted?.entry ?? this.read.at(-1) ?? log.peek(this.nextOffset);
    if (entry || !this.gathering.mayRead) return entry;
    const { endOffset } = log;
    this.waitFor(log.read(this.nextOffset), (entries) => {
      this.read = entries.toReversed();
      if (entries.length > 0) return;
      // All that is left is on record as lost.
      this.emptyFrom ??= this.nextOffset;
      this.nextOffset = endOffset;
    });
    return undefined;
  }

  private batchOf(entry: LogEntry, { partition }: Tap): Buffer | undefined {
    const batch = this.converted?.batch ?? partition.context.kafkaBatches.of(entry, partition);
    this.converted = undefined;
    if (!(batch instanceof Promise)) return batch;
    this.waitFor(batch, (ready) => {
      this.converted = { entry, batch: ready };
    });
    return undefined;
  }

  private waitFor<T>(work: Promise<T>, take: (result: T) => void): void {
    this.isWaiting = true;
    const taken = work.then(take, (error: unknown) => this.fail(error));
    this.gathering.waitFor(
      taken.then(() => {
        this.isWaiting = false;
      }),
    );
  }

  /** What has been gathered is still good, and the next fetch meets the error. */
  private fail(error: unknown): void {
    if (this.pieces.length === 0) this.errorCode = refusalOf(error, this.gathering.call).errorCode;
    this.finishAtOnce();
  }

  private finishAtOnce(): void {
    this.isDone = true;
    this.gathering.hurry();
  }
}

function outOfRange(): KafkaError {
  return new KafkaError('offsetOutOfRange');
}
