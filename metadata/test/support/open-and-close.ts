// Opens a store at each URL on the command line, closes them all, and prints what still holds the process.

import { sleep } from '@varve/runtime';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { openZooKeeperStore } from '../../src/zookeeper/index.ts';

const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });

async function openAndClose(url: string): Promise<void> {
  await openZooKeeperStore(runtime, url).close();

  const store = openZooKeeperStore(runtime, url);
  store.watch('/node', () => undefined);
  await store.sync().catch(() => undefined);
  const underWay = store.sync().catch(() => undefined);
  await Promise.all([store.close(), underWay]);
}

await Promise.all(process.argv.slice(2).map(openAndClose));
// A destroyed socket is let go on the next turn of the event loop.
await sleep(runtime.clock, 1);
await new Promise(setImmediate);
console.log(JSON.stringify(process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP/.test(kind))));
