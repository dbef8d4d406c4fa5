import { isObjectFault, listAll, objectMissing, objectUrl, type StoredObject, toError } from '@varve/runtime';
import pLimit from 'p-limit';
import type { Slice } from '../diskless/opening.ts';
import type { LogContext } from '../log-context.ts';
import { placeOfShared, sharedPrefix } from '../objects/object-keys.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import type { MissingCopy } from './missing-copies.ts';

const SLICES_AT_ONCE = 16;

/** Filing goes on meanwhile, so a slice counts as missing only if the commit log still has it afterwards. */
export async function missingSlices(
  { bucket, diskless }: LogContext,
  openingId: number,
  verify: boolean,
): Promise<MissingCopy[]> {
  if (!bucket || !diskless) throw noObjectStore();
  const { store } = bucket;
  await diskless.commits.catchUp();
  const slices = [...(diskless.opening(openingId)?.slices ?? [])];
  if (slices.length === 0) return [];

  const sizes = new Map<string, number>();
  const faultOf = async (slice: Slice): Promise<Error | undefined> => {
    const { key, bytes } = slice.object;
    if (!sizes.has(key)) return objectMissing(store, key);
    if (sizes.get(key) !== bytes)
      return new Error(`the object ${objectUrl(store, key)} should have ${bytes} bytes`);
    try {
      if (verify) await diskless.reader.verify(slice);
      return undefined;
    } catch (error) {
      if (isObjectFault(error)) return toError(error);
      throw error;
    }
  };
  const faults = await bucket.vouchFor(async () => {
    for await (const { key, bytes } of listAll(store, sharedPrefix(await bucket.confirm())))
      sizes.set(key, bytes);
    return pLimit(SLICES_AT_ONCE).map(slices, faultOf);
  });

  await diskless.commits.catchUp();
  const unfiledOffset = diskless.opening(openingId)?.slices[0]?.firstOffset ?? Number.POSITIVE_INFINITY;
  return slices.flatMap(({ object, firstOffset, endOffset }, index): MissingCopy[] => {
    const problem = firstOffset >= unfiledOffset ? faults[index]?.message : undefined;
    const name = objectUrl(store, object.key);
    return problem ? [{ kind: 'object', name, firstOffset, endOffset, problem, hasSoundCopy: false }] : [];
  });
}

/** Those that have no slice, are not spent, and cannot be committed any more. They must have been listed before the call. */
export async function unlistedShared(
  { diskless }: LogContext,
  objects: readonly StoredObject[],
): Promise<StoredObject[]> {
  if (!diskless) throw noObjectStore();
  await diskless.commits.catchUp();
  const { openings, spentKeys, writers } = diskless.commits.state;
  const known = new Set(spentKeys);
  for (const { slices } of openings.values()) for (const { object } of slices) known.add(object.key);
  return objects.filter(({ key }) => {
    const place = placeOfShared(key);
    const mayYetCount = place && place.number > (writers.get(place.writer)?.lastNumber ?? place.number);
    return !known.has(key) && !mayYetCount;
  });
}
