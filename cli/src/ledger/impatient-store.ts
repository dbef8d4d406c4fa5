import { MetadataError, type MetadataStore } from '@varve/metadata';
import { type Clock, hasCode } from '@varve/runtime';

/**
 * A server waits out any outage of the metadata store, but a library's caller must get control back. Once the
 * store has been away for `patienceMs`, calls fail as if it were closed, which ends their retries: a call that
 * has given up never takes effect later. They work again when the store is back.
 */
export function impatient(
  clock: Clock,
  store: MetadataStore,
  patienceMs: number,
  complaint: string,
): MetadataStore {
  let awaySinceMs: number | undefined;
  store.watchSession((state) => {
    awaySinceMs = state === 'connected' ? undefined : (awaySinceMs ?? clock.monotonic());
  });
  const giveUpIfDue = (cause: unknown): never => {
    const isDue = awaySinceMs !== undefined && clock.monotonic() - awaySinceMs >= patienceMs;
    if (!isDue || !hasCode(cause, 'METADATA_UNAVAILABLE')) throw cause;
    throw new MetadataError('METADATA_CLOSED', complaint, { cause });
  };
  return {
    get sessionState() {
      return store.sessionState;
    },
    get: (path) => store.get(path).catch(giveUpIfDue),
    children: (path) => store.children(path).catch(giveUpIfDue),
    commit: (operations) => store.commit(operations).catch(giveUpIfDue),
    sync: () => store.sync().catch(giveUpIfDue),
    watch: (path, changed) => store.watch(path, changed),
    watchSession: (changed) => store.watchSession(changed),
    close: () => store.close(),
  };
}
