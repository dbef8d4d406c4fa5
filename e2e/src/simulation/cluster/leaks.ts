import type { Records } from '@varve/metadata';
import { demand, until } from '../demands.ts';
import { recordsUnder } from '../stored-records.ts';
import type { World } from '../world.ts';
import { ENTRY_LOG_FOLDER } from './bookie-signs.ts';
import type { Cluster } from './cluster.ts';

/** For when every ledger should have been deleted: the metadata and the disks must let go of them all. */
export async function demandNoLeaks(world: World, cluster: Cluster, records: Records): Promise<void> {
  const ledgers = await recordsUnder(records, '/ledgers');
  if (ledgers.length > 0) world.report('leak', `nothing refers to ${ledgers.join(', ')}`);

  for (const { name, machine } of cluster.hosts) {
    const emptied = (): boolean =>
      !machine.disk.files().some(({ path }) => path.startsWith(ENTRY_LOG_FOLDER));
    const caughtUp = async (): Promise<boolean> =>
      (await recordsUnder(records, `/bookies/deletions/${name}`)).length === 0;
    await demand(world, `${name} to act on its deletion records`, until(world, caughtUp));
    await demand(world, `${name} to remove its entry logs`, until(world, emptied));
  }
  await Promise.all(cluster.hosts.map((host) => host.audit()));
}
