import type { MetadataStore, Operation } from '@varve/metadata';

/** Is handed each commit as it is sent, with its outcome to come. */
export type CommitWatcher = (operations: readonly Operation[], outcome: Promise<void>) => void;

/** The same store, with every commit shown to `watcher`. */
export function watchedMetadata(store: MetadataStore, watcher: CommitWatcher): MetadataStore {
  return {
    get sessionState() {
      return store.sessionState;
    },
    get: (path) => store.get(path),
    children: (path) => store.children(path),
    sync: () => store.sync(),
    watch: (path, changed) => store.watch(path, changed),
    watchSession: (changed) => store.watchSession(changed),
    close: () => store.close(),
    commit: (operations) => {
      const outcome = store.commit(operations);
      watcher(operations, outcome);
      return outcome;
    },
  };
}
