import { eventually, TetheredProcess } from '@varve/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { KIND_PROFILE } from '../../src/kubernetes/commands.ts';
import { Release, until } from '../../src/kubernetes/release.ts';
import { ADMITTED, REFUSED, strangersFate } from '../../src/kubernetes/stranger.ts';
import { varve } from '../support/varve.ts';
import { namespaceForTests } from './namespace-for-tests.ts';

const namespace = await namespaceForTests();
const first = new Release(namespace, 'varve');
const readAll = (release, ...args) =>
  release.varve(['consume', 'kept', '--from-beginning', '--exit-at-end', ...args]);

describe('with no values but the switch for security', () => {
  test('it installs, and passes its own test', async () => {
    await first.upgrade();
    expect((await first.status()).bookies.map(({ state }) => state)).toEqual([
      'writable',
      'writable',
      'writable',
    ]);
    expect(await first.test()).toContain('A message was stored and read back.');
    await first.varve(['produce', 'kept'], 'first\n');
  });

  test('a client with no token is let in only without security', async () => {
    expect(await strangersFate(first)).toEqual(first.isSecured ? REFUSED : ADMITTED);
  });

  test('each pod is in the zone of its node', async () => {
    const { items } = await namespace.get('nodes');
    const zoneOf = ({ node }) =>
      items.find(({ metadata }) => metadata.name === node).metadata.labels['topology.kubernetes.io/zone'];
    const wanted = (await first.pods('bookie')).map(zoneOf);
    expect(wanted, 'this suite needs nodes with zone labels').not.toContain(undefined);
    const { bookies, brokers } = await first.status();
    expect(bookies.map(({ zone }) => zone)).toEqual(wanted);
    expect(brokers.map(({ zone }) => zone).sort()).toEqual((await first.pods('broker')).map(zoneOf).sort());
  });

  test('one forwarded port reaches the topics of every broker', async () => {
    const forward = ['--namespace', namespace.name, 'port-forward', 'service/varve', ':6652', ':8080'];
    const tunnel = new TetheredProcess('kubectl', forward);
    onTestFinished(() => tunnel.kill());
    const portFor = (target) =>
      eventually(() => new RegExp(`127.0.0.1:(\\d+) -> ${target}`).exec(tunnel.output)?.[1], 'the tunnel');
    const http = ['--url', first.url('http', `127.0.0.1:${await portFor(8080)}`)];
    const pulsar = ['--pulsar-url', first.url('pulsar', `127.0.0.1:${await portFor(6652)}`)];
    const files = await first.credentials();
    const credentials = files ? ['--tls-ca', files.caFile, '--token-file', files.tokenFile] : [];

    await first.varve(['topic', 'create', 'spread', '--partitions', '8']);
    await first.varve(
      ['produce', 'spread', '--key-separator', ':'],
      'a:1\nb:2\nc:3\nd:4\ne:5\nf:6\ng:7\nh:8\n',
    );
    expect((await first.status()).brokers.filter(({ bundles }) => bundles > 1)).toHaveLength(2);
    const { stdout, stderr } = await varve(
      'consume',
      'spread',
      '--from-beginning',
      '--exit-at-end',
      ...http,
      ...pulsar,
      ...credentials,
    );
    expect([...stdout.replaceAll('\n', '')].sort().join(''), stderr).toBe('12345678');
  });

  test('it outlives the loss of each ZooKeeper pod, and keeps their count', async () => {
    for (const { name } of await first.pods('zookeeper')) {
      await namespace.kubectl(['delete', 'pod', name]);
      await first.awaitPods('zookeeper', 3);
    }
    await until('a new topic', async () => Boolean(await first.varve(['topic', 'create', 'after'])));
    expect(await readAll(first)).toBe('first\n');
    await expect(first.upgrade({ zookeeper: { replicas: 1 } })).rejects.toThrow(
      /StatefulSet.*(forbidden|immutable)/is,
    );
    await first.awaitPods('zookeeper', 3);
  });
});

describe('rendered and applied, over a ZooKeeper that an existing Secret names', () => {
  const applied = new Release(namespace, 'varve-applied', [KIND_PROFILE]);

  test('it comes up, under an autoscaler and with a read-only broker', async () => {
    const stringData = { url: 'zk://varve-zookeeper:2181/applied' };
    await namespace.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'metadata' }, stringData });
    // That ZooKeeper is the first release's, which lets nobody else in.
    await namespace.kubectl(['delete', 'networkpolicy', 'varve-internal']);
    await applied.apply({
      zookeeper: { external: { existingSecret: 'metadata' } },
      broker: { autoscaling: { enabled: true } },
      readOnlyBroker: { replicas: 1 },
      bookie: { replicas: 4 },
      external: { enabled: false },
      metrics: { dashboard: { enabled: true } },
      settings: { 'retention.ms': 604_800_001 },
    });
    await applied.awaitPods('scaler', 1);
    await applied.awaitPods('broker', 2);
    await applied.awaitPods('read-only', 1);
    expect(await applied.pods('zookeeper')).toEqual([]);
    await applied.varve(['produce', 'kept'], 'second\n');
    const reader = ['--url', applied.url('http', 'varve-applied-read-only:8080')];
    await until(
      'the read-only broker to have it',
      async () => (await readAll(applied, ...reader)) === 'second\n',
    );
    expect(await applied.varve(['topic', 'settings', 'kept', '--json'])).toContain('604800001');
  });

  test('a client with no token is let in only without security', async () => {
    expect(await strangersFate(applied)).toEqual(applied.isSecured ? REFUSED : ADMITTED);
  });

  test('applying it again changes nothing, though others have set two replica counts', async () => {
    expect(await namespace.kubectl(['diff', '--filename', '-'], await applied.apply())).toBe('');
    expect([await applied.pods('broker'), await applied.pods('bookie')].map(({ length }) => length)).toEqual([
      2, 4,
    ]);
  });

  test('a lower count drains a bookie before its pod goes', async () => {
    await applied.apply({ bookie: { replicas: 3 } });
    await applied.awaitPods('bookie', 3);
    // One that had only been stopped would still be listed.
    expect((await applied.status()).bookies.map(({ name }) => name.at(-1))).toEqual(['0', '1', '2']);
    expect(await readAll(applied)).toBe('second\n');
  });
});
