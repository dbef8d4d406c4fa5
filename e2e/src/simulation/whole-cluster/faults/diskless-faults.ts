import { parseTopicName } from '@varve/broker';
import type { Fault, FaultSchedule } from '../../faults/fault-schedule.ts';
import type { Topic } from '../clients/topic.ts';
import type { Deployment } from '../deployment.ts';
import type { BrokerNode } from '../nodes/broker-node.ts';

/** Faults that wait for a broker to be between an upload and its commit, and truncation. */
export function disklessFaults(
  deployment: Deployment,
  schedule: FaultSchedule,
  topics: readonly Topic[],
): Fault[] {
  const { world, bucket, metadata, plan } = deployment;
  const { dice, coverage } = world;

  function afterNextUpload(strike: (broker: BrokerNode, key: string) => void): void {
    for (const broker of deployment.brokers) {
      broker.uploaded = (key) => {
        for (const each of deployment.brokers) each.uploaded = undefined;
        if (schedule.active) strike(broker, key);
      };
    }
  }

  function kill({ name, process }: BrokerNode): void {
    deployment.note('broker killed between upload and commit', { name });
    process.kill();
  }

  /** Often for long enough to be fenced, and to find its place in the commit log trimmed. */
  function holdUp({ name, process, store }: BrokerNode, key: string): void {
    deployment.note('broker held up between upload and commit', { name });
    const isPaused = dice.chance(0.6);
    if (isPaused) process.pause();
    else metadata.setReachable(store, false);
    const release = (): void => {
      if (process.alive && !bucket.objects.has(key)) coverage.count('object collected before its commit');
      if (isPaused) process.resume();
      else metadata.setReachable(store, true);
    };
    schedule.cureLater(release, dice.between(1000, 15_000));
  }

  function truncate(): void {
    const { role: broker, process } = dice.pick(deployment.brokers);
    const topic = dice.pick(topics);
    if (!broker || process.paused) return;
    broker.admin.topics.truncate(parseTopicName(topic.name), { offset: topic.giveUpSeen() }).then(
      () => coverage.count('topic truncated'),
      (err: unknown) => process.logger.warn({ err }, 'could not truncate a topic'),
    );
  }

  const aimed = [kill, holdUp, holdUp].map((strike) => () => afterNextUpload(strike));
  return [...aimed, ...aimed, ...(plan.truncates ? [truncate, truncate, truncate] : [])];
}
