import type { MetadataStore, Records } from '@varve/metadata';
import { hasCode } from '@varve/runtime';
import { BrokerError } from './broker-error.ts';

const ATTEMPTS = 8;

/**
 * Records wait out an outage, and a client's request must not: another broker may be able to serve it. This
 * rejects as soon as the store is out of reach. Work that has begun goes on, so its outcome is unknown.
 */
export function unlessCutOff<T>(store: MetadataStore, work: () => Promise<T>): Promise<T> {
  const cutOff = (): BrokerError =>
    new BrokerError('NOT_HERE', 'this broker cannot reach the metadata store');
  if (store.sessionState !== 'connected') return Promise.reject(cutOff());
  return new Promise((resolve, reject) => {
    const watch = store.watchSession((state) => {
      if (state === 'connected') return;
      watch.cancel();
      reject(cutOff());
    });
    work()
      .finally(() => watch.cancel())
      .then(resolve, reject);
  });
}

/** A listing that shows every commit which finished before the call. It rejects as `unlessCutOff` does. */
export function latestChildren(records: Records, path: string): Promise<string[]> {
  return unlessCutOff(records.store, async () => {
    await records.sync();
    return records.children(path);
  });
}

/** For work on a partition's records, whose owner goes on rolling and trimming meanwhile, or trying to load. */
export async function despiteOwners<T>(store: MetadataStore, work: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await unlessCutOff(store, work);
    } catch (error) {
      if (!hasCode(error, 'METADATA_CONFLICT')) throw error;
      if (attempt === ATTEMPTS) throw new BrokerError('NOT_HERE', 'the topic keeps changing; try again');
    }
  }
}
