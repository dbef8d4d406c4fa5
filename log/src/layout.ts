import type { PartitionLog } from './partition-log.ts';
import { ledgerCopyOf, type Segment } from './segments/segment.ts';

/** Of each list, so many of the newest segments are told of one by one. */
const SINGLE_SEGMENTS = 200;
/** Older ones are joined while they are kept in the same places, into at most so many stretches. */
const JOINED_STRETCHES = 50;

/** `shared` is a diskless partition's tail, in objects that it shares with others. `source` is a followed table. */
export const PLACES = ['ledger', 'object', 'parquet', 'shared', 'source'] as const;
type Place = (typeof PLACES)[number];

/** One segment, or several neighbours. */
export interface Stretch {
  readonly firstOffset: number;
  readonly endOffset: number;
  readonly bytes: number;
  readonly segmentCount: number;
  readonly state: 'open' | 'closed' | 'compacted';
  readonly places: readonly Place[];
  readonly lastAppendTime: number;
  /** Only for one segment. */
  readonly ledgerId?: number | undefined;
}

/** The compacted list and then the raw one, each oldest first. Its size does not grow with the partition's history. */
export async function layoutOf(log: PartitionLog): Promise<Stretch[]> {
  const compacted = new Stretches();
  for (const segment of log.compacted.list.segments) compacted.add(stretchOf(segment, 'compacted'));
  const raw = new Stretches();
  const closedEnd = log.index.head.endOffset;
  for await (const segment of log.segments()) {
    raw.add(stretchOf(segment, segment.endOffset > closedEnd ? 'open' : 'closed'));
  }
  return [...compacted.all, ...raw.all];
}

/** Takes segments oldest first. */
export class Stretches {
  private readonly joined: Stretch[] = [];
  private readonly single: Stretch[] = [];

  get all(): Stretch[] {
    return [...this.joined, ...this.single];
  }

  add(stretch: Stretch): void {
    this.single.push(stretch);
    const oldest = this.single.length > SINGLE_SEGMENTS ? this.single.shift() : undefined;
    if (!oldest) return;
    const last = this.joined.at(-1);
    const isAlike = last?.places.join() === oldest.places.join();
    if (last && (isAlike || this.joined.length === JOINED_STRETCHES))
      this.joined.splice(-1, 1, join(last, oldest));
    else this.joined.push(oldest);
  }
}

function stretchOf(segment: Segment, state: Stretch['state']): Stretch {
  const { firstOffset, endOffset, bytes, lastAppendTime } = segment;
  const held = segment.copies.map((copy) => (copy.kind === 'object' && copy.parquet ? 'parquet' : copy.kind));
  const places = held.length > 0 ? inOrder(held) : (['shared'] as const);
  const ledgerId = ledgerCopyOf(segment)?.ledgerId;
  return { firstOffset, endOffset, bytes, segmentCount: 1, state, places, lastAppendTime, ledgerId };
}

function join(older: Stretch, newer: Stretch): Stretch {
  return {
    ...newer,
    firstOffset: older.firstOffset,
    bytes: older.bytes + newer.bytes,
    segmentCount: older.segmentCount + newer.segmentCount,
    places: inOrder([...older.places, ...newer.places]),
    ledgerId: undefined,
  };
}

function inOrder(places: readonly Place[]): Place[] {
  return PLACES.filter((place) => places.includes(place));
}
