import { loadTableCode } from '@varve/log';
import { demandFlawless } from '../demands.ts';
import { readRecords } from '../stored-records.ts';
import type { World } from '../world.ts';
import { listedFiles } from './aftermath/objects.ts';
import { Applications } from './clients/applications.ts';
import { runThroughFaults } from './cluster-workload.ts';
import { Deployment } from './deployment.ts';
import type { Plan } from './plan.ts';
import { TableWitness } from './table-witness.ts';

await loadTableCode();

/** The cluster's workload or the compacted one, where every topic is a table, so that its clients replay from Parquet. */
export async function runTableWorkload(world: World, plan: Plan): Promise<void> {
  const deployment = new Deployment(world, plan);
  const witness = new TableWitness(deployment);
  const applications = new Applications(deployment);
  await runThroughFaults(deployment, applications);
  await demandFlawless(world, 'table', () => findTableFlaw(deployment, witness));
  witness.stop();
  deployment.readLogs();
}

/** Each table has just the files of its partitions, and the audit finds no object that nothing accounts for. */
async function findTableFlaw(deployment: Deployment, witness: TableWitness): Promise<string | undefined> {
  const [notice] = (await readRecords(deployment.console.records, '/table-notices')).keys();
  if (notice) return `nobody acts on ${notice}`;
  const published = await witness.files();
  const { files, unconverted } = await listedFiles(deployment);
  if (unconverted) return `nobody converts ${unconverted}`;
  const odd = [...published, ...files].find((key) => published.includes(key) !== files.includes(key));
  if (odd) return `${odd} is in ${files.includes(odd) ? 'an index and no table' : 'a table and no index'}`;
  return findOrphan(deployment);
}

async function findOrphan({ brokers }: Deployment): Promise<string | undefined> {
  const storage = brokers[0]?.role?.admin.storage;
  if (!storage) return 'the first broker is not serving';
  let after: string | undefined;
  do {
    const { orphans, next } = await storage.orphanedObjects(after);
    if (orphans[0]) return `nothing refers to ${orphans[0].name}`;
    after = next;
  } while (after);
  return undefined;
}
