import { isObjectFault, type ObjectStore, type Runtime, toError } from '@varve/runtime';
import pLimit from 'p-limit';
import { z } from 'zod';
import { type PlannedDeletion, planDeletion } from '../objects/deletion-records.ts';
import { linkKey, readLink } from './chain-format.ts';
import { decodeChanges, StateTable } from './state-table.ts';

const READS_AT_ONCE = 16;

export const chainSchema = z.object({
  /** From the ledgers' counter, so that ids put a state log's ledgers and chains in one order. */
  id: z.int().positive(),
  folder: z.string(),
  /** Only the objects numbered below this count. */
  count: z.int().nonnegative(),
  /** So many more were stored, and have been given up as they follow one that is lost. */
  writtenOff: z.int().positive().optional(),
  /** An upload failed and was made again, so the first try may yet land. */
  isRetried: z.boolean().optional(),
});
export type Chain = z.infer<typeof chainSchema>;

export interface ChainContent {
  /** Nothing if it has no snapshot. */
  readonly table: StateTable | undefined;
  readonly soundCount: number;
  /** What is wrong with the first object that is missing or damaged. The table stops short of it. */
  readonly fault: Error | undefined;
}

/** Rejects if the store does not answer, which says nothing of the objects. */
export async function readChain(store: ObjectStore, { folder, count }: Chain): Promise<ChainContent> {
  const batches = await pLimit(READS_AT_ONCE).map(keysOf(folder, count), async (key) => {
    try {
      return (await readLink(store, key)).batch;
    } catch (error) {
      if (!isObjectFault(error)) throw error;
      return toError(error);
    }
  });
  let table: StateTable | undefined;
  for (const [soundCount, batch] of batches.entries()) {
    if (batch instanceof Error) return { table, soundCount, fault: batch };
    table ??= new StateTable();
    for (const change of decodeChanges(batch)) table.apply(change);
  }
  return { table, soundCount: count, fault: undefined };
}

/** Whose chain these objects say they are of. It tries the last first, as the snapshot may be large. */
export async function listPathOf(store: ObjectStore, keys: readonly string[]): Promise<string | undefined> {
  for (const key of keys.toReversed()) {
    try {
      return (await readLink(store, key)).listPath;
    } catch (error) {
      if (!isObjectFault(error)) throw error;
    }
  }
  return undefined;
}

/** A change may build on any earlier one, so nothing counts from the first fault on. */
export function cutChain(chain: Chain, soundCount: number): Chain {
  return { ...chain, count: soundCount, writtenOff: storedCountOf(chain) - soundCount || undefined };
}

/** The number of the one object that its writer may be uploading. */
export function storedCountOf({ count, writtenOff = 0 }: Chain): number {
  return count + writtenOff;
}

/** @param isAtRest if its writer is known to have no upload under way */
export function planChainDeletion(
  { clock, random }: Runtime,
  chain: Chain,
  isAtRest: boolean,
): PlannedDeletion[] {
  const storedCount = storedCountOf(chain);
  const keys = keysOf(chain.folder, isAtRest ? storedCount : storedCount + 1);
  // To delete a key twice takes four requests, so it is kept for those that need it.
  const late = keys.splice(chain.isRetried ? 0 : storedCount);
  return [
    ...(keys.length > 0 ? [planDeletion(random, keys)] : []),
    ...(late.length > 0 ? [planDeletion(random, late, clock.now())] : []),
  ];
}

function keysOf(folder: string, count: number): string[] {
  return Array.from({ length: count }, (_, number) => linkKey(folder, number));
}
