import type { Place } from '../access/rights.ts';
import {
  formatNamespaceName,
  formatWholeTopic,
  type NamespaceName,
  parseTopicName,
  quote,
  type TopicName,
} from '../catalog/names.ts';

const OF_TOPIC = /^([^/]+)-(key|value)$/s;
/** No topic's name has a slash, so no topic has such a history. */
const APART = 'subject/';

/** What Confluent's clients call a history of schemas. */
export interface Subject {
  readonly name: string;
  /** The name that its history is stored under. For `T-value` that is the topic `T`. */
  readonly holder: TopicName;
  /** Whose grants apply: the topic's for `T-key` and `T-value`, and otherwise the namespace's. */
  readonly place: Place;
}

export function subjectIn({ tenant, namespace }: NamespaceName, name: string): Subject {
  const [, topicName, side] = OF_TOPIC.exec(name) ?? [];
  const topic = topicName === undefined ? undefined : wholeTopic({ tenant, namespace }, topicName);
  const apart = { tenant, namespace, topic: `${APART}${name}`, partition: undefined };
  return { name, holder: topic && side === 'value' ? topic : apart, place: topic ?? { tenant, namespace } };
}

/** Nothing for a non-persistent topic's history. @param key what a history is stored under */
export function subjectStoredAs(namespace: NamespaceName, key: string): Subject | undefined {
  if (key.startsWith(APART)) return subjectIn(namespace, key.slice(APART.length));
  return key.includes('/') ? undefined : subjectIn(namespace, `${key}-value`);
}

export function isTopicsOwn({ topic }: TopicName): boolean {
  return !topic.startsWith(APART);
}

export function describeHolder(name: TopicName): string {
  if (isTopicsOwn(name)) return formatWholeTopic(name);
  return `the subject ${quote(name.topic.slice(APART.length))}`;
}

function wholeTopic(namespace: NamespaceName, topic: string): TopicName | undefined {
  try {
    const name = parseTopicName(`${formatNamespaceName(namespace)}/${topic}`);
    return name.partition === undefined ? name : undefined;
  } catch {
    return undefined;
  }
}
