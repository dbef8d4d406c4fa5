import { createECDH, createPrivateKey, createPublicKey, type KeyObject, randomUUID, sign } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryDirectory } from '@varve/testing';

export const SUPER_USER = 'root';

/** Makes tokens with none of the code or the libraries that check them. */
export class TokenSigner {
  readonly keysFile = join(temporaryDirectory(), 'trusted.json');
  private readonly key = newPrivateKey();

  /** @param id can be another signer's, to pass for it */
  constructor(readonly id: string = randomUUID()) {
    writeFileSync(this.keysFile, JSON.stringify({ keys: [this.jwk] }));
  }

  get jwk(): object {
    return { ...createPublicKey(this.key).export({ format: 'jwk' }), kid: this.id };
  }

  get serverArgs(): string[] {
    return ['--token-keys', this.keysFile, '--super-users', SUPER_USER];
  }

  /** @param seconds how long it is good for, which may be negative */
  token(role: string, seconds = 3600, claims: object = {}): string {
    const exp = Math.ceil(Date.now() / 1000 + seconds);
    const signed = signingInput({ alg: 'ES256', kid: this.id }, { sub: role, exp, ...claims });
    const signature = sign('sha256', Buffer.from(signed), { key: this.key, dsaEncoding: 'ieee-p1363' });
    return `${signed}.${signature.toString('base64url')}`;
  }
}

export function signingInput(header: object, claims: object): string {
  return [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

/** A constructor cannot await `generateKeyPair`, and its synchronous twin can deadlock. */
function newPrivateKey(): KeyObject {
  const curve = createECDH('prime256v1');
  const coordinates = curve.generateKeys().subarray(1);
  const x = coordinates.toString('base64url', 0, 32);
  const y = coordinates.toString('base64url', 32);
  const scalar = Buffer.from(curve.getPrivateKey('hex').padStart(64, '0'), 'hex');
  const key = { kty: 'EC', crv: 'P-256', x, y, d: scalar.toString('base64url') };
  return createPrivateKey({ key, format: 'jwk' });
}
