import { firstIndexWhere } from '@varve/runtime';
import { LogError } from '../log-error.ts';
import { epochFaultOf, isSameBatch, StoredBatches, sequenceFaultOf } from '../producers/stored-batches.ts';
import { isRepeat, NO_SEQUENCES, StoredSequences } from '../producers/stored-sequences.ts';
import { NO_TIMESTAMP } from '../segments/segment.ts';
import {
  type CommitOf,
  DEDUPLICATES,
  FROM_GUEST,
  type ProducerState,
  type Share,
  type Unit,
} from './commit-records.ts';
import { sequenceStampOf } from './units.ts';

const NEVER = Number.POSITIVE_INFINITY;
const NONE_SKIPPED: readonly number[] = [];

export interface SharedObject {
  readonly key: string;
  readonly bytes: number;
  /** Of all the objects that were committed before it. */
  readonly bytesBefore: number;
  /** How many slices it still has. */
  uses: number;
}

/** A share that has been given its offsets, and is not in a segment yet. */
export interface Slice {
  readonly object: SharedObject;
  readonly startByte: number;
  readonly endByte: number;
  readonly checksum: number;
  readonly firstOffset: number;
  readonly endOffset: number;
  readonly appendTime: number;
  readonly greatestTimestamp: number;
  /** When it should be filed. */
  readonly dueAt: number;
  /** The indexes of its entries that were repeats, or refused. */
  readonly skipped: readonly number[];
}

/** A unit's first offset; or that of what it repeats, if that is known; or why it is void. */
export type Verdict = number | { readonly repeats: number | undefined } | LogError;

/** One spell of a partition in the commit log: its end, its producers, and the slices that wait to be filed. */
export class Opening {
  readonly partitionKey: string;
  /** The path of its bundle's record. */
  readonly bundle: string;
  readonly kafka = new StoredBatches();
  readonly pulsar = new StoredSequences();
  /** In order, and with no offset left out up to `endOffset`. */
  slices: Slice[] = [];
  bytes = 0;
  dueAt = NEVER;
  endOffset: number;
  /** Clocks differ, and this never runs backwards. */
  lastAppendTime = 0;
  isReserved: boolean;
  isSealed = false;

  constructor(
    readonly id: number,
    given: Omit<CommitOf<'open'>, 'kind'>,
  ) {
    this.partitionKey = given.partitionKey;
    this.bundle = given.bundle;
    this.endOffset = given.endOffset;
    this.isReserved = given.isReserved;
    this.kafka.reset(given.producers.kafka);
    this.pulsar.reset(given.producers.pulsar);
  }

  get producers(): ProducerState {
    return { kafka: this.kafka.toStored(), pulsar: this.pulsar.toStored() };
  }

  /** Why a share with these flags would be void, if it would. */
  closureTo(flags: number): LogError | undefined {
    if (this.isSealed) return notDiskless();
    const isShutOut = this.isReserved && (flags & FROM_GUEST) !== 0;
    return isShutOut ? new LogError('RESERVED', 'a producer has the partition to itself') : undefined;
  }

  /** Gives a verdict on each of the share's units. */
  take(share: Share, object: SharedObject, startByte: number, time: number): Verdict[] {
    const [, flags, patienceMs, checksum, units] = share;
    const closure = this.closureTo(flags);
    if (closure) return units.map(() => closure);
    // As on ledgers, deduplication that is turned on knows only of what is written from then on.
    if (!(flags & DEDUPLICATES)) this.pulsar.reset(NO_SEQUENCES);
    const appendTime = Math.max(this.lastAppendTime, time);
    this.lastAppendTime = appendTime;
    this.kafka.forgetExpired(appendTime);

    const firstOffset = this.endOffset;
    const skipped: number[] = [];
    let entryIndex = 0;
    let endByte = startByte;
    let greatestTimestamp = NO_TIMESTAMP;
    const verdicts = units.map((unit) => {
      const [entryCount, recordCount, bytes, timestamp] = unit;
      const verdict = this.judge(unit, appendTime);
      if (typeof verdict === 'number') {
        this.endOffset += recordCount;
        greatestTimestamp = Math.max(greatestTimestamp, timestamp);
      } else {
        skipped.push(entryIndex);
      }
      entryIndex += entryCount;
      endByte += bytes;
      return verdict;
    });
    const { endOffset } = this;
    if (endOffset === firstOffset) return verdicts;
    this.add({
      object,
      startByte,
      endByte,
      checksum,
      firstOffset,
      endOffset,
      appendTime,
      greatestTimestamp,
      dueAt: appendTime + patienceMs,
      skipped: skipped.length > 0 ? skipped : NONE_SKIPPED,
    });
    return verdicts;
  }

  add(slice: Slice): void {
    this.slices.push(slice);
    this.bytes += sizeOf(slice);
    this.dueAt = Math.min(this.dueAt, slice.dueAt);
    slice.object.uses++;
  }

  /** The index of the first slice that ends after `offset`. */
  indexAt(offset: number): number {
    return firstIndexWhere(this.slices, ({ endOffset }) => endOffset > offset);
  }

  /** Returns the slices that it has dropped. */
  dropBelow(offset: number): Slice[] {
    const count = this.indexAt(offset);
    const dropped = this.slices.slice(0, count);
    this.slices = this.slices.slice(count);
    this.bytes -= sizeOfAll(dropped);
    this.dueAt = this.slices.reduce((earliest, { dueAt }) => Math.min(earliest, dueAt), NEVER);
    return dropped;
  }

  private judge([, recordCount, , , given]: Unit, appendTime: number): Verdict {
    const firstOffset = this.endOffset;
    if (!given) return firstOffset;
    if (given.length === 5) {
      const stamp = sequenceStampOf(given);
      if (isRepeat(stamp, this.pulsar.lastOf(stamp.producer), this.pulsar.chunks))
        return { repeats: undefined };
      this.pulsar.note(stamp);
      return firstOffset;
    }
    const [id, epoch, sequence] = given;
    const stamp = { id, epoch, sequence };
    const stored = this.kafka.of(id);
    const original = stored.find((batch) => isSameBatch(batch, stamp, recordCount));
    const fault = epochFaultOf(stamp, stored.at(-1));
    if (original && !fault) return { repeats: original.firstOffset };
    const refusal = fault ?? sequenceFaultOf(stamp, stored.at(-1));
    if (!refusal) this.kafka.note(id, { epoch, sequence, recordCount, firstOffset }, appendTime);
    return refusal ?? firstOffset;
  }
}

export function notDiskless(): LogError {
  return new LogError('NOT_DISKLESS', 'its storage class is changing');
}

export function sizeOf({ startByte, endByte }: Slice): number {
  return endByte - startByte;
}

export function sizeOfAll(slices: readonly Slice[]): number {
  return slices.reduce((sum, slice) => sum + sizeOf(slice), 0);
}

/** The order of shares in an object. A broker files whole bundles, and so finds their slices side by side. */
export function inObjectOrder(
  one: Pick<Opening, 'bundle' | 'id'>,
  other: Pick<Opening, 'bundle' | 'id'>,
): number {
  if (one.bundle === other.bundle) return one.id - other.id;
  return one.bundle < other.bundle ? -1 : 1;
}
