const TOPIC_NAME = /^(?:((?:non-)?persistent):\/\/)?([^/]*\/[^/]*)\/(.*)$/s;

export const DEFAULT_NAMESPACE = 'public/default';

export interface TopicParts {
  readonly domain: string;
  readonly namespace: string;
  readonly local: string;
}

/** It only takes a name apart. Whether it is a good one is for the broker to say. */
export function partsOf(topic: string): TopicParts {
  const [, domain = 'persistent', namespace = DEFAULT_NAMESPACE, local = topic] =
    TOPIC_NAME.exec(topic) ?? [];
  return { domain, namespace, local };
}

export function isPersistent(topic: string): boolean {
  return partsOf(topic).domain === 'persistent';
}

/** The partition that a name such as `orders-partition-2` is of. */
export function partitionIn(topic: string): string | undefined {
  return /-partition-(\d+)$/.exec(topic)?.[1];
}

export function partitionName(topic: string, partition: number | undefined): string {
  return partition === undefined ? topic : `${topic}-partition-${partition}`;
}

export function namespacePath(namespace: string): string {
  const [tenant = '', ...rest] = namespace.split('/');
  return `/namespaces/${encodeURIComponent(tenant)}/${encodeURIComponent(rest.join('/'))}`;
}

export function topicPath(topic: string, partition?: number): string {
  const { domain, namespace, local } = partsOf(partitionName(topic, partition));
  return `/topics/${domain}/${[...namespace.split('/'), local].map(encodeURIComponent).join('/')}`;
}

export function subscriptionPath(topic: string, name: string, partition?: number): string {
  return `${topicPath(topic, partition)}/subscriptions/${encodeURIComponent(name)}`;
}

export function groupPath(namespace: string, name: string): string {
  return `${namespacePath(namespace)}/groups/${encodeURIComponent(name)}`;
}
