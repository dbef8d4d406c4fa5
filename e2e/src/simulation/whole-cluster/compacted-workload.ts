import { parseTopicName } from '@varve/broker';
import { demand, demandFlawless } from '../demands.ts';
import { demandServing, demandSoundAftermath } from './aftermath/soundness.ts';
import type { Applications } from './clients/applications.ts';
import { CompactedTopic } from './clients/kafka/compacted-topic.ts';
import { KafkaClient } from './clients/kafka/kafka-client.ts';
import type { Deployment } from './deployment.ts';
import { ClusterNemesis } from './faults/cluster-nemesis.ts';

/** The cluster's workload, and beside it a compacted topic, which must end as exactly the latest value of each key. */
export async function runBesideCompactedTopic(
  deployment: Deployment,
  applications: Applications,
): Promise<void> {
  const { world, plan } = deployment;
  const compacted = new CompactedTopic(applications.newKafkaClient());
  const reader = applications.newKafkaClient();
  const nemesis = new ClusterNemesis(deployment, applications, [...applications.topics, compacted]);
  const goOn = (): boolean => nemesis.active;
  const writing = compacted.writeWhile(goOn, plan.durationMs);
  const scanning = compacted.scanWhile(reader, goOn);
  await Promise.all([nemesis.run(), applications.publishWhile(goOn)]);

  await demandServing(deployment);
  const [, scans] = await demand(world, "the compacted topic's clients", Promise.all([writing, scanning]));
  for (const scan of scans) compacted.checker.judge(scan);
  await demandFlawless(world, 'progress', () => requestCompaction(deployment, compacted));
  const { readOnlyBroker } = deployment;
  const follower = readOnlyBroker && new KafkaClient(world, reader.process, () => [readOnlyBroker.name]);
  for (const client of follower ? [reader, follower] : [reader]) await demandCompacted(compacted, client);
  await demandSoundAftermath(deployment, applications, nemesis);
  await demandCompacted(compacted, reader);
}

function requestCompaction(
  { world, brokers }: Deployment,
  compacted: CompactedTopic,
): Promise<string | undefined> | string {
  const { name, role: broker } = world.dice.pick(brokers);
  if (!broker) return `${name} is not serving`;
  return broker.admin.storage.compact(parseTopicName(compacted.name)).then(
    () => undefined,
    (error: unknown) => `compacting fails with ${error}`,
  );
}

function demandCompacted(compacted: CompactedTopic, reader: KafkaClient): Promise<void> {
  return demandFlawless(reader.world, 'compaction', async () => {
    const scan = await compacted.scan(reader);
    compacted.checker.judge(scan);
    if (scan.endOffset < compacted.checker.endOffset) return `the compacted topic ends at ${scan.endOffset}`;
    const surplus = compacted.checker.findSurplus(scan);
    return surplus === undefined ? undefined : `the compacted topic still has offset ${surplus}`;
  });
}
