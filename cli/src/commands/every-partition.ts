import { formatTopicName, parseTopicName } from '@varve/broker';
import { adminAt } from '../access/admin-at.ts';
import { credentialsOf } from '../access/client-credentials.ts';
import type { BrokerLink } from '../config/command-options.ts';
import { getFromApi } from './broker-api.ts';

interface Named {
  readonly name: string;
  readonly partitions?: number;
}

/** The full names of the partitions that a name stands for. No name stands for all that are persistent. */
export async function* partitionsNamed(link: BrokerLink, topic: string | undefined): AsyncGenerator<string> {
  if (topic === undefined) return yield* everyPartition(link);
  const name = parseTopicName(topic);
  yield* name.partition === undefined
    ? namesIn(await getFromApi(link, topicPath(topic)))
    : [formatTopicName(name)];
}

/** Within the API. */
export function topicPath(topic: string): string {
  return `/topics/${escaped(formatTopicName(parseTopicName(topic)).replace('://', '/'))}`;
}

async function* everyPartition(link: BrokerLink): AsyncGenerator<string> {
  const admin = adminAt(link.url, await credentialsOf(link));
  for (const tenant of await getFromApi<Named[]>(link, '/tenants')) {
    for (const namespace of await getFromApi<Named[]>(link, `/tenants/${escaped(tenant.name)}/namespaces`)) {
      const topics = await admin.topics.list(namespace.name);
      yield* topics.filter(({ name }) => name.startsWith('persistent:')).flatMap(namesIn);
    }
  }
}

function namesIn({ name, partitions }: Named): string[] {
  return partitions ? Array.from({ length: partitions }, (_, index) => `${name}-partition-${index}`) : [name];
}

function escaped(name: string): string {
  return name.split('/').map(encodeURIComponent).join('/');
}
