import { type Clock, MiB } from '@varve/runtime';
import { firstAppendTimeOf } from '../compaction/groups.ts';
import { type Pace, spread } from '../pace.ts';
import type { Segment } from '../segments/segment.ts';

const LONGEST_MS = 20_000;
const SLOWEST_BYTES_PER_MS = (16 * MiB) / 1000;
/** Of the time that the segment took to fill, so that copying always keeps up. */
const SHARE_OF_FILLING = 3 / 4;

/**
 * Spreads the copying of a segment and its reading back over the seconds after its last record, since a burst would hold
 * up publishing. A copy that is late, as after a wait for its turn, goes at full speed.
 */
export function paceAfterClosing(clock: Clock, segment: Segment): Pace {
  const { lastAppendTime } = segment;
  const allBytes = 2 * segment.bytes;
  const fillingMs = lastAppendTime - firstAppendTimeOf(segment);
  const allMs = Math.min(LONGEST_MS, allBytes / SLOWEST_BYTES_PER_MS, SHARE_OF_FILLING * fillingMs);
  // The clock that stamped the segment may have been ahead of this one.
  const lateMs = Math.max(clock.now() - lastAppendTime, 0);
  return spread(clock, {
    startMs: clock.monotonic() - lateMs,
    bytesPerMs: allBytes / allMs,
    longestMs: allMs,
  });
}
