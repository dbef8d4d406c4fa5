import { Records } from '@varve/metadata';
import { openZooKeeperStore } from '@varve/metadata/zookeeper';
import type { Runtime, Teardown } from '@varve/runtime';

/** Returns at once. While ZooKeeper is away, whatever uses the result waits (M1). */
export function joinMetadata(
  runtime: Runtime,
  config: { readonly metadata: string; readonly 'session-timeout': number },
  teardown: Teardown,
): Records {
  const store = openZooKeeperStore(runtime, config.metadata, { sessionTimeoutMs: config['session-timeout'] });
  teardown.add(() => store.close());
  return new Records(runtime, store);
}
