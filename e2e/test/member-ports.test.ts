// Every request that a member may make, from everyone who is not one. The callers here speak the protocols
// themselves and heed no refusal, so that only the server stands in their way.

import { readdirSync } from 'node:fs';
import { connect as connectHttp2 } from 'node:http2';
import { connect as connectPlain, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { fileURLToPath } from 'node:url';
import { loadSync } from '@grpc/proto-loader';
import { encodeEntry } from '@varve/bookie';
import { decodeReply, encodeRequest, REQUEST_KINDS } from '@varve/bookie/wire';
import { clusterIdOf, Records } from '@varve/metadata';
import { openZooKeeperStore, ZooKeeperCredentials } from '@varve/metadata/zookeeper';
import { FrameReader, MiB } from '@varve/runtime';
import { createLogger, createRuntime } from '@varve/runtime/real';
import { CertificateAuthority, eventually, startZooKeeper } from '@varve/testing';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { LocalCluster } from '../src/cluster/local-cluster.ts';
import { MEMBER_NAME, Security } from '../src/cluster/security.ts';
import { launchVarve } from '../src/varve-process.ts';

const PROTO = fileURLToPath(new URL('../../proto/', import.meta.url));
const VERDICT_PROTOCOL = 'varve-member/1';
const UNIMPLEMENTED = '12';

const [zooKeeper, security] = await Promise.all([startZooKeeper(), Security.create()]);
const preloading = (...names: string[]) => ({
  nodeFlags: names.map((name) => `--import=${new URL(`./support/${name}.js`, import.meta.url)}`),
});
const cluster = await LocalCluster.start({
  zooKeeper: [zooKeeper],
  brokers: 1,
  bookies: 1,
  security,
  bookie: preloading('print-routes'),
});
afterAll(() => cluster.close().then(() => zooKeeper.stop()));
const [[broker], [bookie]] = [cluster.brokers, cluster.bookies];

const asMember = { names: [MEMBER_NAME] };
const { memberAuthority } = security;
const forger = await CertificateAuthority.create('Company authority');
/** Who, what they show, and what the server logs. With nothing to show, they speak no TLS. */
const OUTSIDERS = [
  ['no TLS', undefined, 'does not speak TLS'],
  ['no certificate', {}, 'certificate is missing'],
  ['an expired certificate', await memberAuthority.issue({ ...asMember, days: [-9, -1] }), 'expired at'],
  ['a forged certificate', await forger.issue(asMember), 'not from a trusted authority'],
  [
    "a certificate from the clients' authority",
    await security.authority.issue(asMember),
    'not from a trusted',
  ],
  ["a tenant's certificate", await memberAuthority.issue({ names: ['tenant.varve.test'] }), 'member name'],
  ['a wildcard certificate', await memberAuthority.issue({ names: ['*.varve.test'] }), 'member name'],
];

function dial(address: string, shown, ALPNProtocols?: string[]): Socket {
  const [host, port] = address.split(':');
  const to = { host, port: Number(port) };
  const options = { cert: shown?.cert, key: shown?.key, ALPNProtocols, rejectUnauthorized: false };
  return (shown ? connectTls({ ...to, ...options }) : connectPlain(to)).on('error', () => {});
}

const SERVERS_OF = {
  'varve.v1.Broker': [broker],
  'varve.v1.Bookie': [bookie],
  'grpc.health.v1.Health': [broker, bookie],
};
const GRPC_CALLS = Object.entries(loadSync(readdirSync(PROTO).map((name) => PROTO + name)))
  .filter(([, definition]) => !('format' in definition))
  .flatMap(([service, methods]) => {
    if (!SERVERS_OF[service]) throw new Error(`say which processes serve ${service}`);
    return Object.values(methods).flatMap(({ path }) =>
      SERVERS_OF[service].map((node) => [node.name, path, node]),
    );
  });

/** Whether the method was reached, whatever it then made of an empty request. */
function reachesMethod(node, path: string, shown): Promise<boolean> {
  const createConnection = () => dial(node.grpcAddress, shown, ['h2']);
  const session = connectHttp2(`https://${node.grpcAddress}`, { createConnection }).on('error', () => {});
  const headers = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' };
  return new Promise<boolean>((resolve) => {
    const call = session.request(headers).end(Buffer.alloc(5));
    call.on('response', (reply) => resolve(reply['grpc-status'] !== UNIMPLEMENTED));
    call.on('error', () => {}).on('close', () => resolve(false));
  }).finally(() => session.destroy());
}

describe.each(GRPC_CALLS)('%s, %s', (_, path, node) => {
  test('is reached by a member', async () => {
    expect(await reachesMethod(node, path, security.member)).toBe(true);
  });

  test.each(OUTSIDERS)('is not with %s', async (_, shown, logged) => {
    expect(await reachesMethod(node, path, shown)).toBe(false);
    await eventually(() => node.logs.includes(logged), `"${logged}" in the log`);
  });
});

async function readClusterId(): Promise<string> {
  const runtime = createRuntime({ logger: createLogger({ level: 'silent' }) });
  const credentials = new ZooKeeperCredentials(`varve:${security.password}`, 'the login');
  const store = openZooKeeperStore(runtime, cluster.metadataUrl, { credentials });
  return clusterIdOf(new Records(runtime, store), runtime.random).finally(() => store.close());
}

const hello = { kind: 'hello', clusterId: await readClusterId(), bookieName: bookie.name };
const ledger = { incarnation: 1, ledgerId: 7 };
const header = { ledgerId: 7, entryId: 0, lastConfirmed: -1, ledgerBytes: 0, essential: false };
const BOOKIE_REQUESTS = {
  hello,
  add: { ...ledger, recovery: false, entries: [encodeEntry(header, 0, () => {})] },
  read: { ...ledger, firstEntryId: 0, lastEntryId: 0, maxBytes: 1000, fence: false },
  lastConfirmed: { ...ledger, fence: true },
  publishConfirmed: { ...ledger, lastConfirmed: 0 },
};

/** All that the bookie sends for a greeting and one request, until it has answered that or hung up. */
function exchange(kind: string, shown, protocols?: string[]): Promise<{ heard: Buffer; answered: boolean }> {
  if (!BOOKIE_REQUESTS[kind]) throw new Error(`give an example of the request ${kind}`);
  const socket = dial(bookie.bookieAddress, shown, protocols);
  socket.write(
    Buffer.concat([...encodeRequest(0, hello), ...encodeRequest(1, { kind, ...BOOKIE_REQUESTS[kind] })]),
  );
  let heard = Buffer.alloc(0);
  return new Promise((resolve) => {
    socket.on('close', () => resolve({ heard, answered: false }));
    socket.on('data', (chunk) => {
      heard = Buffer.concat([heard, chunk]);
      if (!holdsAnswer(heard.subarray(protocols ? heard.indexOf('\n') + 1 : 0))) return;
      resolve({ heard, answered: true });
      socket.destroy();
    });
  });
}

function holdsAnswer(bytes: Buffer): boolean {
  if (bytes[0] !== 0) return false;
  const frames = new FrameReader(MiB);
  frames.push(bytes);
  const frame = frames.next();
  return frame !== undefined && decodeReply(frame).callId === 1;
}

describe.each(REQUEST_KINDS)('the bookie request %s', (kind) => {
  test('is answered for a member', async () => {
    expect((await exchange(kind, security.member)).answered).toBe(true);
    expect((await exchange(kind, security.member, [VERDICT_PROTOCOL])).answered).toBe(true);
  });

  test.each(OUTSIDERS)('is not with %s', async (_, shown, logged) => {
    expect((await exchange(kind, shown)).answered).toBe(false);
    const { heard, answered } = await exchange(kind, shown, [VERDICT_PROTOCOL]);
    expect(answered).toBe(false);
    if (shown) expect(String(heard)).toMatch(/^certificate .*\n$/);
    await eventually(() => bookie.logs.includes(logged), `"${logged}" in the log`);
  });
});

// These roles check no tokens, so a route that is added to one is open to all who can reach its port.
describe('the HTTP port has only routes that are meant for anybody', () => {
  /** @param statuses by path, what a caller gets who shows neither a token nor a certificate */
  async function expectOpenRoutes(output: string, url: string, statuses: Record<string, number>) {
    const stated = Object.keys(statuses).flatMap((path) => [`GET ${path}`, `HEAD ${path}`]);
    expect(new Set(output.match(/(?<=^route: ).*/gm))).toEqual(new Set(stated));
    for (const [path, status] of Object.entries(statuses))
      expect((await security.fetch(url + path)).status, path).toBe(status);
  }

  test('on a bookie', () =>
    expectOpenRoutes(bookie.process.banner, bookie.httpUrl, {
      '/live': 200,
      '/ready': 200,
      '/metrics': 200,
    }));

  test('on the scaler', async () => {
    const flags = [
      '--stateful-set=bookies',
      '--bookies=1',
      '--http-port=0',
      '--metadata',
      cluster.metadataUrl,
    ];
    const scaler = launchVarve(
      ['bookie', 'scaler', ...flags, ...security.nodeArgs],
      preloading('print-routes', 'lone-pod'),
    );
    onTestFinished(async () => {
      scaler.signal('SIGKILL');
      await scaler.exited;
    });
    const urlOf = () => /^ {2}HTTP +(\S+)\n/m.exec(scaler.output)?.[1];
    await eventually(() => urlOf() || !scaler.running, 'the scaler to start', 60_000);
    expect(urlOf(), scaler.output).toMatch(/^https:/);
    await expectOpenRoutes(scaler.output, urlOf(), { '/live': 200, '/ready': 503 });
  });
});

test('the table has methods of every service, and the servers came through unharmed', () => {
  const services = new Set(GRPC_CALLS.map(([, path]) => path.split('/')[1]));
  expect([...services].sort()).toEqual(Object.keys(SERVERS_OF).sort());
  expect([...cluster.crashes, ...cluster.alarms]).toEqual([]);
});
