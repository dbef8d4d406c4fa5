import { LedgerChecker } from '../checker/ledger-checker.ts';
import type { Client, Cluster } from '../cluster/cluster.ts';
import { demandNoLeaks } from '../cluster/leaks.ts';
import { demand, until } from '../demands.ts';
import { Nemesis } from '../faults/nemesis.ts';
import type { World } from '../world.ts';
import { type ClosedLedger, LedgerLife } from './ledger-life.ts';
import { append, persist, readOn, tolerate } from './ledger-users.ts';

/** One ledger after another lives through the faults. Then all must be whole, and leave no trace when deleted. */
export async function runLedgerWorkload(world: World, cluster: Cluster): Promise<void> {
  const steward = await cluster.connect('steward');
  const nemesis = new Nemesis(world, cluster);
  const lives = liveWhile(() => nemesis.active, world, cluster, steward);
  await Promise.race([nemesis.run(world.dice.between(2000, 6000)), lives]);

  const ledgers = await demand(world, 'the last ledger to be recovered and read', lives);
  await demand(world, 'the bookies to start', cluster.allServing());
  await Promise.all(cluster.hosts.map((host) => host.audit()));
  for (const { checker, deleted } of ledgers) {
    if (!deleted)
      await demand(world, `ledger ${checker.ledgerId} to be whole`, retire(world, steward, checker));
  }
  await demand(world, "a quiet writer's entries to be seen (L7)", writeAndFallQuiet(world, cluster, steward));
  await demandNoLeaks(world, cluster, steward.records);
  for (const { checker, record } of ledgers) checker.ensembles.settled(record);
}

async function liveWhile(
  goOn: () => boolean,
  world: World,
  cluster: Cluster,
  steward: Client,
): Promise<ClosedLedger[]> {
  const ledgers: ClosedLedger[] = [];
  while (goOn()) {
    const ledger = await new LedgerLife(world, cluster, steward).run();
    if (ledger) ledgers.push(ledger);
  }
  return ledgers;
}

/** Reads a closed ledger through, sometimes repairs it, and deletes it. */
async function retire(world: World, steward: Client, checker: LedgerChecker): Promise<void> {
  const { ledgers } = steward;
  const { ledgerId } = checker;
  await persist(steward, async () => readOn(world, await ledgers.open(ledgerId), checker, 0));
  if (world.dice.chance(0.3)) {
    world.coverage.count('copy repaired', await persist(steward, () => ledgers.repair(ledgerId)));
    // A bookie's cache may hide damage from one repair and not from the next, but they must come to rest.
    await until(world, async () => (await ledgers.repair(ledgerId).catch(tolerate)) === 0);
  }
  await ledgers.delete(ledgerId);
}

async function writeAndFallQuiet(world: World, cluster: Cluster, steward: Client): Promise<void> {
  const { quorums, report } = world;
  const { ledgers } = steward;
  const writer = await persist(steward, () => ledgers.create({ quorums }));
  const checker = new LedgerChecker(report, cluster.checker, writer.ledgerId, quorums);
  const confirmed = await Promise.all([1, 2, 3].map(() => append(world, writer, checker)));
  if (confirmed.includes(false)) report('progress', 'an append failed with no faults');

  const reader = await persist(steward, () => ledgers.open(writer.ledgerId));
  await until(world, async () => (await reader.refresh().catch(tolerate)) === writer.lastConfirmed);
  await persist(steward, () => readOn(world, reader, checker, 0));
  checker.closed(await writer.close());
  await ledgers.delete(writer.ledgerId);
}
