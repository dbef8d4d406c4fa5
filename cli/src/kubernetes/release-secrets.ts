import { randomBytes } from 'node:crypto';
import { invariant, SetupError, toError } from '@varve/runtime';
import { createSigningKey, formatKeySet, publicJwkOf, signToken } from '../access/signing.ts';
import { jwksIn, parseKeyFile } from '../access/token-keys.ts';
import type { SecretsConfig } from '../config/kubernetes-options.ts';
import { type CertificateRequest, checkAuthority, createAuthority, isCurrent, issue } from './authority.ts';
import type { SecretData, SecretStore } from './secret-store.ts';

/** The chart gives these roles their rights. */
const ROLES = { 'admin-token': 'varve:admin', 'monitor-token': 'varve:monitor' } as const;
const ISSUER_KEYS = ['ca.crt', 'ca.key', 'signing-keys'] as const;
type Issuer = Readonly<Record<(typeof ISSUER_KEYS)[number], string>>;

/**
 * Makes the Secrets that are named and absent. The issuer's and the login are never changed. The others follow
 * from the issuer's, and are made again when they no longer do, or when a certificate nears its end.
 */
export async function keepSecrets(store: SecretStore, config: SecretsConfig, nowMs: number): Promise<void> {
  const stored = await store.revise(config.issuer, async (found) => found ?? newIssuer(config.issuer, nowMs));
  const issuer = checkedIssuer(config.issuer, stored);
  const { server, member, tokens, login } = config;
  if (server) {
    const request = { names: config['server-names'], isAlsoClient: false };
    await store.revise(server, (found) => certificateSecret(found, issuer, request, nowMs));
  }
  if (member) {
    const request = { names: config['member-names'], isAlsoClient: true };
    await store.revise(member, (found) => certificateSecret(found, issuer, request, nowMs));
  }
  if (tokens) await store.revise(tokens, (found) => tokenSecret(found, issuer));
  if (login) {
    await store.revise(
      login,
      async (found) => found ?? { login: `varve:${randomBytes(32).toString('hex')}\n` },
    );
  }
}

async function newIssuer(name: string, nowMs: number): Promise<Issuer> {
  const { certificate, key } = await createAuthority(`${name} ${randomBytes(4).toString('hex')}`, nowMs);
  return { 'ca.crt': certificate, 'ca.key': key, 'signing-keys': formatKeySet([await createSigningKey()]) };
}

function checkedIssuer(name: string, data: SecretData): Issuer {
  const remedy = 'mend it, or delete it to have every certificate and token replaced';
  const missing = ISSUER_KEYS.find((key) => !data[key]);
  if (missing) throw new SetupError(`the Secret ${name} has no ${missing}`, remedy);
  const issuer = data as Issuer;
  try {
    parseKeyFile(Buffer.from(issuer['signing-keys']));
    checkAuthority({ certificate: issuer['ca.crt'], key: issuer['ca.key'] });
  } catch (cause) {
    throw new SetupError(`the Secret ${name} cannot be used (${toError(cause).message})`, remedy);
  }
  return issuer;
}

async function certificateSecret(
  found: SecretData | undefined,
  issuer: Issuer,
  request: CertificateRequest,
  nowMs: number,
): Promise<SecretData> {
  const authority = { certificate: issuer['ca.crt'], key: issuer['ca.key'] };
  const isWhole = found?.['ca.crt'] === authority.certificate && Boolean(found['tls.key']);
  if (isWhole && isCurrent(found['tls.crt'] ?? '', authority, request, nowMs)) return found;
  const { certificate, key } = await issue(authority, request, nowMs);
  return { 'tls.crt': certificate, 'tls.key': key, 'ca.crt': authority.certificate };
}

async function tokenSecret(found: SecretData | undefined, issuer: Issuer): Promise<SecretData> {
  const keys = formatKeySet(jwksIn(issuer['signing-keys']).map(publicJwkOf));
  if (found?.keys === keys && Object.keys(ROLES).every((name) => found[name])) return found;
  const [newest] = parseKeyFile(Buffer.from(issuer['signing-keys'])).slice(-1);
  invariant(newest, 'a key file has a key');
  const data: Record<string, string> = { keys };
  for (const [name, role] of Object.entries(ROLES)) data[name] = await signToken(newest, { role });
  return data;
}
