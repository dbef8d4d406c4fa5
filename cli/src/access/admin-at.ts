import { type Admin, createAdmin } from '@varve/client';
import type { ClientCredentials } from './client-credentials.ts';

export function adminAt(url: string, credentials: ClientCredentials): Admin {
  return createAdmin(url, url.startsWith('https:') ? credentials : { token: credentials.token });
}
