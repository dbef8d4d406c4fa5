import { ledgerRecord } from '@varve/bookie';
import type { Operation, Records } from '@varve/metadata';
import { sleep } from '@varve/runtime';
import type { Client, Cluster, Job } from '../cluster/cluster.ts';
import { demandNoLeaks } from '../cluster/leaks.ts';
import type { Coverage } from '../coverage.ts';
import { demand, until } from '../demands.ts';
import { Nemesis } from '../faults/nemesis.ts';
import { recordsUnder } from '../stored-records.ts';
import type { World } from '../world.ts';
import { BUNDLE_PATH, type BundlePlan, type PartitionPlan, planBundle, seizeBundle } from './bundle.ts';
import type { CheckedPartition } from './checked-partition.ts';
import { Owner, type Succession } from './owner.ts';
import { Tenure } from './tenure.ts';

const PAGE_PATH = /^\/partitions\/\d+\/\w+\/\d+\/\d+$/;
/** Long enough for every lost session to be noticed, and every failed connection to be tried again. */
const CALMING_MS = 1500;
/** The last entries are still within it when their partition is unloaded, so a deadline must delete them. */
const FINAL_RETENTION_MS = 2000;

/** Owners take a bundle from each other through the faults. A last one must find it whole, and empty it. */
export async function runLogWorkload(world: World, cluster: Cluster): Promise<void> {
  const plan = planBundle(world);
  cluster.commitWatchers.add((operations, outcome) => {
    outcome.then(
      () => countCommit(world.coverage, operations),
      () => {},
    );
  });
  const nemesis = new Nemesis(world, cluster);
  const succession = succeedWhile(() => nemesis.active, world, cluster, plan);
  await Promise.race([nemesis.run(world.dice.between(3000, 9000)), succession]);
  await demand(world, 'the owners to leave', succession);
  await demand(world, 'the bookies to start', cluster.allServing());
  await sleep(world.simulation.clock, CALMING_MS);
  await Promise.all(cluster.hosts.map((host) => host.audit()));

  const steward = await cluster.connect('steward');
  await demand(world, 'the bundle to be read and emptied', windUp(world, steward, plan));
  await demandNoLeaks(world, cluster, steward.records);
}

async function succeedWhile(
  goOn: () => boolean,
  world: World,
  cluster: Cluster,
  plan: BundlePlan,
): Promise<void> {
  const { dice, simulation } = world;
  const succession: Succession = { plan, latestEpoch: 0 };
  const reigns: { owner: Owner; job: Job }[] = [];
  while (goOn()) {
    const owner = new Owner(world, succession);
    const job = cluster.startJob(`broker-${reigns.length % 3}`, (client) => owner.run(client));
    reigns.push({ owner, job });
    await Promise.race([job.ended, sleep(simulation.clock, dice.spread(100, 8000))]);

    const fate = dice.pick(['runs on', 'runs on', 'runs on', 'dies', 'sleeps', 'leaves']);
    if (fate === 'dies') job.process.kill();
    if (fate === 'sleeps') {
      job.process.pause();
      simulation.clock.after(dice.spread(20, 4000), () => job.process.resume());
    }
    if (fate === 'leaves') {
      owner.leave();
      await Promise.race([job.ended, sleep(simulation.clock, 1000)]);
    }
  }
  for (const { owner } of reigns) owner.leave();
  await Promise.all(reigns.map(({ job }) => job.ended));
}

/** With the faults healed and the rivals gone, nothing here may fail. */
async function windUp(world: World, steward: Client, plan: BundlePlan): Promise<void> {
  const { records, ledgers } = steward;
  for (const { log } of plan.partitions) {
    log.retention = {
      ...log.retention,
      retentionMs: Math.min(log.retention.retentionMs, FINAL_RETENTION_MS),
    };
  }
  const tenure = new Tenure(world, steward, plan, await seizeBundle(records));
  if (!(await tenure.open())) world.report('progress', 'the bundle does not open with no faults');
  await Promise.all(plan.partitions.map((partition) => release(tenure, partition)));

  await until(world, async () => (await ledgersLabelled(records, 'partition')).length === 0);
  for (const partition of plan.partitions) {
    await tenure.using(partition, async ({ log }) => {
      if (log.startOffset < log.endOffset) world.report('leak', `${partition.key} has kept some offsets`);
    });
  }
  await tenure.close();

  const pages = (await recordsUnder(records, '/partitions')).filter((path) => PAGE_PATH.test(path));
  if (pages.length > 0) world.report('leak', `no segment is left in ${pages.join(', ')}`);
  // A state log is its ledger, and may have the next one ready.
  const stateLedgers = await ledgersLabelled(records, 'state log');
  if (stateLedgers.length > 2) world.report('leak', `the state log has left ledgers ${stateLedgers}`);
  for (const ledgerId of stateLedgers) await ledgers.delete(ledgerId);
}

/** Reads all that is kept, and lets go of it. */
function release(tenure: Tenure, plan: PartitionPlan): Promise<void> {
  return tenure.using(plan, async (checked) => {
    if (!(await checked.append())) tenure.world.report('progress', 'an append failed with no faults');
    await readThrough(checked);
    const { cursors } = checked.partition;
    for (const [name, history] of checked.histories) {
      const cursor = cursors.get(name);
      if (cursor && tenure.world.dice.chance(0.5)) {
        history.acknowledged(0, checked.log.endOffset);
        cursor.acknowledge(0, checked.log.endOffset);
      } else {
        history.deleted();
        await cursors.delete(name);
      }
    }
  });
}

async function readThrough(checked: CheckedPartition): Promise<void> {
  for (let next: number | undefined = 0; next !== undefined; ) {
    next = (await checked.read(next)).at(-1)?.endOffset;
  }
}

async function ledgersLabelled(records: Records, prefix: string): Promise<number[]> {
  const paths = await recordsUnder(records, '/ledgers');
  const ledgers = await Promise.all(paths.map((path) => records.get(ledgerRecord, path)));
  const matching = paths.filter((_, index) => ledgers[index]?.value.label.startsWith(prefix));
  return matching.map((path) => Number(path.split('/').at(-1)));
}

function countCommit(coverage: Coverage, operations: readonly Operation[]): void {
  for (const operation of operations) {
    if (PAGE_PATH.test(operation.path)) {
      coverage.count(operation.kind === 'delete' ? 'index page deleted' : 'index page cut');
    }
    if (operation.kind !== 'set') continue;
    if (operation.value.toString().match(/"openLedgers":\[\d+,/)) coverage.count('two ledgers open at once');
    const isStateList = operation.path === `${BUNDLE_PATH}/state`;
    if (isStateList && operation.value.toString().match(/\[\d+,/)) coverage.count('state log rolled');
  }
}
