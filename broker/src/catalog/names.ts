import { BrokerError } from '../broker-error.ts';

export const MAX_TOPIC_NAME_BYTES = 255;
export const MAX_CLIENT_NAME_BYTES = 1024;

const SCHEME = 'persistent://';
const NON_PERSISTENT_SCHEME = 'non-persistent://';
export const PLAIN_NAME = /^[\w=:.-]{1,128}$/;
const PLAIN_NAME_RULE = 'a tenant or namespace has 1 to 128 letters, digits or any of _ = : . -';
const PARTITION_SUFFIX = /^(.+)-partition-(0|[1-9]\d{0,8})$/s;
/** Bytes that are not UTF-8 all decode to U+FFFD, so names that hold it could not be told apart. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\uFFFD]/u;

export interface NamespaceName {
  readonly tenant: string;
  readonly namespace: string;
}

export const DEFAULT_NAMESPACE: NamespaceName = { tenant: 'public', namespace: 'default' };

export interface TopicName extends NamespaceName {
  readonly topic: string;
  /** Set when the name picks one partition of a partitioned topic. */
  readonly partition: number | undefined;
  /** Its messages are never stored. It is another topic than the persistent one of the same name. */
  readonly nonPersistent?: boolean;
}

export function parseTenantName(text: string): string {
  if (PLAIN_NAME.test(text)) return text;
  throw new BrokerError('INVALID_NAME', `${quote(text)} is not a tenant name: ${PLAIN_NAME_RULE}`);
}

export function formatNamespaceName({ tenant, namespace }: NamespaceName): string {
  return `${tenant}/${namespace}`;
}

/** Reads `tenant/namespace`. */
export function parseNamespaceName(text: string): NamespaceName {
  const [tenant = '', namespace = '', ...more] = text.split('/', 3);
  if (more.length === 0 && PLAIN_NAME.test(tenant) && PLAIN_NAME.test(namespace))
    return { tenant, namespace };
  throw new BrokerError('INVALID_NAME', `${quote(text)} is not TENANT/NAMESPACE: ${PLAIN_NAME_RULE}`);
}

/** Reads `t`, `tenant/namespace/t` or that after a scheme, each with or without `-partition-N`. */
export function parseTopicName(text: string): TopicName {
  const refuse = (reason: string): BrokerError =>
    new BrokerError('INVALID_NAME', `${quote(text)} is not a topic name: ${reason}`);
  const scheme = [SCHEME, NON_PERSISTENT_SCHEME].find((each) => text.startsWith(each)) ?? '';
  const isShort = !text.includes('/');
  const path = text.slice(scheme.length);
  const parts = isShort ? [DEFAULT_NAMESPACE.tenant, DEFAULT_NAMESPACE.namespace, text] : path.split('/', 4);
  const [tenant = '', namespace = '', local = ''] = parts;
  if (parts.length !== 3) throw refuse('write TOPIC or persistent://TENANT/NAMESPACE/TOPIC');
  if (!PLAIN_NAME.test(tenant) || !PLAIN_NAME.test(namespace)) throw refuse(PLAIN_NAME_RULE);
  const [, topic = local, partition] = PARTITION_SUFFIX.exec(local.slice(0, 2 * MAX_TOPIC_NAME_BYTES)) ?? [];
  if (!isPrintable(topic, MAX_TOPIC_NAME_BYTES)) {
    throw refuse(`a topic has 1 to ${MAX_TOPIC_NAME_BYTES} bytes of UTF-8 and no control characters`);
  }
  const name = {
    tenant,
    namespace,
    topic,
    partition: partition === undefined ? undefined : Number(partition),
  };
  return scheme === NON_PERSISTENT_SCHEME ? { ...name, nonPersistent: true } : name;
}

export function formatTopicName({ tenant, namespace, topic, partition, nonPersistent }: TopicName): string {
  const suffix = partition === undefined ? '' : `-partition-${partition}`;
  return `${nonPersistent ? NON_PERSISTENT_SCHEME : SCHEME}${tenant}/${namespace}/${topic}${suffix}`;
}

/** The name of the topic itself, even if `name` picks one of its partitions. */
export function formatWholeTopic(name: TopicName): string {
  return formatTopicName({ ...name, partition: undefined });
}

export function checkClientName(kind: 'subscription' | 'producer' | 'consumer', name: string): void {
  if (isPrintable(name, MAX_CLIENT_NAME_BYTES)) return;
  const rule = `it must have 1 to ${MAX_CLIENT_NAME_BYTES} bytes of UTF-8 and no control characters`;
  throw new BrokerError('NOT_ALLOWED', `${quote(name)} is not a ${kind} name: ${rule}`);
}

export function isPrintable(name: string, maxBytes: number): boolean {
  return name !== '' && Buffer.byteLength(name) <= maxBytes && !UNPRINTABLE.test(name);
}

/** A user's text, made short and safe to put in a message. */
export function quote(text: string): string {
  const quoted = JSON.stringify(text.length > 300 ? `${text.slice(0, 300)}…` : text);
  // JSON leaves the control characters above 0x7e as they are, and terminals obey some of them.
  return quoted.replace(/\p{Cc}/gu, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}
