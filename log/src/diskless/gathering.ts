import { KiB } from '@varve/runtime';
import { type NewEntry, storedBytesOf } from '../entry.ts';
import type { LogError } from '../log-error.ts';
import type { AppendReceiver } from '../writing/appender.ts';
import { DEDUPLICATES, type Share, type Unit } from './commit-records.ts';
import { inObjectOrder, type Opening, type Verdict } from './opening.ts';
import { encodeShared } from './shared-format.ts';
import { addUnit } from './units.ts';

/** An object is cut short once its commit may be this large. */
const MAX_COMMIT_BYTES = 256 * KiB;
const SHARE_RECORD_BYTES = 40;
/** Positions count from 1, so a share that names this is void. */
const NO_OPENING = 0;

/** Where an entry is to go, and the settings that travel with it (O3). */
export interface Destination {
  readonly opening: Pick<Opening, 'id' | 'bundle'>;
  readonly flags: number;
  readonly patienceMs: number;
}

interface Lot {
  readonly destination: Destination;
  patienceMs: number;
  readonly entries: NewEntry[];
  readonly receivers: AppendReceiver[];
  readonly units: Unit[];
  checksum: number;
  /** Its entries have been refused, ahead of their commit. */
  isWithdrawn: boolean;
}

/** The entries of one shared object, from the first one's arrival until each has been answered. */
export class Gathering {
  private readonly lots: Lot[] = [];
  private readonly latestLots = new Map<number, Lot>();
  private entryBytes = 0;
  private commitBytes = 0;

  isFull(objectBytes: number): boolean {
    return this.entryBytes >= objectBytes || this.commitBytes >= MAX_COMMIT_BYTES;
  }

  add(destination: Destination, entry: NewEntry, receiver: AppendReceiver): void {
    const lot = this.lotFor(destination);
    this.commitBytes += addUnit(lot.units, entry, (destination.flags & DEDUPLICATES) !== 0);
    this.entryBytes += storedBytesOf(entry);
    lot.patienceMs = Math.min(lot.patienceMs, destination.patienceMs);
    lot.entries.push(entry);
    lot.receivers.push(receiver);
  }

  /** Nothing may be added after this. */
  encode(): Buffer {
    const lots = this.lots.sort((one, other) =>
      inObjectOrder(one.destination.opening, other.destination.opening),
    );
    const { bytes, checksums } = encodeShared(
      lots.map(({ entries }) => entries),
      this.entryBytes,
    );
    for (const [index, lot] of lots.entries()) lot.checksum = checksums[index] as number;
    return bytes;
  }

  /** Of what has been encoded. */
  get shares(): Share[] {
    return this.lots.map(({ destination: { opening, flags }, patienceMs, checksum, units, isWithdrawn }) => [
      isWithdrawn ? NO_OPENING : opening.id,
      flags,
      patienceMs,
      checksum,
      units,
    ]);
  }

  /** Fails the entries whose destination has closed to them. They stay void even if it opens again. */
  withdraw(closureOf: (destination: Destination) => LogError | undefined): void {
    for (const lot of this.pendingLots) {
      const closure = closureOf(lot.destination);
      if (!closure) continue;
      lot.isWithdrawn = true;
      for (const receiver of lot.receivers) receiver.failed(closure);
    }
  }

  /** @param verdicts for each of its shares */
  answer(verdicts: readonly (readonly Verdict[])[]): void {
    for (const [index, lot] of this.lots.entries())
      if (!lot.isWithdrawn) answerLot(lot, verdicts[index] as Verdict[]);
  }

  fail(error: LogError): void {
    for (const { receivers } of this.pendingLots) for (const receiver of receivers) receiver.failed(error);
  }

  private get pendingLots(): Lot[] {
    return this.lots.filter(({ isWithdrawn }) => !isWithdrawn);
  }

  private lotFor(destination: Destination): Lot {
    const { opening, flags, patienceMs } = destination;
    const latest = this.latestLots.get(opening.id);
    if (latest?.destination.flags === flags && !latest.isWithdrawn) return latest;
    const lot: Lot = {
      destination,
      patienceMs,
      entries: [],
      receivers: [],
      units: [],
      checksum: 0,
      isWithdrawn: false,
    };
    this.lots.push(lot);
    this.latestLots.set(opening.id, lot);
    this.commitBytes += SHARE_RECORD_BYTES;
    return lot;
  }
}

function answerLot({ units, entries, receivers }: Lot, verdicts: readonly Verdict[]): void {
  let index = 0;
  for (const [unitIndex, [entryCount]] of units.entries()) {
    let verdict = verdicts[unitIndex] as Verdict;
    for (const end = index + entryCount; index < end; index++) {
      const receiver = receivers[index] as AppendReceiver;
      if (typeof verdict === 'number') {
        receiver.appended(verdict);
        verdict += (entries[index] as NewEntry).recordCount;
      } else if ('repeats' in verdict) {
        receiver.repeated?.(verdict.repeats);
      } else {
        receiver.failed(verdict);
      }
    }
  }
}
