import { parseTopicName } from '@varve/broker';
import { demand, demandFlawless, type World } from '../world.ts';
import { Applications } from './clients/applications.ts';
import { KafkaClient } from './clients/kafka/kafka-client.ts';
import { Table } from './clients/kafka/table.ts';
import { demandServing, demandSoundAftermath } from './cluster-workload.ts';
import { Deployment } from './deployment.ts';
import { ClusterNemesis } from './faults/cluster-nemesis.ts';
import type { Plan } from './plan.ts';

/** The cluster's workload, and beside it a compacted topic, which must end as exactly the latest value of each key. */
export function runCompactedWorkload(world: World, plan: Plan): Promise<void> {
  const deployment = new Deployment(world, plan);
  return runBesideTable(deployment, new Applications(deployment));
}

export async function runBesideTable(deployment: Deployment, applications: Applications): Promise<void> {
  const { world, plan } = deployment;
  const table = new Table(applications.newKafkaClient());
  const reader = applications.newKafkaClient();
  const nemesis = new ClusterNemesis(deployment, applications, [...applications.topics, table]);
  const goOn = (): boolean => nemesis.active;
  const writing = table.writeWhile(goOn, plan.durationMs);
  const scanning = table.scanWhile(reader, goOn);
  await Promise.all([nemesis.run(), applications.publishWhile(goOn)]);

  await demandServing(deployment);
  const [, scans] = await demand(world, "the table's clients", Promise.all([writing, scanning]));
  for (const scan of scans) table.checker.judge(scan);
  await demandFlawless(world, 'progress', () => requestCompaction(deployment, table));
  const { readOnlyBroker } = deployment;
  const follower = readOnlyBroker && new KafkaClient(world, reader.process, () => [readOnlyBroker.name]);
  for (const client of follower ? [reader, follower] : [reader]) await demandCompacted(table, client);
  await demandSoundAftermath(deployment, applications, nemesis);
  await demandCompacted(table, reader);
}

function requestCompaction(
  { world, brokers }: Deployment,
  table: Table,
): Promise<string | undefined> | string {
  const { name, role: broker } = world.dice.pick(brokers);
  if (!broker) return `${name} is not serving`;
  return broker.admin.storage.compact(parseTopicName(table.name)).then(
    () => undefined,
    (error: unknown) => `compacting fails with ${error}`,
  );
}

function demandCompacted(table: Table, reader: KafkaClient): Promise<void> {
  return demandFlawless(reader.world, 'compaction', async () => {
    const scan = await table.scan(reader);
    table.checker.judge(scan);
    if (scan.endOffset < table.checker.endOffset) return `the table ends at ${scan.endOffset}`;
    const surplus = table.checker.findSurplus(scan);
    return surplus === undefined ? undefined : `the table still has offset ${surplus}`;
  });
}
