import { X509Certificate } from 'node:crypto';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { expect, test } from 'vitest';
import { createSigningKey, formatKeySet } from '../src/access/signing.ts';
import { keepSecrets } from '../src/kubernetes/release-secrets.ts';
import { kubernetesSecrets } from '../src/kubernetes/secret-store.ts';

const DAY_MS = 86_400_000;
const CONFIG = {
  issuer: 'issuer',
  server: 'tls',
  'server-names': ['varve', '*.streams.pod.cluster.local', '127.0.0.1', '::1'],
  member: 'member',
  'member-names': ['member.varve.streams.svc'],
  tokens: 'tokens',
  login: 'login',
};

/** Stands in for the API server. */
class Namespace {
  readonly namespace = 'streams';
  readonly secrets = new Map();

  async find(path, schema) {
    return schema.optional().parse(this.secrets.get(path.split('/').at(-1)));
  }

  async create(_, { metadata, data }) {
    this.secrets.set(metadata.name, { metadata: { ...metadata, resourceVersion: '1' }, data });
  }

  async patch(path, { data }) {
    Object.assign(this.secrets.get(path.split('/').at(-1)).data, data);
  }

  read(name, key) {
    return Buffer.from(this.secrets.get(name).data[key], 'base64').toString();
  }

  write(name, key, text) {
    this.secrets.get(name).data[key] = Buffer.from(text).toString('base64');
  }

  /** Resolves to what it changed. */
  async run(changes = {}, days = 0) {
    const lines = [];
    const store = kubernetesSecrets(this, (line) => lines.push(line));
    await keepSecrets(store, { ...CONFIG, ...changes }, Date.now() + days * DAY_MS);
    return lines.filter((line) => !line.startsWith('Kept'));
  }
}

async function installed() {
  const namespace = new Namespace();
  expect(await namespace.run()).toHaveLength(5);
  return namespace;
}

async function roleOf(namespace, token) {
  const keys = createLocalJWKSet(JSON.parse(namespace.read('tokens', 'keys')));
  return (await jwtVerify(token, keys)).payload.sub;
}

test("the clients' certificate is no member's, and no Secret that pods mount can sign", async () => {
  const namespace = await installed();
  const [server, member] = ['tls', 'member'].map(
    (name) => new X509Certificate(namespace.read(name, 'tls.crt')),
  );
  expect(server.checkHost('10-0-0-7.streams.pod.cluster.local')).toBeDefined();
  expect(server.checkIP('::1')).toBeDefined();
  expect([server, member].map((each) => each.checkHost(CONFIG['member-names'][0]) !== undefined)).toEqual([
    false,
    true,
  ]);
  expect([server.ca, member.ca]).toEqual([false, false]);
  expect(namespace.read('tokens', 'keys')).not.toContain('"d"');
  expect(await roleOf(namespace, namespace.read('tokens', 'admin-token'))).toBe('varve:admin');
  expect(await roleOf(namespace, namespace.read('tokens', 'monitor-token'))).toBe('varve:monitor');
});

test('certificates are renewed in their last third, for new names, or if damaged, and nothing else is', async () => {
  const namespace = await installed();
  expect(await namespace.run({}, 240)).toEqual([]);
  expect(await namespace.run({}, 250)).toEqual(['Renewed tls', 'Renewed member']);
  namespace.write('member', 'tls.crt', 'garbage');
  expect(await namespace.run({}, 250)).toEqual(['Renewed member']);
  expect(await namespace.run({ 'server-names': ['varve.example.com'] }, 250)).toEqual(['Renewed tls']);
});

test('a key that is added signs the tokens, and the earlier ones stay good', async () => {
  const namespace = await installed();
  const before = namespace.read('tokens', 'admin-token');
  const { keys } = JSON.parse(namespace.read('issuer', 'signing-keys'));
  namespace.write('issuer', 'signing-keys', formatKeySet([...keys, await createSigningKey()]));
  expect(await namespace.run()).toEqual(['Renewed tokens']);
  const after = namespace.read('tokens', 'admin-token');
  expect(after.split('.')[0]).not.toBe(before.split('.')[0]);
  expect([await roleOf(namespace, before), await roleOf(namespace, after)]).toEqual([
    'varve:admin',
    'varve:admin',
  ]);
});

test("a new issuer replaces all but the login, and another's Secret", async () => {
  const namespace = await installed();
  namespace.secrets.delete('issuer');
  namespace.secrets.get('tls').metadata.labels = {};
  const others = 'Left tls alone, as another made it';
  expect(await namespace.run()).toEqual(['Created issuer', others, 'Renewed member', 'Renewed tokens']);
});

test('a damaged issuer is named, and nothing is replaced', async () => {
  const namespace = await installed();
  namespace.write('issuer', 'ca.key', namespace.read('tls', 'tls.key'));
  await expect(namespace.run()).rejects.toThrow('the Secret issuer cannot be used (its key is for another');
});
