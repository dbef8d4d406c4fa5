import type { ConnectorAdmin } from './connector-api.ts';
import type { AdminHttp } from './http.ts';
import { connectorPath } from './paths.ts';

export function connectorAdmin(http: AdminHttp): ConnectorAdmin {
  return {
    list: async ({ signal } = {}) => http.call('GET', '/connectors', { signal }),
    create: async (name, body, { signal } = {}) => http.call('PUT', connectorPath(name), { body, signal }),
    get: async (name, { signal } = {}) => http.call('GET', connectorPath(name), { signal }),
    set: async (name, body, { signal } = {}) => http.call('PATCH', connectorPath(name), { body, signal }),
    pause: async (name, { signal } = {}) => http.call('POST', `${connectorPath(name)}/pause`, { signal }),
    resume: async (name, { signal } = {}) => http.call('POST', `${connectorPath(name)}/resume`, { signal }),
    delete: async (name, { signal } = {}) => http.call('DELETE', connectorPath(name), { signal }),
  };
}
