import type { NamespaceName, TopicName } from '../catalog/names.ts';

/** `TOPIC ID/PARTITION/TOPIC`, with no partition for a plain topic. The id makes it unique; the rest finds it. */
export function partitionKey(topicId: number, name: Pick<TopicName, 'topic' | 'partition'>): string {
  return `${topicId}/${name.partition ?? ''}/${name.topic}`;
}

export function topicNameOf({ tenant, namespace }: NamespaceName, key: string): TopicName {
  const [, partition, topic = ''] = key.split('/');
  return { tenant, namespace, topic, partition: partition ? Number(partition) : undefined };
}
