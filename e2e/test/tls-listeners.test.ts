// Every port that a role announces, so that one which is added is tried too.

import { once } from 'node:events';
import { connect as connectPlain } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { connect as connectTls } from 'node:tls';
import { LOOPBACK, lastingPorts, startZooKeeper, temporaryDirectory } from '@varve/testing';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { LocalCluster } from '../src/cluster/local-cluster.ts';
import { Security } from '../src/cluster/security.ts';
import { Standalone } from '../src/standalone.ts';
import { fileWith } from './support/file-with.ts';
import { expectOneLine } from './support/run-to-end.ts';
import { varve } from './support/varve.ts';

const TLS_ALERT = 0x15;
const MEMBER_PORTS = ['gRPC', 'Bookie'];
/** One has a broker, and one has none. */
const KAFKA_SLOTS = 2;

const [zooKeeper, security] = await Promise.all([startZooKeeper(), Security.create()]);
const proxies = async () => [
  '--proxy-port=0',
  `--kafka-proxy-port=${await lastingPorts(KAFKA_SLOTS + 1)}`,
  `--kafka-proxy-brokers=${KAFKA_SLOTS}`,
];
const broker = { args: await proxies() };
const [cluster, standalone] = await Promise.all([
  LocalCluster.start({ zooKeeper: [zooKeeper], brokers: 1, bookies: 1, security, broker }),
  Standalone.start({ args: [...security.standaloneArgs, '--bookie-port', '0'] }),
]);
const readOnly = await cluster.add('broker', { security, args: ['--read-only', ...(await proxies())] });
afterAll(() => Promise.all([standalone.kill(), cluster.close()]).then(() => zooKeeper.stop()));

const SERVERS = {
  broker: cluster.brokers[0],
  'read-only broker': readOnly,
  bookie: cluster.bookies[0],
  standalone,
};
const PORTS = Object.entries(SERVERS).flatMap(([role, { process }]) =>
  [...process.banner.matchAll(/^ {2}(\w[\w ]*?) +(?:(?!zk:)[\w+]+:\/\/)?[\d.]+:(\d+)$/gm)].flatMap(
    ([, label, port]) =>
      Array.from({ length: label === 'Kafka proxy' ? KAFKA_SLOTS + 1 : 1 }, (_, slot) => ({
        role,
        label: slot === 0 ? label : `slot ${slot}`,
        to: { host: LOOPBACK, port: Number(port) + slot },
      })),
  ),
);

test('each role announces the ports that it is known to have', () => {
  const labelsOf = (role) => PORTS.flatMap((port) => (port.role === role ? port.label : [])).join();
  expect(Object.keys(SERVERS).map(labelsOf)).toEqual([
    'Pulsar,Proxy,Kafka,Kafka proxy,slot 1,slot 2,HTTP,gRPC',
    'Pulsar,Proxy,Kafka,Kafka proxy,slot 1,slot 2,HTTP,gRPC',
    'Bookie,HTTP,gRPC',
    'Pulsar,Kafka,HTTP,Bookie',
  ]);
});

test.each(PORTS)('the $label port of a $role serves nothing in the clear', async ({ label, to }) => {
  const socket = connectPlain(to);
  socket.write('GET /live HTTP/1.1\r\nHost: localhost\r\n\r\n');
  const answer = await buffer(socket);
  if (label === 'HTTP') expect(String(answer)).toMatch(/^HTTP\/1.1 400 .*this port speaks TLS/s);
  else expect(answer[0]).toBe(TLS_ALERT);
});

test.each(PORTS.filter(({ label }) => !MEMBER_PORTS.includes(label)))(
  "the $label port of a $role shows the clients' certificate",
  async ({ to }) => {
    const socket = connectTls({ ...to, ca: security.authority.root });
    onTestFinished(() => void socket.destroy());
    await once(socket, 'secureConnect');
    expect(socket.authorized).toBe(true);
  },
);

test.each(PORTS.filter(({ label }) => MEMBER_PORTS.includes(label)))(
  "the $label port of a $role shows the member's certificate, and wants one",
  async ({ to }) => {
    const trust = { ca: security.memberAuthority.root, checkServerIdentity: () => undefined };
    const socket = connectTls({ ...to, ...trust, ALPNProtocols: ['varve-member/1'] });
    expect(await text(socket)).toBe('certificate is missing\n');
  },
);

const metadata = ['--metadata', zooKeeper.url('never-reached')];
describe.each([
  ['standalone', ['standalone', '--data-dir', temporaryDirectory()]],
  ['a broker', ['broker', ...metadata]],
  ['a bookie', ['bookie', '--data-dir', temporaryDirectory(), ...metadata]],
  ['the scaler', ['bookie', 'scaler', '--stateful-set', 'bookies', '--bookies', '3', ...metadata]],
])('%s does not start', (_, command) => {
  const garbage = fileWith('garbage');

  test.each([
    ['--tls-cert', 'holds no certificate'],
    ['--member-key', 'holds no private key'],
  ])('with a bad file for %s, and names it', async (flag, reason) => {
    const flags = security.standaloneArgs.map((arg, index, all) => (all[index - 1] === flag ? garbage : arg));
    expectOneLine(await varve(...command, ...flags), `${garbage} ${reason}`, 'PEM');
  });
});
