import type { Admin, AdminOptions, Grants, Level, TopicAdmin } from './api.ts';
import { connectorAdmin } from './connectors.ts';
import { groupAdmin } from './groups.ts';
import { AdminHttp } from './http.ts';
import { grantPath, namespacePath, tenantPath, topicPath } from './paths.ts';
import { wirePosition } from './position.ts';
import { subscriptionAdmin } from './subscriptions.ts';

const LISTING_PAGE = 5000;

/** Takes any broker's HTTP address, such as `http://localhost:8080`. It holds nothing that needs closing. */
export function createAdmin(url: string, options: AdminOptions = {}): Admin {
  const http = new AdminHttp(url, options);
  return {
    broker: async ({ signal } = {}) => http.call('GET', '/broker', { signal }),
    caller: async ({ signal } = {}) => http.call('GET', '/caller', { signal }),
    tenants: {
      ...level(http, tenantPath),
      list: async ({ signal } = {}) => http.call('GET', '/tenants', { signal }),
      setAdmins: async (tenant, adminRoles, { signal } = {}) =>
        http.call('PUT', `${tenantPath(tenant)}/admins`, { body: { adminRoles }, signal }),
    },
    namespaces: {
      ...level(http, namespacePath),
      ...grants(http, namespacePath),
      list: async (tenant, { signal } = {}) =>
        http.call('GET', `${tenantPath(tenant)}/namespaces`, { signal }),
    },
    topics: topicAdmin(http),
    subscriptions: subscriptionAdmin(http),
    groups: groupAdmin(http),
    connectors: connectorAdmin(http),
  };
}

// Every method is async, so that a bad name rejects like any other fault.

function level<Info>(http: AdminHttp, pathOf: (name: string) => string): Level<Info, object> {
  return {
    create: async (name, { signal, ...body } = {}) => http.call('PUT', pathOf(name), { body, signal }),
    get: async (name, { signal } = {}) => http.call('GET', pathOf(name), { signal }),
    delete: async (name, { signal, force } = {}) =>
      http.call('DELETE', pathOf(name), { query: { force }, signal }),
    settings: async (name, { signal } = {}) => http.call('GET', `${pathOf(name)}/settings`, { signal }),
    set: async (name, body, { signal } = {}) =>
      http.call('PATCH', `${pathOf(name)}/settings`, { body, signal }),
  };
}

function grants(http: AdminHttp, pathOf: (name: string) => string): Grants {
  return {
    grants: async (name, { signal } = {}) => http.call('GET', `${pathOf(name)}/grants`, { signal }),
    grant: async (name, role, actions, { signal } = {}) =>
      http.call('PUT', grantPath(pathOf(name), role), { body: { actions }, signal }),
    revoke: async (name, role, { signal } = {}) =>
      http.call('DELETE', grantPath(pathOf(name), role), { signal }),
  };
}

function topicAdmin(http: AdminHttp): TopicAdmin {
  const page: TopicAdmin['page'] = async (namespace, { after, limit, signal } = {}) =>
    http.call('GET', `${namespacePath(namespace)}/topic-pages`, { query: { after, limit }, signal });
  return {
    ...level(http, topicPath),
    ...grants(http, topicPath),
    page,
    async list(namespace, { signal } = {}) {
      const pages = [await page(namespace, { limit: LISTING_PAGE, signal })];
      for (let after = pages[0]?.next; after !== undefined; after = pages.at(-1)?.next)
        pages.push(await page(namespace, { after, limit: LISTING_PAGE, signal }));
      return pages.flatMap(({ topics }) => topics).sort((a, b) => (a.name < b.name ? -1 : 1));
    },
    grow: async (topic, partitions, { signal } = {}) =>
      http.call('POST', `${topicPath(topic)}/grow`, { body: { partitions }, signal }),
    truncate: async (topic, before, { signal } = {}) =>
      http.call('POST', `${topicPath(topic)}/truncate`, { body: { before: wirePosition(before) }, signal }),
    offload: async (topic, before = 'latest', { signal } = {}) =>
      http.call('POST', `${topicPath(topic)}/offload`, { body: { before: wirePosition(before) }, signal }),
    compact: async (topic, { signal } = {}) => http.call('POST', `${topicPath(topic)}/compact`, { signal }),
    terminate: async (topic, { signal } = {}) =>
      http.call('POST', `${topicPath(topic)}/terminate`, { signal }),
    stats: async (topic, { signal } = {}) => http.call('GET', `${topicPath(topic)}/stats`, { signal }),
    explain: async (topic, { signal } = {}) =>
      http.call('GET', `${topicPath(topic)}/explanation`, { signal }),
    read: async (topic, { from, limit, signal } = {}) =>
      http.call('GET', `${topicPath(topic)}/messages`, {
        query: { from: wirePosition(from), limit },
        signal,
      }),
  };
}
