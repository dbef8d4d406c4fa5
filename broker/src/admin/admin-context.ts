import { type Change, ConflictError, type RecordType, type Versioned } from '@varve/metadata';
import type { Access } from '../access/access.ts';
import type { BrokerContext } from '../broker-context.ts';
import type { BrokerError } from '../broker-error.ts';
import type { Coordinator } from '../groups/coordinator.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import type { Owners } from '../orders/owners.ts';

export interface AdminContext extends BrokerContext {
  readonly access: Access;
  readonly groups: Coordinator;
  readonly owners: Owners;
  readonly maxMessageBytes: number;
}

/** Where a record is, and what to say if it is not there. */
export interface RecordPlace<T> {
  readonly type: RecordType<T>;
  readonly path: string;
  missing(): BrokerError;
}

export async function readLatest<T>({ records }: AdminContext, place: RecordPlace<T>): Promise<Versioned<T>> {
  const stored = await unlessCutOff(records.store, () => records.getLatest(place.type, place.path));
  if (stored) return stored;
  throw place.missing();
}

/** Commits what `plan` makes of a record, and plans afresh after each lost race. Resolves to what it last read. */
export async function commitPlan<T>(
  context: AdminContext,
  place: RecordPlace<T>,
  plan: (stored: Versioned<T>) => readonly Change[] | Promise<readonly Change[]>,
): Promise<T> {
  const { records } = context;
  for (;;) {
    const stored = await readLatest(context, place);
    const changes = await plan(stored);
    try {
      if (changes.length > 0) await unlessCutOff(records.store, () => records.commit(changes));
      return stored.value;
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
    }
  }
}
