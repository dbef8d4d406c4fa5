import { text } from '../checks.ts';
import { invalid } from '../errors.ts';
import { fullName } from '../topic-name.ts';

export function tenantPath(tenant: string): string {
  return `/tenants/${segment('tenant', tenant)}`;
}

export function namespacePath(name: string): string {
  const [tenant, namespace, ...more] = text('namespace', name).split('/');
  if (!tenant || !namespace || more.length > 0) {
    throw invalid(`${JSON.stringify(name)} is not a namespace's name, such as public/default`);
  }
  return `/namespaces/${segment('tenant', tenant)}/${segment('namespace', namespace)}`;
}

export function topicPath(name: string): string {
  const [domain, tenant = '', namespace = '', topic = ''] = fullName(name).replace('://', '/').split('/');
  const segments = [segment('tenant', tenant), segment('namespace', namespace), segment('topic', topic)];
  return `/topics/${domain}/${segments.join('/')}`;
}

export function subscriptionPath(topic: string, name: string): string {
  return `${topicPath(topic)}/subscriptions/${segment('subscription', name)}`;
}

export function groupPath(namespace: string, name: string): string {
  return `${namespacePath(namespace)}/groups/${segment('group', name)}`;
}

export function connectorPath(name: string): string {
  return `/connectors/${segment('connector', name)}`;
}

/** @param owner is the path of a namespace or a topic */
export function grantPath(owner: string, role: string): string {
  return `${owner}/grants/${segment('role', role)}`;
}

/** A URL takes `.` and `..` for steps however they are encoded, so a request would reach something else. */
function segment(kind: string, name: string): string {
  if (/^\.\.?$|\p{Cs}/u.test(text(kind, name))) {
    throw invalid(`the ${kind} ${JSON.stringify(name)} cannot be named in a URL`);
  }
  return encodeURIComponent(name);
}
