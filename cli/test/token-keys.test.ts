import { createHmac, createSecretKey, generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { SignJWT } from 'jose';
import { describe, expect, test } from 'vitest';
import { JwtVerifier } from '../src/access/jwt-verifier.ts';
import { signToken } from '../src/access/signing.ts';
import { parseKeyFile, parseSecretFile } from '../src/access/token-keys.ts';

const newPair = promisify(generateKeyPair);
const PAIRS = {
  rsa: await newPair('rsa', { modulusLength: 2048 }),
  p256: await newPair('ec', { namedCurve: 'P-256' }),
  p521: await newPair('ec', { namedCurve: 'P-521' }),
  ed25519: await newPair('ed25519'),
};
const pemOf = (key, more) =>
  key.export({ type: key.type === 'public' ? 'spki' : 'pkcs8', format: 'pem', ...more });
const NOW = 2_000_000_000;

function verifierOf(keys, signer = {}) {
  const verifier = new JwtVerifier({ now: () => NOW * 1000 });
  verifier.signers.push({ roleClaim: 'sub', keys: async () => keys, ...signer });
  return verifier;
}

describe.each(Object.entries(PAIRS))('a key of %s', (_, { publicKey, privateKey }) => {
  test.each([
    ['PEM', (key) => Buffer.from(pemOf(key))],
    [
      'PEM as Windows saves it',
      (key) => Buffer.from(`\uFEFF${pemOf(key).replaceAll('\n', '\r\n')}`, 'utf16le'),
    ],
    [
      'PEM after another, and a comment',
      (key) => Buffer.from(`${pemOf(PAIRS.p256.publicKey)}# newer\n${pemOf(key)}`),
    ],
    ['DER', (key) => pemOf(key, { format: 'der' })],
    [
      'a JWK with a byte order mark',
      (key) => Buffer.from(`\uFEFF${JSON.stringify(key.export({ format: 'jwk' }))}`),
    ],
  ])('signs and verifies as %s', async (_, saved) => {
    const token = await signToken(parseKeyFile(saved(privateKey)).at(-1), { role: 'app' });
    for (const key of [publicKey, privateKey]) {
      const identity = await verifierOf(parseKeyFile(saved(key))).verify(token);
      expect(identity).toEqual({ role: 'app', expiresAt: Number.POSITIVE_INFINITY });
    }
  });
});

test.each([
  ['', /empty/],
  ['{"keys": [{"kty": "EC", "d": "SECRET', /not a whole JSON Web Key Set$/],
  ['{"keys": []}', /no key/],
  ['{"kty": "EC", "crv": "P-256", "x": "SECRET"}', /damaged/],
  [JSON.stringify({ ...PAIRS.rsa.publicKey.export({ format: 'jwk' }), alg: 'HS256' }), /another algorithm/],
  [pemOf(PAIRS.p256.publicKey) + pemOf(PAIRS.rsa.publicKey).slice(0, 100), /cut short/],
  [pemOf(PAIRS.p256.privateKey, { cipher: 'aes-128-cbc', passphrase: 'x' }), /encrypted/],
  [pemOf((await newPair('rsa', { modulusLength: 1024 })).publicKey), /2048 bits/],
  [pemOf((await newPair('x25519')).publicKey), /must be RSA/],
  [pemOf(PAIRS.p256.publicKey).repeat(101), /more than 100/],
])('a bad key file is refused with its fault (%#)', (text, fault) => {
  expect(() => parseKeyFile(Buffer.from(text))).toThrow(fault);
});

test('a public key is never taken for a secret', async () => {
  const pem = pemOf(PAIRS.rsa.publicKey);
  for (const bytes of [Buffer.from(pem), pemOf(PAIRS.rsa.publicKey, { format: 'der' })])
    expect(() => parseSecretFile(bytes)).toThrow('not a secret');
  const input = [{ alg: 'HS256' }, { sub: 'root' }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const token = `${input}.${createHmac('sha256', pem).update(input).digest('base64url')}`;
  await expect(verifierOf(parseKeyFile(Buffer.from(pem))).verify(token)).rejects.toThrow(
    'not signed by any key',
  );
});

describe('claims', () => {
  const secret = Buffer.concat([randomBytes(31), Buffer.from('\n')]);
  const verify = async (claims, signer) => {
    const token = await new SignJWT(claims)
      .setProtectedHeader({ alg: 'HS256' })
      .sign(createSecretKey(secret));
    return verifierOf(parseSecretFile(secret), signer).verify(token);
  };

  test("allow for an issuer's clock that is a little ahead, and not for expiry", async () => {
    expect(await verify({ sub: 'app', nbf: NOW + 30, exp: NOW + 1 })).toEqual({
      role: 'app',
      expiresAt: (NOW + 1) * 1000,
    });
    await expect(verify({ sub: 'app', exp: NOW })).rejects.toThrow('expired at 2033-05-18T03:33:20.000Z');
  });

  test.each([
    [{ sub: 'app', nbf: NOW + 120 }, {}, /not valid yet/],
    [{ sub: 'app', exp: -1e30 }, {}, /expired/],
    [{ sub: 'app', exp: 'never' }, {}, /"exp" claim/],
    [{ sub: '' }, {}, /"sub" claim/],
    [{ sub: 'x'.repeat(257) }, {}, /"sub" claim/],
    [{ sub: 'app' }, { roleClaim: 'constructor' }, /"constructor" claim/],
    [{ sub: 'app', aud: 'other' }, { audience: 'varve' }, /audience is not varve/],
    [{ sub: 'app' }, { audience: 'varve' }, /audience is not varve/],
  ])('%j are refused', async (claims, signer, reason) => {
    await expect(verify(claims, signer)).rejects.toMatchObject({
      code: 'NOT_AUTHENTICATED',
      message: expect.stringMatching(reason),
    });
  });
});
