import { sleep } from '@varve/runtime';
import { filesOfSnapshot } from '@varve/testing/iceberg';
import { dataOf, readRecords } from '../stored-records.ts';
import type { Deployment } from './deployment.ts';

const LOOK_MS = 400;

interface TableRecord {
  readonly snapshots: readonly { listKey: string; operation: string }[];
}

/** Reads tables as an engine would, from their manifests, all through the faults. */
export class TableWitness {
  private isWatching = true;
  private readonly seen = new Set<string>();

  constructor(private readonly deployment: Deployment) {
    void this.watch();
  }

  /** The keys of the data files of every table's last snapshot. It reports one that is missing, or a record that is in two. */
  async files(): Promise<string[]> {
    const { bucket, console, world } = this.deployment;
    await console.records.sync();
    const keys: string[] = [];
    for (const [path, bytes] of await readRecords(console.records, '/tables/states')) {
      const snapshot = dataOf<TableRecord>(bytes).snapshots.at(-1);
      if (!snapshot) continue;
      if (!this.seen.has(snapshot.listKey))
        world.coverage.count(
          snapshot.operation === 'append' ? 'files added to a table' : 'files taken from a table',
        );
      this.seen.add(snapshot.listKey);
      try {
        keys.push(...filesOfSnapshot(bucket.objects, snapshot.listKey).map(({ key }) => key));
      } catch (error) {
        // A broker whose clock is ahead deletes a snapshot's files as soon as another has followed it.
        await console.records.sync();
        const isStillLast = (await console.records.node(path))?.value.equals(bytes);
        if (isStillLast) world.report('O7', `in ${path}, ${error}`);
      }
    }
    return keys;
  }

  stop(): void {
    this.isWatching = false;
  }

  private async watch(): Promise<void> {
    while (this.isWatching) {
      await sleep(this.deployment.console.runtime.clock, LOOK_MS);
      await this.files();
    }
  }
}
