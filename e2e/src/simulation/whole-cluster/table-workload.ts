import { loadTableCode } from '@varve/log';
import { demandFlawless, type World } from '../world.ts';
import { listedFiles } from './aftermath/objects.ts';
import { readRecords } from './aftermath/survey.ts';
import { Applications } from './clients/applications.ts';
import { demandServing, demandSoundAftermath } from './cluster-workload.ts';
import { runBesideTable } from './compacted-workload.ts';
import { Deployment } from './deployment.ts';
import { ClusterNemesis } from './faults/cluster-nemesis.ts';
import type { Plan } from './plan.ts';
import { TableWitness } from './table-witness.ts';

await loadTableCode();

/** The cluster's workload or the compacted one, where every topic is a table, so that its clients replay from Parquet. */
export async function runTableWorkload(world: World, plan: Plan): Promise<void> {
  const deployment = new Deployment(world, plan);
  const witness = new TableWitness(deployment);
  const applications = new Applications(deployment);
  if (plan.compactor) {
    await runBesideTable(deployment, applications);
  } else {
    const nemesis = new ClusterNemesis(deployment, applications);
    await Promise.all([nemesis.run(), applications.publishWhile(() => nemesis.active)]);
    await demandServing(deployment);
    await demandSoundAftermath(deployment, applications, nemesis);
  }
  await demandFlawless(world, 'table', () => findTableFlaw(deployment, witness));
  witness.stop();
}

/** Each table has just the files of its partitions, and the audit finds no object that nothing accounts for. */
async function findTableFlaw(deployment: Deployment, witness: TableWitness): Promise<string | undefined> {
  const { console, brokers } = deployment;
  const [notice] = (await readRecords(console.records, '/table-notices')).keys();
  if (notice) return `nobody acts on ${notice}`;
  const [published, { files, unconverted }] = [await witness.files(), await listedFiles(deployment)];
  if (unconverted) return `nobody converts ${unconverted}`;
  const odd = [...published, ...files].find((key) => published.includes(key) !== files.includes(key));
  if (odd) return `${odd} is in ${files.includes(odd) ? 'an index and no table' : 'a table and no index'}`;
  const storage = brokers[0]?.role?.admin.storage;
  if (!storage) return 'the first broker is not serving';
  for (
    let page = await storage.orphanedObjects(undefined);
    page.next;
    page = await storage.orphanedObjects(page.next)
  )
    if (page.orphans[0]) return `nothing refers to ${page.orphans[0].name}`;
  return undefined;
}
