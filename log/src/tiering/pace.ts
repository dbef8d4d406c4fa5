import { type Clock, MiB, sleep } from '@varve/runtime';
import { firstAppendTimeOf } from '../compaction/groups.ts';
import type { Pace } from '../objects/bucket.ts';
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
  const startTime = Math.min(lastAppendTime, clock.now());
  let movedBytes = 0;
  return async (bytes) => {
    const waitMs = startTime + (allMs * movedBytes) / allBytes - clock.now();
    movedBytes += bytes;
    if (waitMs >= 1) await sleep(clock, Math.min(waitMs, allMs));
  };
}
