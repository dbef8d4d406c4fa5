import { DEFAULT_ROLE_CONNECTIONS, wholeNumber } from '@varve/broker';
import { z } from 'zod';
import { localPath, option, text } from './options.ts';

export const DEFAULT_ROLE_CLAIM = 'sub';

/** `a,b` in a flag or a variable, and a list in a file. */
export const list = (what: string): z.ZodType<string[]> =>
  z
    .union([z.string(), z.array(z.string())], `give ${what}, with commas between`)
    .transform((given) => [given].flat().flatMap((item) => item.split(',').map((part) => part.trim())))
    .transform((items) => items.filter((item) => item !== ''))
    .default([]);

const url = (): z.ZodType<string> =>
  text().pipe(z.url({ protocol: /^https?$/, error: 'give an https:// URL' }));

/** Of the servers that serve clients. Any source of keys turns authentication on. */
export const accessOptions = {
  'token-keys': option(
    'file',
    'ask clients for tokens signed by these keys: a JWKS, PEM or DER file',
    localPath().optional(),
  ),
  'token-secret': option('file', 'ask clients for tokens signed with this secret', localPath().optional()),
  'token-issuer': option('url', 'ask clients for tokens of this OpenID Connect provider', url().optional()),
  'token-audience': option('name', 'the audience that tokens must name', text().optional()),
  'token-role-claim': option(
    'claim',
    "the claim that holds a token's role",
    text().default(DEFAULT_ROLE_CLAIM),
  ),
  'super-users': option('roles', 'the roles that may do anything, with commas between', list('roles')),
  monitors: option('roles', 'the roles that may read /metrics and reports on the cluster', list('roles')),
  'max-role-connections': option(
    'count',
    'how many connections one role may have to this broker',
    wholeNumber({ min: 1 }).default(DEFAULT_ROLE_CONNECTIONS),
  ),
  'allowed-hosts': option(
    'hosts',
    'without authentication: other host names that HTTP requests may use',
    list('host names'),
  ),
};
export type AccessConfig = z.infer<z.ZodObject<typeof accessOptions>>;

export function takesTokens(config: Partial<AccessConfig>): boolean {
  return (config['token-keys'] ?? config['token-secret'] ?? config['token-issuer']) !== undefined;
}
