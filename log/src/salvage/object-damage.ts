import { isObjectFault } from '@varve/runtime';
import type { Span } from '../entry.ts';
import { mergeGaps } from '../gaps.ts';
import type { LogContext } from '../log-context.ts';
import { blocksIn } from '../objects/object-format.ts';
import { SegmentObject, type StretchDecoder } from '../objects/segment-object.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import { spanOfStretch } from '../segments/object-segment.ts';
import type { ObjectCopy, Segment } from '../segments/segment.ts';
import type { Tables } from '../table/tables.ts';

/** The offsets that a segment's object does not give. A store that fails, or is the wrong one, proves nothing (L4). */
export async function holesInObject(
  { bucket, tables }: LogContext,
  segment: Segment,
  copy: ObjectCopy,
): Promise<Span[]> {
  if (!bucket) throw noObjectStore();
  const decode = copy.parquet ? replayingOnce(tables) : blocksIn;
  return bucket.vouchFor(() => holesIn(new SegmentObject(bucket.store, copy), segment, decode));
}

/** Replaying is slow, and one build wrote the whole file, so one stretch shows whether this one can read it. */
function replayingOnce(tables: Tables | undefined): StretchDecoder {
  if (!tables) throw noObjectStore();
  let isFirst = true;
  return async (bytes, stretch) => {
    if (!isFirst) return [];
    isFirst = false;
    return [await tables.replay(bytes, stretch, false)];
  };
}

async function holesIn(object: SegmentObject, segment: Segment, decode: StretchDecoder): Promise<Span[]> {
  try {
    const stretches = await object.index();
    const damaged = await object.damagedAmong(stretches, { decode });
    return mergeGaps(damaged.map((stretch) => spanOfStretch(segment, stretches, stretches.indexOf(stretch))));
  } catch (error) {
    if (!isObjectFault(error)) throw error;
    return [{ firstOffset: segment.firstOffset, endOffset: segment.endOffset }];
  }
}
