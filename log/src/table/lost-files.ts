import { isObjectFault, type ObjectStore, toError } from '@varve/runtime';
import pLimit from 'p-limit';
import type { TablePlace, TableState } from './table-state.ts';

const LOOKS_AT_ONCE = 8;
const FIRST_BYTE = { start: 0, end: 1 };

export interface LostFile {
  readonly key: string;
  readonly error: Error;
}

/** Those of the last snapshot's metadata files, and of Delta's log, that the store lacks. */
export async function lostFilesOf(
  store: ObjectStore,
  place: TablePlace,
  state: TableState,
): Promise<LostFile[]> {
  const lost = await pLimit(LOOKS_AT_ONCE).map(place.storedKeysIn(state), async (key) => {
    try {
      await store.get(key, FIRST_BYTE);
      return [];
    } catch (error) {
      if (!isObjectFault(error)) throw error;
      return [{ key, error: toError(error) }];
    }
  });
  return lost.flat();
}
