import { expect, onTestFinished, test } from 'vitest';
import { DISKLESS_PROFILE, KIND_PROFILE } from '../../src/kubernetes/commands.ts';
import { BUCKET_SECRET, BUCKET_VALUES, startBucket } from '../../src/kubernetes/pod-bucket.ts';
import { Release } from '../../src/kubernetes/release.ts';
import { checkHistory } from '../../src/traffic/checker.ts';
import { JavaClients } from '../../src/traffic/java-clients.ts';
import { namespaceForTests } from './namespace-for-tests.ts';

const namespace = await namespaceForTests();
const release = new Release(namespace, 'varve', [KIND_PROFILE, DISKLESS_PROFILE]);

test('the profile without bookies starts before its bucket, whose keys are in a Secret, and passes its own test', async () => {
  await namespace.apply(BUCKET_SECRET);
  await release.upgrade({ ...BUCKET_VALUES, external: { hosts: await release.externalNames() } });
  await startBucket(release);
  expect(await release.test()).toContain('A message was stored and read back.');
  expect((await release.status()).bookies).toEqual([]);
  expect(await namespace.pods('app.kubernetes.io/component in (bookie, scaler)')).toEqual([]);
});

test("under the Java client's Shared traffic, nothing is lost as every broker is replaced", async () => {
  const [java, url, credentials] = await Promise.all([
    JavaClients.start(),
    release.externalUrl(),
    release.credentials(),
  ]);
  const traffic = await java.traffic({ serviceUrl: () => url, credentials });
  onTestFinished(async () => {
    traffic.close();
    await java.close();
  });
  traffic.consume('t', { type: 'Shared' });
  await traffic.produce('t', { perSecond: 40 }).publishes(100);
  for (const { name } of await release.pods('broker')) {
    await namespace.kubectl(['delete', 'pod', name]);
    await release.awaitPods('broker', 3);
  }
  await traffic.settle();
  await traffic.stopAll();
  traffic.read('t');
  await traffic.settle();
  expect(checkHistory(traffic.history, { confirmed: 100, received: 100 })).toEqual([]);
  expect(await release.varve(['storage', 'audit'])).toContain('Nothing is missing');
});
