import type { MetadataStore } from '@varve/metadata';
import { BrokerError } from './broker-error.ts';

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
