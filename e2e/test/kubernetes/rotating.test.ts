// The rotations of docs/kubernetes.md, on one release that begins secured, whatever VARVE_E2E_SECURITY says.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryDirectory } from '@varve/testing';
import { beforeAll, expect, test } from 'vitest';
import { KIND_PROFILE } from '../../src/kubernetes/commands.ts';
import { Release, until } from '../../src/kubernetes/release.ts';
import { ADMITTED, strangersFate } from '../../src/kubernetes/stranger.ts';
import { varve } from '../support/varve.ts';
import { namespaceForTests } from './namespace-for-tests.ts';

const MEMBERS = 'app.kubernetes.io/component in (broker, bookie, scaler)';
const READ_ALL = ['consume', 'kept', '--from-beginning', '--exit-at-end'];

const namespace = await namespaceForTests();
const release = new Release(namespace, 'varve', [KIND_PROFILE]);
beforeAll(async () => {
  await release.upgrade({
    security: { enabled: true },
    broker: { replicas: 1 },
    external: { enabled: false },
  });
  await release.varve(['produce', 'kept'], 'one\n');
});

async function restartAll(): Promise<void> {
  await namespace.kubectl(['delete', 'pods', '--selector', MEMBERS]);
  await release.awaitPods('bookie', 3);
  await release.awaitPods('broker', 1);
}

test('a signing key is added with no restart, and tokens of both keys are good', async () => {
  const old = await release.tokenFor('varve:admin');
  const file = join(temporaryDirectory(), 'signing.json');
  writeFileSync(file, await namespace.secret('varve-issuer', 'signing-keys'));
  expect(await varve('token', 'key', file, '--add')).toMatchObject({ code: 0 });
  await namespace.changeSecret('varve-issuer', 'signing-keys', readFileSync(file, 'utf8'));
  expect(await namespace.runNow('varve-secrets')).toContain('Renewed varve-tokens');

  const renewed = await release.tokenFor('varve:admin');
  await until('the new key to count', async () => (await release.varveWith(renewed, READ_ALL)) === 'one\n');
  expect(await release.varveWith(old, READ_ALL)).toBe('one\n');
});

test("ZooKeeper's password is changed by way of having both", async () => {
  const old = await namespace.secret('varve-login', 'login');
  for (const logins of [`${old}varve:the-next\n`, 'varve:the-next\n']) {
    await namespace.changeSecret('varve-login', 'login', logins);
    await restartAll();
    expect(await release.varve(['metadata', 'close'])).toMatch(/^Closed \d+ nodes/);
  }
  expect(await release.varve(READ_ALL)).toBe('one\n');
  const withOld = 'cat > /dev/shm/old && varve metadata close --metadata-auth-file /dev/shm/old';
  await expect(release.inBroker(['sh', '-c', withOld], old)).rejects.toThrow('denies access');
});

test('a new issuer replaces the authority and every token', async () => {
  const [token, authority] = [
    await release.tokenFor('varve:admin'),
    await namespace.secret('varve-tls', 'ca.crt'),
  ];
  await namespace.kubectl(['delete', 'secret', 'varve-issuer']);
  await namespace.runNow('varve-secrets');
  await restartAll();
  expect(await namespace.secret('varve-tls', 'ca.crt')).not.toBe(authority);
  expect(await release.varve(READ_ALL)).toBe('one\n');
  await expect(release.varveWith(token, READ_ALL)).rejects.toThrow(/varve: .*token/);
});

test('security is turned off again, with the login kept', async () => {
  await release.upgrade({ security: { enabled: false, login: { existingSecret: 'varve-login' } } });
  await release.awaitPods('broker', 1);
  expect(await strangersFate(release)).toEqual(ADMITTED);
  expect(await release.varve(READ_ALL)).toBe('one\n');
});
