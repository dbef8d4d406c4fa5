import { createPublicKey, generateKeyPair, type JsonWebKey, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { SignJWT } from 'jose';
import type { TokenKey } from './token-keys.ts';

export interface TokenRequest {
  readonly role: string;
  /** With none, it is good for as long as its key is. */
  readonly lifetimeMs?: number | undefined;
  readonly audience?: string | undefined;
}

export type NamedJwk = JsonWebKey & { readonly kid?: string | undefined };

/** A private P-256 key. Its id begins with the day, so that an operator can tell which of two is older. */
export async function createSigningKey(): Promise<NamedJwk> {
  const { privateKey } = await promisify(generateKeyPair)('ec', { namedCurve: 'P-256' });
  const kid = `${new Date().toISOString().slice(0, 10)}-${randomBytes(4).toString('hex')}`;
  return { ...privateKey.export({ format: 'jwk' }), kid, alg: 'ES256', use: 'sig' };
}

export function publicJwkOf(jwk: NamedJwk): NamedJwk {
  const half = createPublicKey({ key: jwk, format: 'jwk' }).export({ format: 'jwk' });
  return { ...half, kid: jwk.kid, alg: jwk.alg, use: 'sig' };
}

export function formatKeySet(keys: readonly NamedJwk[]): string {
  return `${JSON.stringify({ keys }, undefined, 2)}\n`;
}

export function signToken(
  { id, key, algorithms: [alg] }: TokenKey,
  { role, lifetimeMs, audience }: TokenRequest,
): Promise<string> {
  const now = Date.now();
  const exp = lifetimeMs === undefined ? undefined : Math.ceil((now + lifetimeMs) / 1000);
  return new SignJWT({ sub: role, aud: audience, iat: Math.floor(now / 1000), exp })
    .setProtectedHeader({ alg, kid: id, typ: 'JWT' })
    .sign(key);
}
